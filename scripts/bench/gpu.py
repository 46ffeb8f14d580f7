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

from scripts.bench.harness import Bench, Command, Cost
from tests.support import programs

MIXED_RECIPE = "Q4_K_M"
SEARCHED_TYPES = [
    *("Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K", "IQ4_NL", "IQ4_XS", "IQ3_S", "IQ3_XXS"),
    *("IQ2_S", "IQ2_XS", "IQ2_XXS", "IQ1_M", "IQ1_S"),
]
OTHER_TYPES = [
    *("Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q8_0", "MXFP4", "NVFP4", "TQ1_0", "TQ2_0", "Q1_0", "Q2_0"),
    "F8_E4M3",
]
OVER_A_WRITE = 1.2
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

    def arguments(self, name: str, target: Path, ends: str | None = None) -> list[str | Path]:
        """For either quantizer: the mixed recipe, or one type for every matrix but the `ends`."""
        files: list[str | Path] = ["--imatrix", self.importance, self.model, target]
        if name == MIXED_RECIPE:
            return [*files, name]
        flags = ["--token-embedding-type", ends or name, "--output-tensor-type", ends or name]
        return ["--tensor-type", f"blk.*(attn|ffn)_[^n]={name}", *flags, *files, "Q8_0"]


def peer_weights_a_second(sample: Shaped, name: str, target: Path, threads: int) -> float:
    """Timed from the end of the first layer's first matrix, which also builds libggml's tables."""
    arguments = sample.arguments(name, target, ends="BF16")
    command = [programs.PEER / "llama-quantize", *arguments, str(threads)]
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


def write_seconds(bench: Bench, size: int, writers: int, *flags: str) -> float:
    """How long `dd` takes to put as many bytes from memory on the disk."""
    target, block = bench.work / "floor", 8 << 20
    count = -(-size // (writers * block))
    os.sync()
    start = time.perf_counter()
    with target.open("wb") as file:
        os.posix_fallocate(file.fileno(), 0, writers * count * block)
        copy = ["dd", "if=/dev/zero", f"of={target}", f"bs={block}", "conv=notrunc", "status=none"]
        jobs = [
            subprocess.Popen([*copy, f"count={count}", f"seek={i * count}", *flags])
            for i in range(writers)
        ]
        if any([job.wait() != 0 for job in jobs]):
            raise RuntimeError(f"dd could not write {target}")
        os.fsync(file.fileno())
    seconds = time.perf_counter() - start
    target.unlink()
    return seconds * size / (writers * count * block)


def measure(
    bench: Bench, shaped: Shaped, sample: Shaped, name: str, devices: Sequence[str]
) -> list[Cost]:
    """The sample fills each driver's cache of compiled kernels, and shows that devices agree."""
    costs = []
    target = bench.work / "out.gguf"
    for device in devices:
        command: Command = [programs.BIN / "quantize", "--ignore=*", "--calibrate", "off"]
        command = [*command, "--device", device]
        small = bench.work / f"{device}.gguf"
        bench.time([*command, *sample.arguments(name, small)], [small])
        programs.run("cmp", bench.work / f"{devices[0]}.gguf", small)
        costs.append(bench.time([*command, *shaped.arguments(name, target)], [target]))
    size = target.stat().st_size
    target.unlink()
    plain, direct = write_seconds(bench, size, 1), write_seconds(bench, size, 8, "oflag=direct")
    for device, cost in zip(devices, costs, strict=True):
        detail = f"{cost.seconds:.2f} s against {plain:.2f} s plain and {direct:.2f} s direct; "
        detail += f"{size / 1e9:.2f} GB, {cost.cpu_seconds:.0f} CPU s, {cost.peak_mib:.0f} MiB"
        ratio = cost.seconds / min(plain, direct)
        limit = None if device.startswith("cpu") else OVER_A_WRITE
        bench.report(f"{name} on {device}: over a write", ratio, detail, at_most=limit)
    return costs


def measure_all(bench: Bench, names: Sequence[str], devices: Sequence[str], peer: bool) -> None:
    shaped = Shaped.make(bench.work)
    sample = Shaped.make(bench.work, 1, 512)
    weights = shaped.model.stat().st_size / 2
    for name in names:
        ours = measure(bench, shaped, sample, name, devices)[0].seconds
        if peer and name in SEARCHED_TYPES:
            target, threads = bench.work / "peer.gguf", os.cpu_count() or 1
            seconds = weights / peer_weights_a_second(sample, name, target, threads)
            detail = f"{ours:.2f} s against about {seconds:.0f} s"
            bench.report(f"{name} on {devices[0]}: speed", seconds / ours, detail, at_least=20)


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
