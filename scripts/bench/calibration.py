"""What calibration gains: KL divergence beside llama-quantize's with an importance matrix from the
same text, for the same recipe and for the same file size. Also draws docs/calibration.svg.

llama-perplexity is the judge, on a text that plays no part in calibration. Everything slow is
cached, as in divergence.py. `python -m scripts.bench.calibration --help` lists the options.
"""

import argparse
import json
import os
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from scripts.bench import divergence, plot
from scripts.bench.divergence import Divergence, Judge
from scripts.bench.harness import Bench
from tests.support import programs

RECIPES = ["Q2_K", "Q3_K_M", "Q4_0", "Q4_K_M"]
TITLES = {"smollm": "SmolLM2-135M", "gpt2": "GPT-2", "smollm-1.7b": "SmolLM2-1.7B"}
# Far below calibrate's default, so that a few cores can run the benchmark.
PROBE_TOKENS = {"smollm": 64, "gpt2": 128, "smollm-1.7b": 64}
PLOT = programs.ROOT / "docs/calibration.svg"


@dataclass
class Row:
    model: str
    recipe: str
    size: int  # of the recipe's file, from either program
    target_size: int  # of the file made for that size
    theirs: Divergence
    same_recipe: Divergence
    same_size: Divergence


def calibration(judge: Judge) -> Path:
    text, chunks = divergence.text_file("calibration"), divergence.CALIBRATION_CHUNKS
    probe = PROBE_TOKENS[judge.model]
    flags = ("-f", text, "--chunks", chunks, "--probe-tokens", probe, "-t", judge.threads)
    return divergence.cached(
        f"{judge.model}-{text.stem}-{chunks}-{probe}.calib",
        lambda path: programs.ingot("calibrate", judge.source(), *flags, "-o", path, timeout=None),
    )


def ours(judge: Judge, target: Path, *choice: object) -> tuple[int, Divergence]:
    flags = ("--imatrix", calibration(judge), "-t", judge.threads, "--json")
    report = json.loads(programs.ingot("quantize", *flags, judge.source(), target, *choice).stdout)
    found = judge.remembered(programs.file_hash(target), lambda: judge.measure(target))
    return report["outputs"][0]["bytes"], found


def measure(judge: Judge, recipe: str) -> Row:
    theirs = judge.theirs(recipe, ["--imatrix", judge.importance()])
    with TemporaryDirectory() as folder:
        size, same_recipe = ours(judge, Path(folder) / "q.gguf", recipe)
        target_size, same_size = ours(judge, Path(folder) / "q.gguf", "--target-size", size)
    return Row(judge.model, recipe, size, target_size, theirs, same_recipe, same_size)


def print_row(*cells: object) -> None:
    print(
        "{!s:12} {!s:7} {!s:>6} {!s:>19} {!s:>19} {!s:>6} {!s:>19} {!s:>6}".format(*cells),
        flush=True,
    )


def report(bench: Bench, rows: Sequence[Row]) -> None:
    by_recipe = [row.same_recipe.mean / row.theirs.mean for row in rows]
    by_size = [row.same_size.mean / row.theirs.mean for row in rows]
    filled = [100 * row.target_size / row.size for row in rows]
    mean = statistics.geometric_mean
    bench.report("Same recipe: KL divergence, geometric mean", mean(by_recipe), at_most=0.65)
    bench.report("Same recipe: KL divergence, worst case", max(by_recipe), at_most=1)
    bench.report("Same size: KL divergence, geometric mean", mean(by_size), at_most=0.55)
    bench.report("Size target: most filled, %", max(filled), at_most=100)
    bench.report("Size target: least filled, %", min(filled), at_least=99)


def chart_of(rows: Sequence[Row]) -> plot.Chart:
    series = {
        "llama-quantize, importance matrix": [(row.size / 1e6, row.theirs.mean) for row in rows],
        "Ingot, same recipe": [(row.size / 1e6, row.same_recipe.mean) for row in rows],
        "Ingot, --target-size": [(row.target_size / 1e6, row.same_size.mean) for row in rows],
    }
    return plot.Chart(TITLES[rows[0].model], series, [row.recipe for row in rows])


def measure_all(bench: Bench, options: argparse.Namespace) -> None:
    calibrated = divergence.CALIBRATION_CHUNKS * divergence.CHUNK_TOKENS
    scored = divergence.CHUNKS * (divergence.CHUNK_TOKENS // 2 - 1)
    caption = f"Calibrated on {calibrated:,} tokens; judged on {scored:,} others of prose and code."
    print(caption)
    print_row(
        "model", "recipe", "MB", "llama-quantize", "same recipe", "ratio", "same size", "ratio"
    )
    rows: dict[str, list[Row]] = {}
    for model in options.models.split(","):
        for recipe in options.recipes.upper().split(","):
            row = measure(Judge(model, options.text, options.threads), recipe)
            rows.setdefault(model, []).append(row)
            ratios = [
                f"{found.mean / row.theirs.mean:.3f}" for found in (row.same_recipe, row.same_size)
            ]
            megabytes = f"{row.size / 1e6:.1f}"
            print_row(
                model,
                recipe,
                megabytes,
                row.theirs,
                row.same_recipe,
                ratios[0],
                row.same_size,
                ratios[1],
            )
    report(bench, [row for group in rows.values() for row in group])
    if options.plot is not None:
        charts = [chart_of(group) for group in rows.values()]
        options.plot.write_text(plot.draw(charts, "File size, MB", "Mean KL divergence", caption))


def parse_options(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", default="smollm,gpt2", help=f"of {', '.join(TITLES)}")
    parser.add_argument("--recipes", default=",".join(RECIPES), help="with commas")
    parser.add_argument("--text", choices=["tuning", "reporting"], default="reporting")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--plot", type=Path, help="an SVG file to draw")
    return parser.parse_args(arguments)


def run(bench: Bench) -> None:
    measure_all(bench, parse_options(["--threads", str(bench.threads), "--plot", str(PLOT)]))


if __name__ == "__main__":
    measure_all(Bench(divergence.CACHE), parse_options(None))
