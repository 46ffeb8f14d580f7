"""`python -m scripts.bench [NAME...]` runs the named benchmarks, or all. Exits 1 on a miss."""

import importlib
import pkgutil
import sys
import tempfile
from pathlib import Path
from types import ModuleType

from scripts.bench.harness import Bench


def find_benchmarks() -> dict[str, ModuleType]:
    names = [entry.name for entry in pkgutil.iter_modules([str(Path(__file__).parent)])]
    modules = {
        name: importlib.import_module(f"scripts.bench.{name}") for name in names if name[0] != "_"
    }
    # A module that only imports the tests' `run` is no benchmark.
    return {
        name: module
        for name, module in modules.items()
        if getattr(getattr(module, "run", None), "__module__", None) == module.__name__
    }


def main(names: list[str]) -> int:
    benchmarks = find_benchmarks()
    if unknown := [name for name in names if name not in benchmarks]:
        print(f"No benchmark {unknown[0]}; there are: {', '.join(benchmarks)}", file=sys.stderr)
        return 2
    missed: list[str] = []
    Bench.cache.mkdir(parents=True, exist_ok=True)
    for name in names or benchmarks:
        print(f"\n== {name}", flush=True)
        with tempfile.TemporaryDirectory(dir=Bench.cache) as work:
            benchmarks[name].run(Bench(Path(work), missed=missed))
    if missed:
        print("\nMissed:", *missed, sep="\n  ")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
