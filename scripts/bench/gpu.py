"""A file shaped like Llama 3 8B, quantized on the GPU from a warm cache until it is on the disk.

Needs a GPU and 35 GB of disk. `python -m scripts.bench.gpu --help` shows how to run a part of it.
llama-quantize would take hours, so its time is an estimate that flatters it: its rate over a few
matrices on all cores, without its start-up or any wait for the disk.
"""

import argparse
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from scripts.bench.harness import Bench
from tests.support import programs

MIXED_RECIPE = "Q4_K_M"
SEARCHED_TYPES = [
    *("Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K", "IQ4_NL", "IQ4_XS", "IQ3_S", "IQ3_XXS"),
    *("IQ2_S", "IQ2_XS", "IQ2_XXS", "IQ1_M", "IQ1_S"),
]
OTHER_TYPES = [
    "Q4_0",
    "Q4_1",
    "Q5_0",
    "Q5_1",
    "Q8_0",
    "MXFP4",
    "NVFP4",
    "TQ1_0",
    "TQ2_0",
    "Q1_0",
    "Q2_0",
    "F8_E4M3",
]
PEER_SAMPLE_SECONDS = 2
MATRIX_DONE = re.compile(r"\[\s*(\d+),\s*(\d+),\s*1,\s*1\].*converting to.*size =")


@dataclass(frozen=True)
class Shaped:
    model: Path
    importance: Path

    @staticmethod
    def make(folder: Path, *size: int) -> "Shaped":
        """`size` is layers, then the vocabulary's; by default those of the real model."""
        name = "-".join(map(str, ["shaped", *size]))
        shaped = Shaped(folder / f"{name}.gguf", folder / f"{name}.imatrix.gguf")
        if not shaped.importance.exists():
            programs.probe("tools/ggml_shaped_model", shaped.model, shaped.importance, *size)
        return shaped

    def arguments(self, name: str, target: Path) -> list[str | Path]:
        """For either quantizer: the mixed recipe, or one type for every matrix."""
        files: list[str | Path] = ["--imatrix", self.importance, self.model, target]
        if name == MIXED_RECIPE:
            return [*files, name]
        ends = ["--token-embedding-type", name, "--output-tensor-type", name]
        return ["--tensor-type", f"blk.*(attn|ffn)_[^n]={name}", *ends, *files, "Q8_0"]


def peer_weights_a_second(sample: Shaped, name: str, target: Path) -> float:
    """Timed from the end of the first matrix, which also builds libggml's tables."""
    command = [programs.PEER / "llama-quantize", *sample.arguments(name, target)]
    start, seconds, weights = None, 0.0, 0
    with subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL) as peer:
        for line in peer.stderr or []:
            if (matrix := MATRIX_DONE.search(line.decode(errors="replace"))) is None:
                continue
            if start is None:
                start = time.perf_counter()
                continue
            seconds = time.perf_counter() - start
            weights += int(matrix[1]) * int(matrix[2])
            if seconds > PEER_SAMPLE_SECONDS:
                peer.kill()
                break
    if weights == 0:
        raise RuntimeError(f"llama-quantize wrote no {name} matrix")
    return weights / seconds


def write_seconds(bench: Bench, size: int) -> float:
    """The floor: as many bytes from memory to the disk, by several writers, past the cache."""
    target, writers, block = bench.work / "floor", 8, 8 << 20
    count = size // (writers * block) + 1
    start = time.perf_counter()
    with target.open("wb") as file:
        os.posix_fallocate(file.fileno(), 0, writers * count * block)
        flags = [f"of={target}", f"bs={block}", f"count={count}", "oflag=direct", "conv=notrunc"]
        jobs = [
            subprocess.Popen(["dd", "if=/dev/zero", "status=none", f"seek={i * count}", *flags])
            for i in range(writers)
        ]
        if any([job.wait() != 0 for job in jobs]):
            raise RuntimeError(f"dd could not write {target}")
        os.fsync(file.fileno())
    seconds = time.perf_counter() - start
    target.unlink()
    return seconds


def measure(bench: Bench, shaped: Shaped, name: str, devices: Sequence[str]) -> list[float]:
    times = []
    targets = [bench.work / f"{device}.gguf" for device in devices]
    for device, target in zip(devices, targets, strict=True):
        command = [programs.BIN / "quantize", "--ignore=*", "--device", device]
        command += shaped.arguments(name, target)
        cost = bench.time(command, [target])
        limit = None if device == "cpu" else 8 if name == MIXED_RECIPE else 15
        gigabytes = target.stat().st_size / 1e9
        detail = f"{gigabytes:.2f} GB, {cost.cpu_seconds:.0f} CPU s, {cost.peak_mib:.0f} MiB"
        bench.report(f"{name} on {device}: seconds", cost.seconds, detail, at_most=limit)
        times.append(cost.seconds)
    for target in targets[1:]:
        programs.run("cmp", targets[0], target)
    if name == MIXED_RECIPE:
        floor = write_seconds(bench, targets[0].stat().st_size)
        detail = f"{min(times):.2f} s against {floor:.2f} s"
        bench.report(f"{name}: over a plain write", min(times) / floor, detail, at_most=1.3)
    return times


def measure_all(bench: Bench, names: Sequence[str], devices: Sequence[str], peer: bool) -> None:
    shaped = Shaped.make(bench.work)
    sample = Shaped.make(bench.work, 1, 512)
    weights = shaped.model.stat().st_size / 2
    for name in names:
        times = measure(bench, shaped, name, devices)
        if peer and name in SEARCHED_TYPES:
            seconds = weights / peer_weights_a_second(sample, name, bench.work / "peer.gguf")
            detail = f"{times[0]:.2f} s against about {seconds:.0f} s"
            bench.report(f"{name} on {devices[0]}: speed", seconds / times[0], detail, at_least=20)


def real_gpu_interfaces() -> list[str]:
    found = programs.probe("tools/kernel_check", "all", "Q8_0").stdout
    return sorted(set(re.findall(r"^(cuda|vulkan):\d+ \((?!llvmpipe)", found, re.MULTILINE)))


def run(bench: Bench) -> None:
    if devices := real_gpu_interfaces():
        measure_all(bench, [MIXED_RECIPE, *SEARCHED_TYPES, *OTHER_TYPES], devices, peer=True)
    else:
        print("This machine has no GPU, so there is nothing to measure.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", metavar="TYPE", help=f"or {MIXED_RECIPE}")
    parser.add_argument("--devices", default="cuda,vulkan", help="their files must be equal")
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--work", type=Path, help="a folder that keeps the source between runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.work or Path(folder))
        measure_all(bench, options.names, options.devices.split(","), not options.no_peer)


if __name__ == "__main__":
    main()
