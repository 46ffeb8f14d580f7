"""KL divergence from the source model, by recipe: ours beside llama-quantize's.

llama-perplexity is the judge. What cannot change is kept beside the oracles: the sources, the
importance files, the base logits, llama-quantize's results, and ours by the hash of the file.
`python -m scripts.bench.divergence --help` shows how to measure a few rows.
"""

import argparse
import hashlib
import json
import math
import os
import re
import statistics
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from scripts.bench import texts
from scripts.bench.harness import Bench
from tests.support import programs

CACHE: Path = programs.ORACLES.parent / "divergence"
# Each model's repo, and the type that holds its weights exactly.
MODELS = {
    "smollm": ("HuggingFaceTB/SmolLM2-135M-Instruct", "bf16"),
    "gpt2": ("openai-community/gpt2", "f32"),
    "smollm-360m": ("HuggingFaceTB/SmolLM2-360M-Instruct", "bf16"),
    "granite-moe": ("ibm-granite/granite-3.1-1b-a400m-instruct", "bf16"),
    "smollm-1.7b": ("HuggingFaceTB/SmolLM2-1.7B-Instruct", "bf16"),
}
RECIPES = [
    *("Q4_0", "Q4_K_M", "Q2_K", "Q3_K_M", "IQ4_XS", "IQ2_XXS", "IQ3_XXS", "Q5_K_M", "Q6_K"),
]
NEED_IMPORTANCE = re.compile(r"IQ1_.*|IQ2_.*|IQ3_XX?S|Q2_K_S")
# The geometric mean of ours over theirs, with importance and without.
TARGETS = {"with": 0.95, "without": 0.90}
ATTEMPTS = 4
CHUNK_TOKENS = 512
CALIBRATION_CHUNKS = 16
CHUNKS = 4


class Divergence(NamedTuple):
    mean: float
    error: float

    def __str__(self) -> str:
        return f"{self.mean:.5f} ± {self.error:.5f}"


def cached(name: str, make: Callable[[Path], object]) -> Path:
    """A file of the cache. `make` writes it under another name, so runs may overlap."""
    path = CACHE / name
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            make(Path(folder) / name)
            (Path(folder) / name).replace(path)
    return path


def text_file(purpose: str) -> Path:
    """Named for its content, as is all that is made from it."""
    content = texts.text(purpose).encode()
    name = f"{purpose}-{hashlib.sha256(content).hexdigest()[:8]}.txt"
    return cached(name, lambda path: path.write_bytes(content))


@dataclass
class Judge:
    """Measures quantized files of one model on one text."""

    model: str
    purpose: str
    threads: int
    chunks: int = CHUNKS  # the second half of each is scored

    def text(self) -> Path:
        return text_file(self.purpose)

    def source(self) -> Path:
        def convert(path: Path) -> None:
            from tests.support.real_models import checkpoint

            repo, outtype = MODELS[self.model]
            programs.ingot("convert", checkpoint(repo), "--outtype", outtype, "--outfile", path)

        return cached(f"{self.model}.gguf", convert)

    def read_text(self, program: str, model: Path, text: Path, chunks: int, *more: object) -> str:
        sizes = ("-c", CHUNK_TOKENS, "-b", CHUNK_TOKENS, "--chunks", chunks)
        common = ("-t", self.threads, "-m", model, "-f", text.name)
        result = programs.llama(program, *sizes, *common, *more, cwd=CACHE, timeout=3600)
        return str(result.stdout + result.stderr)

    def importance(self) -> Path:
        text = text_file("calibration")
        return cached(
            f"{self.model}-{text.stem}-{CALIBRATION_CHUNKS}.imatrix.gguf",
            lambda path: self.read_text(
                "imatrix", self.source(), text, CALIBRATION_CHUNKS, "--no-ppl", "-o", path
            ),
        )

    def base_logits(self) -> Path:
        text, chunks = self.text(), self.chunks
        return cached(
            f"{self.model}-{text.stem}-{chunks}.logits",
            lambda path: self.read_text(
                "perplexity", self.source(), text, chunks, "--kl-divergence-base", path
            ),
        )

    def measure(self, quantized: Path) -> Divergence:
        flags = ("--kl-divergence", "--kl-divergence-base", self.base_logits())
        text, chunks = self.text(), self.chunks
        # On a busy machine, llama-perplexity may exit before its last lines are printed.
        for _ in range(ATTEMPTS):
            log = self.read_text("perplexity", quantized, text, chunks, *flags)
            if found := re.search(r"Mean\s+KLD:\s+(\S+) ±\s+(\S+)\n", log):
                return Divergence(float(found[1]), float(found[2]))
        raise RuntimeError(f"llama-perplexity gave no divergence:\n{log[-2000:]}")

    def remembered(self, key: str, measure: Callable[[], Divergence]) -> Divergence:
        name = f"{self.base_logits().stem}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.json"
        path = cached(name, lambda path: path.write_text(json.dumps(measure())))
        return Divergence(*json.loads(path.read_text()))

    def quantize(self, program: Path, recipe: str, flags: Sequence[object], target: Path) -> Path:
        programs.run(program, *flags, self.source(), target, recipe, self.threads, timeout=3600)
        return target

    def theirs(self, recipe: str, flags: Sequence[object]) -> Divergence:
        def measure() -> Divergence:
            program = programs.PEER / "llama-quantize"
            with tempfile.TemporaryDirectory() as folder:
                return self.measure(self.quantize(program, recipe, flags, Path(folder) / "q.gguf"))

        return self.remembered(" ".join([recipe, *(Path(str(f)).name for f in flags)]), measure)

    def ours(self, program: Path, recipe: str, flags: Sequence[object]) -> Divergence:
        with tempfile.TemporaryDirectory() as folder:
            quantized = self.quantize(program, recipe, flags, Path(folder) / "q.gguf")
            return self.remembered(programs.file_hash(quantized), lambda: self.measure(quantized))


def rows(options: argparse.Namespace) -> Iterator[tuple[str, str, str]]:
    for recipe in options.recipes.upper().split(","):
        for model in options.models.split(","):
            for importance in TARGETS if options.importance == "both" else [options.importance]:
                if importance == "with" or not NEED_IMPORTANCE.fullmatch(recipe):
                    yield recipe, model, importance


def print_row(*cells: object) -> None:
    print("{!s:8} {!s:7} {!s:11} {!s:>19} {!s:>19} {!s:>6} {}".format(*cells).rstrip(), flush=True)


def print_table(options: argparse.Namespace, bench: Bench) -> None:
    print(f"KL divergence on the {options.text} text, {CHUNKS} chunks")
    print_row("recipe", "model", "importance", "llama-quantize", "ours", "ratio", "")
    ratios: dict[str, list[float]] = {}
    worse_rows = 0
    for recipe, model, importance in rows(options):
        judge = Judge(model, options.text, options.threads)
        flags = options.flags.split()
        flags += ["--imatrix", judge.importance()] if importance == "with" else []
        theirs = judge.theirs(recipe, flags)
        if options.theirs_only:
            print_row(recipe, model, importance, theirs, "", "", "")
            continue
        our_flags = ["--calibrate=off", *flags, *options.our_flags.split()]
        ours = judge.ours(options.quantize.resolve(), recipe, our_flags)
        # Two standard errors of the difference, taking the two runs as independent.
        is_worse = ours.mean - theirs.mean > 2 * math.hypot(ours.error, theirs.error)
        worse_rows += is_worse
        ratio = ours.mean / theirs.mean
        ratios.setdefault(importance, []).append(ratio)
        print_row(recipe, model, importance, theirs, ours, f"{ratio:.3f}", "worse" * is_worse)
    for importance, values in ratios.items():
        name = f"KL divergence {importance} importance, geometric mean"
        mean = statistics.geometric_mean(values)
        bench.report(name, mean, f"{len(values)} rows", at_most=TARGETS[importance])
    if ratios:
        bench.report("KL divergence, rows worse beyond noise", worse_rows, at_most=0)


def option_parser(description: str | None, recipes: Iterable[str]) -> argparse.ArgumentParser:
    """With the options that every measurement of divergence has."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--recipes", default=",".join(recipes), help="with commas")
    parser.add_argument("--text", choices=["tuning", "reporting"], default="reporting")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    return parser


def parse_options(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = option_parser("KL divergence, ours beside llama-quantize's.", RECIPES)
    parser.add_argument("--models", default="smollm,gpt2", help=f"of {', '.join(MODELS)}")
    parser.add_argument("--importance", choices=["with", "without", "both"], default="both")
    parser.add_argument("--quantize", type=Path, default=programs.BIN / "quantize")
    parser.add_argument("--flags", default="", help="for both quantizers: --flags='--pure'")
    parser.add_argument("--our-flags", default="", help="--our-flags='--effort best'")
    parser.add_argument("--theirs-only", action="store_true", help="only fill the cache")
    return parser.parse_args(arguments)


def run(bench: Bench) -> None:
    print_table(parse_options(["--threads", str(bench.threads)]), bench)


if __name__ == "__main__":
    print_table(parse_options(None), Bench(CACHE))
