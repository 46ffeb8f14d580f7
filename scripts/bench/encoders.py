"""Whole commands with importance, a type at a time: beside llama-quantize, and beside a9ae439.

The model is six layers of SmolLM2-1.7B and its embedding. Ingot's times run until the output is on
the disk. llama-quantize would need a quarter of an hour, so its time is an estimate that flatters
it: its rate over the first few matrices, without its start-up, its tables or any wait for the disk.
"""

import re
import subprocess
from pathlib import Path

from scripts.bench import models
from scripts.bench.gpu import Shaped, peer_weights_a_second
from scripts.bench.harness import Bench, Command
from tests.support import programs

RELEASE = "a9ae439"
OVER_RELEASE = 1.4
OVER_PEER = {
    **dict.fromkeys(["Q4_K", "Q5_K", "Q2_K"], 50),
    **dict.fromkeys(["IQ4_XS", "IQ4_NL"], 15),
    **dict.fromkeys(["IQ3_S", "IQ3_XXS", "IQ2_S", "IQ2_XS", "IQ2_XXS"], 40),
}
OVER_FLOOR = 3
# Vector operations that the search for a pair of entries takes beside its network: to tabulate the
# costs, to read off the digits, and to fit a scale to them. Signs, scales, packing and all moves of
# data count for nothing.
BESIDE_NETWORK = {"IQ2_XXS": 180 + 62 + 96, "IQ3_XXS": 232 + 30 + 48}


def released_quantize(bench: Bench) -> Path:
    """Built once, from the repository's history."""
    folder = bench.cache / RELEASE
    if not (folder / "bin/quantize").exists():
        folder.mkdir(exist_ok=True)
        archive = subprocess.check_output(["git", "-C", programs.ROOT, "archive", RELEASE])
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        make = ("make", "-C", folder, f"-j{bench.threads}", "CUDA=0", "VULKAN=0", "bin/quantize")
        programs.run(*make, env={"MAKEFLAGS": "", "BUILD": "build", "BIN": "bin"}, timeout=3600)
    return folder / "bin/quantize"


def number_in(path: str, pattern: str) -> int:
    (number,) = re.findall(pattern, (programs.ROOT / "core/kernels" / path).read_text())
    return int(number)


def report_floor(bench: Bench, name: str, seconds_a_weight: float) -> None:
    """The floor: the searches' counted operations, at the cores' peak rate of integer sums."""
    header = f"{name.lower()}.h"
    network = number_in(f"grids/{header}", r"in (\d+) operations")
    pair_width = 2 * number_in(f"grids/{header}", r"#define GRID_WIDTH (\d+)")
    searches = number_in(f"types/{header}", r"#define TRIAL_COUNTS \d+, (\d+)") + 1
    peak = float(programs.probe("tools/vector_peak", bench.threads).stdout)
    spent = seconds_a_weight * peak
    counted = (network + BESIDE_NETWORK[name]) * searches / pair_width
    detail = f"{counted:.0f} operations a weight at {peak / 1e9:.0f} billion a second; "
    detail += f"{spent / (network * searches / pair_width):.2f} over the networks alone"
    bench.report(f"{name}: over its arithmetic floor", spent / counted, detail, at_most=OVER_FLOOR)


def beside_release(bench: Bench, model: Shaped, name: str, device: str, runs: int) -> float:
    """The two alternate, so that a slow spell of the machine meets both. Returns our seconds."""
    output = bench.work / "out.gguf"
    words: Command = ["--device", device, *model.arguments(name, output), bench.threads]
    ours, released = [], []
    for _ in range(runs):
        ours.append(bench.time([programs.BIN / "quantize", *words], [output]))
        released.append(bench.time([released_quantize(bench), *words], [output]))
    best = [min(costs, key=lambda cost: cost.seconds) for costs in (ours, released)]
    bench.report_speed(f"{name} on {device}: beside {RELEASE}", best[0], best[1], OVER_RELEASE)
    return best[0].seconds


def run(bench: Bench) -> None:
    model = Shaped(models.six_layers(bench), models.six_layers_importance(bench))
    weights = model.model.stat().st_size / 2
    has_avx512 = "avx512" in programs.ingot("quantize", "--version").stdout
    models.warm(model.model)
    for name, target in OVER_PEER.items():
        times = {"cpu": beside_release(bench, model, name, "cpu", runs=3)}
        if has_avx512:
            times["cpu:avx2"] = beside_release(bench, model, name, "cpu:avx2", runs=2)
        peer = weights / peer_weights_a_second(model, name, bench.work / "peer.gguf", bench.threads)
        for device, seconds in times.items():
            detail = f"{seconds:.2f} s against about {peer:.0f} s"
            row = f"{name} on {device}: beside llama-quantize"
            bench.report(row, peer / seconds, detail, at_least=target)
        if name in BESIDE_NETWORK:
            report_floor(bench, name, times["cpu"] / weights)
