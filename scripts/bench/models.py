"""Real models as GGUF files, made once, for the benchmarks of whole commands."""

from pathlib import Path

from scripts.bench import texts
from scripts.bench.harness import Bench
from tests.support import real_models
from tests.support.programs import ingot, llama

LAYERS = 24
KEPT_LAYERS = 6


def bf16(bench: Bench, repo: str) -> Path:
    path = bench.cache / f"{repo.partition('/')[2]}-bf16.gguf"
    if not path.exists():
        ingot("convert", real_models.checkpoint(repo), "--outtype", "bf16", "--outfile", path)
    return path


def six_layers(bench: Bench) -> Path:
    """The first layers of SmolLM2-1.7B, with its embedding."""
    path = bench.cache / "six-layers-bf16.gguf"
    if not path.exists():
        pruned = ",".join(map(str, range(KEPT_LAYERS, LAYERS)))
        source = bf16(bench, real_models.SMOLLM_LARGE)
        ingot("quantize", "--prune-layers", pruned, source, path, "COPY")
    return path


def six_layers_importance(bench: Bench) -> Path:
    path = bench.cache / "six-layers-imatrix.gguf"
    if not path.exists():
        text, made = bench.work / "calibration.txt", bench.work / path.name
        text.write_text(texts.text("calibration"))
        llama("imatrix", "-m", six_layers(bench), "-f", text, "-o", made, "--chunks", 1, "--no-ppl")
        made.replace(path)
    return path


def warm(*paths: Path) -> None:
    """Reads files, so that neither side of a comparison waits for the disk to supply them."""
    for path in paths:
        with path.open("rb", buffering=0) as file:
            while file.read(1 << 20):
                pass
