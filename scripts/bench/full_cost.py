"""What `--calibrate full` costs in time and memory. Name the parts to run, or leave them all in.

gpu      a model shaped like Llama 3 8B, on 131,072 tokens; it needs ggml's CUDA module
memory   one such layer and the head, on the CPU: later layers take no more
cpu      SmolLM2-1.7B on 16,384 tokens and two threads
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from scripts.bench.divergence import Judge
from scripts.bench.gpu import MIXED_RECIPE, Shaped, real_gpu_interfaces
from scripts.bench.harness import Bench, Cost
from tests.support import programs

GPU_MEMORY = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits", "-lms=100"]


def calibrate(bench: Bench, model: Path, *flags: str) -> Cost:
    target = bench.work / "full.gguf"
    command = [programs.BIN / "quantize", "--calibrate=full", "--ignore=*", *flags]
    return bench.time([*command, model, target, MIXED_RECIPE], [target])


def measure_gpu(bench: Bench) -> None:
    if "cuda" not in real_gpu_interfaces():
        print("This machine has no CUDA device, so that is not measured.")
        return
    model = Shaped.make(bench.cache).model
    with subprocess.Popen(GPU_MEMORY, stdout=subprocess.PIPE, text=True) as watcher:
        try:
            cost = calibrate(bench, model, "--device=cuda")
        finally:
            watcher.terminate()
        used = max(map(int, watcher.communicate()[0].split()))
    detail = f"{cost.cpu_seconds:.0f} CPU s, {cost.peak_mib:.0f} MiB of the host's"
    bench.report("8B on the GPU: seconds", cost.seconds, detail, at_most=120)
    bench.report("8B on the GPU: GiB of its memory", used / 1024, at_most=12)


def measure_memory(bench: Bench) -> None:
    cost = calibrate(bench, Shaped.make(bench.cache, 1).model, "--device=cpu")
    detail = f"{cost.seconds:.0f} s, {cost.cpu_seconds:.0f} CPU s"
    bench.report("An 8B's layer on the CPU: GiB", cost.peak_mib / 1024, detail, at_most=4)


def measure_cpu(bench: Bench) -> None:
    model = Judge("smollm-1.7b", "reporting", bench.threads).source()
    cost = calibrate(bench, model, "--device=cpu", "--threads=2", "--calibration-tokens=16384")
    detail = f"{cost.cpu_seconds / 60:.1f} CPU minutes, {cost.peak_mib:.0f} MiB"
    bench.report("SmolLM2-1.7B on two cores: minutes", cost.seconds / 60, detail, at_most=30)


PARTS = {"gpu": measure_gpu, "memory": measure_memory, "cpu": measure_cpu}


def run(bench: Bench) -> None:
    for measure in PARTS.values():
        measure(bench)


if __name__ == "__main__":
    Bench.cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=Bench.cache) as folder:
        for name in sys.argv[1:] or PARTS:
            PARTS[name](Bench(Path(folder)))
