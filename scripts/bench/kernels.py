"""Each encoder beside libggml's: speed on one core, and weighted error, on rows of GPT-2.

`python -m scripts.bench.kernels [--effort best] [--device cpu:avx2] [TYPE...]` prints the table
that the figures come from, for those types.
"""

import sys
from collections.abc import Sequence

from scripts.bench.divergence import Judge
from scripts.bench.harness import Bench
from tests.support.programs import probe

# How many times faster than libggml, with importance.
TARGETS = {
    **dict.fromkeys(["Q2_K", "Q4_K", "Q5_K", "IQ4_NL", "IQ4_XS", "IQ2_XXS", "IQ2_XS"], 15),
    **dict.fromkeys(["Q3_K", "Q6_K"], 6),
    **dict.fromkeys(["IQ3_XXS", "IQ3_S", "IQ2_S", "IQ1_M"], 4),
    "IQ1_S": 2,
}


def table(arguments: Sequence[str], threads: int) -> str:
    judge = Judge("gpt2", "tuning", threads)
    result = probe("tools/ggml_kernel_bench", judge.source(), judge.importance(), *arguments)
    return str(result.stdout)


def run(bench: Bench) -> None:
    for line in table([], bench.threads).splitlines()[1:]:
        name, importance, ours, theirs, speed, _, weighted_error, _ = line.split()
        if "nan" in speed:  # libggml cannot encode it without importance
            continue
        bench.report(
            f"{name} {'with' if importance == 'yes' else 'without'} importance: speed",
            float(speed),
            f"{ours} million weights/s against {theirs}; {weighted_error} of the error",
            at_least=TARGETS.get(name) if importance == "yes" else None,
        )


if __name__ == "__main__":
    print(table(sys.argv[1:], Bench.threads), end="")
