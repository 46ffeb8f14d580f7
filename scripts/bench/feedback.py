"""Error feedback over a file shaped like Llama 3 8B: its time on each device, and equal bytes.

Needs a GPU and 45 GB of disk. The factors are random numbers, which take as long as real ones.
"""

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path

import gguf
import numpy as np

from scripts.bench.gpu import MIXED_RECIPE, Shaped, real_gpu_interfaces
from scripts.bench.harness import Bench
from tests.support import programs
from tests.support.synthetic_calibration import BF16, PANEL, Factor, write_calibration

SHARED_INPUTS = {"attn_k": "attn_q", "attn_v": "attn_q", "ffn_up": "ffn_gate"}
MOST_SECONDS = 120


def random_factor(columns: int) -> Factor:
    random = np.random.default_rng(columns)
    coefficients = random.standard_normal(columns * (columns + PANEL) // 2, np.float32)
    coefficients *= 0.5 / columns**0.5
    squares = random.lognormal(size=columns)
    panels = gguf.quantize(coefficients.reshape(-1, PANEL), BF16).ravel()
    return Factor(squares, np.arange(columns), panels, pivots=squares)


def write_factors(model: Path, path: Path) -> None:
    widths = {
        tensor.name: int(tensor.shape[0])
        for tensor in gguf.GGUFReader(model).tensors
        if tensor.tensor_type == BF16 and tensor.name != "token_embd.weight"
    }
    shared = {
        name: name.replace(part, owner)
        for name in widths
        for part, owner in SHARED_INPUTS.items()
        if part in name
    }
    by_width = {width: random_factor(width) for width in set(widths.values())}
    factors = {name: by_width[width] for name, width in widths.items() if name not in shared}
    write_calibration(path, factors, shared)


def measure(
    bench: Bench, names: Sequence[str], devices: Sequence[str], size: Sequence[int]
) -> None:
    model = Shaped.make(bench.work, *size).model
    shaped = Shaped(model, model.with_suffix(".calib"))
    if not shaped.importance.exists():
        write_factors(model, shaped.importance)
    first, later = bench.work / "first.gguf", bench.work / "later.gguf"
    for name in names:
        for device in devices:
            target = first if device == devices[0] else later
            command = [
                programs.BIN / "quantize",
                "--ignore=*",
                "--device",
                device,
                *shaped.arguments(name, target),
            ]
            cost = bench.time(command, [target])
            programs.run("cmp", first, target)
            detail = f"{cost.cpu_seconds:.0f} CPU s, {cost.peak_mib:.0f} MiB"
            detail += "" if target == first else f", the same bytes as on {devices[0]}"
            limit = None if device.startswith("cpu") else MOST_SECONDS
            bench.report(
                f"{name} with feedback on {device}: seconds", cost.seconds, detail, at_most=limit
            )


def run(bench: Bench) -> None:
    if devices := real_gpu_interfaces():
        measure(bench, [MIXED_RECIPE, "IQ2_XS"], [*devices, "cpu"], [])
    else:
        print("This machine has no GPU, so there is nothing to measure.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", metavar="TYPE", help=f"or {MIXED_RECIPE}")
    parser.add_argument("--devices", default="cuda,vulkan,cpu", help="their files must be equal")
    parser.add_argument("--size", type=int, nargs=2, default=[], metavar=("LAYERS", "VOCABULARY"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        measure(Bench(Path(folder)), options.names, options.devices.split(","), options.size)


if __name__ == "__main__":
    main()
