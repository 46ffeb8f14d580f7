"""What `--calibrate full` gains: KL divergence beside llama-quantize's with importance from the
same text, for the same recipe and for the same file size. Also draws docs/calibration.svg.

Both sides keep the head in Q8_0, since llama-quantize has no importance for a tied one.
llama-perplexity is the judge, on prose, code and chat that play no part in calibration: set
SELF_INSTRUCT to a copy of github.com/yizhongw/self-instruct. The default rows need a GPU. For
llama.cpp's programs, set GGML_BACKEND_PATH to ggml's module and LLAMA_ARG_DEVICE to CUDA0.
`--help` lists the options.
"""

import argparse
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from scripts.bench import divergence, plot, texts
from scripts.bench.divergence import CHUNK_TOKENS, Divergence, Judge, cached
from scripts.bench.harness import Bench
from tests.support import programs

TOKENS = 131072
JUDGED_CHUNKS = 64
SAME_HEAD = ("--token-embedding-type", "q8_0", "--output-tensor-type", "q8_0")
PLOT = programs.ROOT / "docs/calibration.svg"


@dataclass(frozen=True)
class Way:
    title: str
    flags: tuple[str, ...]
    has_size: bool  # of llama-quantize's file, in place of the recipe
    targets: dict[str, float]


FULL = ("--calibrate", "full")
RECIPES = {"Q4_K_M": 0.75, "IQ3_XXS": 0.70, "IQ2_S": 0.70}
WAYS = {
    "quick": Way("Ingot by default", (), False, {}),
    "recipe": Way("--calibrate full", FULL, False, RECIPES),
    "size": Way("with --target-size", FULL, True, dict.fromkeys(RECIPES, 0.60)),
}


class LongJudge(Judge):
    def text(self) -> Path:
        return cached(
            f"long-{self.purpose}.txt",
            lambda path: path.write_text(
                texts.long_text(self.purpose, Path(os.environ["SELF_INSTRUCT"]))
            ),
        )

    def own_text(self) -> Path:
        def write(path: Path) -> None:
            from tests.support.real_models import checkpoint

            path.write_text(texts.own_text(checkpoint(divergence.MODELS[self.model][0])))

        return cached(f"{self.model}-own.txt", write)

    def importance_of(self, tokens: int) -> Path:
        flags = ("--no-ppl", "--parse-special", "-o")
        return cached(
            f"{self.model}-own-{tokens}.imatrix.gguf",
            lambda path: self.read_text(
                "imatrix", self.source(), self.own_text(), tokens // CHUNK_TOKENS, *flags, path
            ),
        )


@dataclass(frozen=True)
class Point:
    size: int
    divergence: Divergence


def theirs(judge: LongJudge, recipe: str, tokens: int) -> Point:
    flags = ("--imatrix", judge.importance_of(tokens), *SAME_HEAD)
    path = cached(
        f"{judge.model}-own-{tokens}-{recipe}.gguf",
        lambda path: judge.quantize(programs.PEER / "llama-quantize", recipe, flags, path),
    )
    return Point(path.stat().st_size, judge.remembered(path.name, lambda: judge.measure(path)))


def ours(judge: Judge, way: Way, choice: Sequence[object], options: argparse.Namespace) -> Point:
    tokens = ("--calibration-tokens", options.tokens) if way.flags else ()
    flags = (*way.flags, *tokens, *SAME_HEAD, *options.flags.split(), "-t", judge.threads)
    with TemporaryDirectory(dir=divergence.CACHE) as folder:
        path = Path(folder) / "q.gguf"
        programs.ingot("quantize", *flags, judge.source(), path, *choice, timeout=None)
        return Point(path.stat().st_size, judge.measure(path))


def measure_recipe(
    bench: Bench, judge: LongJudge, recipe: str, options: argparse.Namespace
) -> dict[str, Point]:
    peer = theirs(judge, recipe, options.peer_tokens or options.tokens)
    points = {"llama-quantize with importance": peer}
    for way in (WAYS[name] for name in options.ways.split(",") if name):
        choice = ("--target-size", peer.size) if way.has_size else (recipe,)
        point = points[way.title] = ours(judge, way, choice, options)
        bench.report(
            f"{judge.model} {recipe}, {way.title}",
            point.divergence.mean / peer.divergence.mean,
            f"{point.divergence} against {peer.divergence}; {point.size} and {peer.size} bytes",
            at_most=way.targets.get(recipe),
        )
    return points


def measure_all(bench: Bench, options: argparse.Namespace) -> None:
    judge = LongJudge(options.model, options.text, options.threads, JUDGED_CHUNKS)
    scored = JUDGED_CHUNKS * (CHUNK_TOKENS // 2 - 1)
    caption = f"Calibrated on {options.tokens:,} tokens; judged on {scored:,} others."
    print(caption, flush=True)
    recipes = options.recipes.upper().split(",")
    judge.base_logits()
    judge.importance_of(options.peer_tokens or options.tokens)
    with ThreadPoolExecutor(options.jobs) as pool:
        rows = list(pool.map(lambda recipe: measure_recipe(bench, judge, recipe, options), recipes))
    if options.plot is not None:
        series = {
            title: [(row[title].size / 1e6, row[title].divergence.mean) for row in rows]
            for title in rows[0]
        }
        chart = plot.Chart(divergence.MODELS[judge.model][0], series, recipes)
        options.plot.write_text(plot.draw(chart, "File size, MB", "Mean KL divergence", caption))


def parse_options(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = divergence.option_parser(__doc__, RECIPES)
    parser.add_argument("--model", choices=divergence.MODELS, default="smollm-1.7b")
    parser.add_argument("--ways", default=",".join(WAYS), help="with commas")
    parser.add_argument("--tokens", type=int, default=TOKENS)
    parser.add_argument(
        "--peer-tokens", type=int, help="if llama-imatrix is to read another number"
    )
    parser.add_argument("--flags", default="", help="for ours: --flags='--effort best'")
    parser.add_argument("--jobs", type=int, default=1, help="recipes to measure at once")
    parser.add_argument("--plot", type=Path, help="an SVG file to draw")
    return parser.parse_args(arguments)


def run(bench: Bench) -> None:
    if {"GGML_BACKEND_PATH", "LLAMA_ARG_DEVICE", "SELF_INSTRUCT"} <= set(os.environ):
        measure_all(bench, parse_options(["--plot", str(PLOT)]))
    else:
        print("Not measured: it needs a GPU and the variables that calibration.py names.")


if __name__ == "__main__":
    measure_all(Bench(divergence.CACHE), parse_options(None))
