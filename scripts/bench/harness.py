"""What every benchmark uses: a place for files, a stopwatch for commands, and one way to report."""

import os
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tests.support.programs import ORACLES

Command = Sequence[str | Path | int]


@dataclass(frozen=True)
class Cost:
    seconds: float  # on the wall clock
    cpu_seconds: float
    peak_mib: float


def run_once(command: Command, outputs: Sequence[Path], env: Mapping[str, str]) -> Cost:
    for output in outputs:
        output.unlink(missing_ok=True)
    os.sync()
    with tempfile.NamedTemporaryFile("r") as usage:
        # GNU time is a small parent: a child forked from Python would inherit its peak memory.
        words = ["time", "-o", usage.name, "-f", "%U %S %M", *map(str, command)]
        start = time.perf_counter()
        result = subprocess.run(words, capture_output=True, env={**os.environ, **env}, check=False)
        if result.returncode != 0:
            said = result.stderr.decode(errors="replace")[-2000:]
            raise RuntimeError(f"{' '.join(words[5:])} failed:\n{said}")
        for output in outputs:
            with output.open("rb") as file:
                os.fsync(file.fileno())
        seconds = time.perf_counter() - start
        user, system, peak_kib = map(float, usage.read().split())
    return Cost(seconds, user + system, peak_kib / 1024)


@dataclass
class Bench:
    work: Path  # emptied after each benchmark
    cache: Path = ORACLES.parent / "bench"  # kept between runs, for inputs that are slow to make
    threads: int = 2
    missed: list[str] = field(default_factory=list)

    def time(
        self,
        command: Command,
        outputs: Sequence[Path] = (),
        runs: int = 1,
        env: Mapping[str, str] | None = None,
    ) -> Cost:
        """The quickest of some runs, each until `outputs` (removed first) are on the disk."""
        costs = [run_once(command, outputs, env or {}) for _ in range(runs)]
        return min(costs, key=lambda cost: cost.seconds)

    def report(
        self,
        name: str,
        figure: float,
        detail: str = "",
        at_least: float | None = None,
        at_most: float | None = None,
    ) -> None:
        """Prints one row. `figure` is a ratio to the peer unless `name` gives a unit."""
        target = ""
        if at_least is not None or at_most is not None:
            is_met = (at_least is None or figure >= at_least) and (
                at_most is None or figure <= at_most
            )
            bound = f">= {at_least:g}" if at_least is not None else f"<= {at_most:g}"
            target = f"{bound} {'met' if is_met else 'MISSED'}"
            if not is_met:
                self.missed.append(name)
        print(f"{name:58} {figure:8.2f}  {target:14} {detail}", flush=True)

    def report_speed(self, name: str, ours: Cost, peer: Cost, at_least: float | None) -> None:
        """How many times faster than the peer."""
        detail = f"{ours.seconds:.2f} s against {peer.seconds:.2f} s"
        self.report(name, peer.seconds / ours.seconds, detail, at_least=at_least)
