"""500 conversions of a source that is damaged at random, on its way or in the cache."""

from collections import Counter

from scripts.bench.harness import Bench
from tests.remote.damage import large_model, tiny_model, trials_of

RUNS = {tiny_model: range(400), large_model: range(400, 500)}


def run(bench: Bench) -> None:
    held: Counter[str] = Counter()
    broken = 0
    for make, seeds in RUNS.items():
        work = bench.work / make.__name__
        work.mkdir()
        with trials_of(work, make(work)) as trials:
            for seed in seeds:
                try:
                    held[trials.run(seed)] += 1
                except AssertionError as failure:
                    broken += 1
                    print(failure)
    detail = f"of {held.total() + broken}; held: {dict(held)}"
    bench.report("count of wrong or lost files", broken, detail, at_most=0)
