"""KL divergence of the default file, beside llama-quantize's with an importance file.

The peer's importance comes from 8,192 tokens. Both are judged by llama-perplexity, on 8,160 tokens
of a text that neither has seen. `python -m scripts.bench.quick --help` shows how to measure a few
rows.
"""

import argparse
import statistics
from collections.abc import Sequence

from scripts.bench.divergence import CACHE, MODELS, Judge
from scripts.bench.harness import Bench
from tests.support.programs import BIN

JUDGED = ("Q3_K_M", "Q4_0", "Q4_K_M", "IQ4_XS")
REPORTED = ("IQ2_S", "IQ3_XXS")
ROWS = {
    "smollm-1.7b": ("Q4_K_M",),
    "smollm-360m": JUDGED + REPORTED,
    "smollm": JUDGED + REPORTED,
    "gpt2": JUDGED + REPORTED,
}


def measure_model(bench: Bench, model: str, options: argparse.Namespace) -> None:
    judge = Judge(model, options.text, options.threads, options.chunks)
    ratios = []
    for recipe in options.recipes or ROWS.get(model, ("Q4_K_M",)):
        theirs = judge.theirs(recipe, ["--imatrix", judge.importance()])
        if options.theirs_only:
            print(model, recipe, theirs, flush=True)
            continue
        ours = judge.ours(BIN / "quantize", recipe, options.flags.split())
        ratio = ours.mean / theirs.mean
        most = 1.05 if recipe in JUDGED else None
        bench.report(f"{model} {recipe}", ratio, f"{ours} against {theirs}", at_most=most)
        ratios += [ratio] if recipe in JUDGED else []
    if ratios:
        bench.report(f"{model}, geometric mean", statistics.geometric_mean(ratios), at_most=1)


def measure(bench: Bench, arguments: Sequence[str] | None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(ROWS))
    parser.add_argument("--recipes", nargs="+")
    parser.add_argument("--text", choices=["tuning", "reporting"], default="reporting")
    parser.add_argument("--chunks", type=int, default=32, help="of 512 tokens; half are scored")
    parser.add_argument("--flags", default="", help="for ours: --flags='--calibration-tokens 32'")
    parser.add_argument("--threads", type=int, default=bench.threads)
    parser.add_argument("--theirs-only", action="store_true", help="only fill the cache")
    options = parser.parse_args(arguments)
    for model in options.models:
        measure_model(bench, model, options)


def run(bench: Bench) -> None:
    measure(bench, [])


if __name__ == "__main__":
    measure(Bench(CACHE), None)
