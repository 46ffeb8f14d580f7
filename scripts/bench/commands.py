"""Whole commands beside llama.cpp's, on the same threads, until the output is on the disk."""

from pathlib import Path

from scripts.bench import models
from scripts.bench.harness import Bench, Command, Cost
from tests.support import real_models
from tests.support.programs import BIN, LLAMA_CPP_SOURCE, ORACLES, PEER

RUNS = 3
# The same job as the peer's. The benchmark `quick_cost` times the default.
PLAIN = ("--device", "cpu", "--calibrate", "off")
# The recipe, whether it has an importance matrix, and the least speed-up.
ROWS = [("Q4_K_M", True, 10), ("Q4_K_M", False, 5), ("Q4_0", False, 1.5), ("Q8_0", False, 1.5)]


def synced_copy(bench: Bench, source: Path, size: int) -> Cost:
    """The floor: reading the source, and writing that many bytes to the disk."""
    copy = bench.work / "copy"
    script = 'dd if="$1" of=/dev/null bs=1M iflag=skip_bytes skip="$2" & '
    script += 'dd if="$1" of="$3" bs=1M iflag=count_bytes count="$2" && wait'
    return bench.time(["sh", "-c", script, "sh", source, size, copy], [copy], RUNS)


def report_floor(bench: Bench, name: str, ours: Cost, floor: Cost, most: float | None) -> None:
    detail = f"{ours.seconds:.2f} s against {floor.seconds:.2f} s"
    bench.report(f"{name}: time over the floor", ours.seconds / floor.seconds, detail, at_most=most)


def measure_quantize(bench: Bench) -> None:
    source, output = models.six_layers(bench), bench.work / "out.gguf"
    for recipe, has_importance, target in ROWS:
        flags: Command = (
            ["--imatrix", models.six_layers_importance(bench)] if has_importance else []
        )
        words: Command = [*flags, source, output, recipe, bench.threads]
        models.warm(source)
        peer_runs = 1 if recipe == "Q4_K_M" else RUNS
        peer = bench.time([PEER / "llama-quantize", *words], [output], peer_runs)
        ours = bench.time([BIN / "quantize", *PLAIN, *words], [output], RUNS)
        name = f"quantize {recipe}{' with importance' if has_importance else ''}"
        bench.report_speed(name, ours, peer, at_least=target)
        report_floor(bench, name, ours, synced_copy(bench, source, output.stat().st_size), None)


def measure_whole_model(bench: Bench) -> None:
    """The peer would take too long here. In the six layers, the head weighs three times as much."""
    source, output = models.bf16(bench, real_models.SMOLLM_LARGE), bench.work / "out.gguf"
    for recipe in ("Q4_0", "Q8_0"):
        words: Command = [*PLAIN, source, output, recipe, bench.threads]
        models.warm(source)
        ours = bench.time([BIN / "quantize", *words], [output], RUNS)
        floor = synced_copy(bench, source, output.stat().st_size)
        report_floor(bench, f"quantize {recipe}, whole model", ours, floor, 1.5)


def measure_convert(bench: Bench) -> None:
    folder, output = real_models.checkpoint(real_models.SMOLLM_LARGE), bench.work / "out.gguf"
    weights = folder / "model.safetensors"
    words: Command = [folder, "--outtype", "bf16", "--outfile", output]
    models.warm(weights)
    converter: Command = [ORACLES / "bin/python", LLAMA_CPP_SOURCE / "convert_hf_to_gguf.py"]
    peer = bench.time([*converter, *words], [output], env={"OMP_NUM_THREADS": str(bench.threads)})
    ours = bench.time([BIN / "convert", "--threads", bench.threads, *words], [output], RUNS)
    floor = synced_copy(bench, weights, weights.stat().st_size)
    # Either bound will do: no converter can outrun the disk.
    is_quick = peer.seconds >= 4 * ours.seconds
    bench.report_speed("convert to BF16", ours, peer, at_least=4 if is_quick else None)
    report_floor(bench, "convert to BF16", ours, floor, None if is_quick else 1.2)


def run(bench: Bench) -> None:
    measure_quantize(bench)
    measure_whole_model(bench)
    measure_convert(bench)
