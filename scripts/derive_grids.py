"""Writes core/kernels/grids/*.h: the codebooks of the IQ1, IQ2 and IQ3 types, and their searches.

    python -m scripts.derive_grids

The codebooks are part of the GGUF format and the work of ggml's authors. They are read here from
the gguf package. core/kernels/codebooks/entries.h explains the tables and the search.
"""

import math
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from gguf import quants

FOLDER = Path(__file__).resolve().parent.parent / "core/kernels/grids"
GRIDS = {
    "iq1": quants.IQ1_S,
    "iq2_xxs": quants.IQ2_XXS,
    "iq2_xs": quants.IQ2_XS,
    "iq2_s": quants.IQ2_S,
    "iq3_xxs": quants.IQ3_XXS,
    "iq3_s": quants.IQ3_S,
}
KEYS_PER_RANK_WORD = 16
LINE_WIDTH = 100

# The number of a level, for each value of an entry or of a part of one.
Digits = tuple[int, ...]


@dataclass(frozen=True)
class Grid:
    levels: list[int]
    entries: list[Digits]

    @property
    def width(self) -> int:
        return len(self.entries[0])

    def key(self, digits: Digits) -> int:
        return sum(digit * len(self.levels) ** place for place, digit in enumerate(digits))


def read_grid(name: str) -> Grid:
    GRIDS[name].init_grid()
    values = GRIDS[name].grid[0, 0]
    levels = np.unique(values)
    entries = [tuple(row) for row in np.searchsorted(levels, values).tolist()]
    return Grid([int(level) for level in levels], entries)


def entry_words(grid: Grid) -> list[int]:
    bits = (len(grid.levels) - 1).bit_length()
    return [sum(d << (bits * place) for place, d in enumerate(entry)) for entry in grid.entries]


def rank_words(grid: Grid) -> list[int]:
    """For each run of keys: a bit for each that is in the grid, under the count of lower ones."""
    keys = [grid.key(entry) for entry in grid.entries]
    if keys != sorted(set(keys)):
        raise ValueError("an entry's index must be the rank of its key")
    runs = [0] * math.ceil(len(grid.levels) ** grid.width / KEYS_PER_RANK_WORD)
    for key in keys:
        runs[key // KEYS_PER_RANK_WORD] |= 1 << (key % KEYS_PER_RANK_WORD)
    words = []
    rank = 0
    for run in runs:
        words.append(rank << KEYS_PER_RANK_WORD | run)
        rank += run.bit_count()
    return words


@dataclass
class Circuit:
    """Sums and minima. A node is the index of its (format, operands); equal nodes are shared."""

    nodes: dict[tuple[str, tuple[int, ...]], int] = field(default_factory=dict)

    def node(self, text: str, *operands: int) -> int:
        return self.nodes.setdefault((text, operands), len(self.nodes))

    def add(self, first: int, second: int) -> int:
        return self.node("add_costs({}, {})", first, second)

    def least(self, operands: Iterable[int]) -> int:
        """A balanced tree, so that a processor can work on several branches at once."""
        nodes = list(operands)
        if len(nodes) == 1:
            return nodes[0]
        middle = len(nodes) // 2
        return self.node("min_cost({}, {})", self.least(nodes[:middle]), self.least(nodes[middle:]))

    def least_of_each(self, sets: list[set[int]]) -> list[int]:
        """Again and again, the pair that most sets hold becomes one node (Paar's heuristic)."""
        holds = np.zeros((len(sets), len(self.nodes) + sum(map(len, sets))), np.float32)
        for row, members in enumerate(sets):
            holds[row, sorted(members)] = 1
        while True:
            known = holds[:, : len(self.nodes)]
            together = np.triu(known.T @ known, 1)
            pair = list(divmod(int(together.argmax()), len(self.nodes)))
            if together[pair[0], pair[1]] < 2:
                return [self.least(np.flatnonzero(row).tolist()) for row in holds]
            rows = np.flatnonzero(holds[:, pair].all(axis=1))
            holds[np.ix_(rows, pair)] = 0
            holds[rows, self.least(pair)] = 1

    def statements(self, results: list[int]) -> list[str]:
        """Names each node that is used twice, as late as possible, to spare registers."""
        definitions = list(self.nodes)
        uses = Counter(operand for _, operands in definitions for operand in operands)
        names: dict[int, str] = {}
        lines = []

        def expression(node: int) -> str:
            if node in names:
                return names[node]
            template, operands = definitions[node]
            text = template.format(*map(expression, operands))
            if not operands or (uses[node] < 2 and len(text) < LINE_WIDTH // 2):
                return text
            names[node] = f"n{len(names)}"
            lines.append(f"ilane {names[node]} = {text};")
            return names[node]

        for state, result in enumerate(results):
            lines.append(f"least[{state}] = {expression(result)};")
        return lines


def search_circuit(grid: Grid) -> tuple[Circuit, list[int]]:
    """For each first quarter, the least sum of four quarters' costs over the entries with it."""
    circuit = Circuit()
    size = grid.width // 4
    quarters = [
        [
            circuit.node(f"{name}[{grid.key(entry[at * size :][:size])}]")
            for at, name in enumerate("abcd")
        ]
        for entry in grid.entries
    ]
    endings: dict[tuple[int, int], set[int]] = defaultdict(set)
    for a, b, c, d in quarters:
        endings[a, b].add(circuit.add(c, d))
    starts = sorted(endings)
    best_endings = circuit.least_of_each([endings[start] for start in starts])
    rests = defaultdict(list)
    for (a, b), ending in zip(starts, best_endings, strict=True):
        rests[a].append(circuit.add(b, ending))
    firsts = [circuit.node(f"a[{state}]") for state in range(len(grid.levels) ** size)]
    return circuit, [circuit.add(a, circuit.least(rests[a])) for a in firsts]


def wrapped(items: list[str], separator: str) -> str:
    """Indented lines that break only between items."""
    text = separator.join(item.replace(" ", "~") for item in items)
    lines = textwrap.wrap(text, LINE_WIDTH - 5, break_long_words=False)
    return "\n".join("    " + line.replace("~", " ") for line in lines)


def table(kind: str, name: str, items: list[str]) -> str:
    return f"TABLE({kind}, {name}, {len(items)}) = {{\n{wrapped(items, ', ')}\n}};"


def header(name: str) -> str:
    grid = read_grid(name)
    words = entry_words(grid) + rank_words(grid)
    circuit, results = search_circuit(grid)
    operations = sum(bool(operands) for _, operands in circuit.nodes)
    states = len(grid.levels) ** (grid.width // 4)
    quarters = ", ".join(f"IN(ilane, {quarter}, {states})" for quarter in "abcd")
    return f"""\
// The {name.upper()} codebook, by ggml's authors. Written by scripts/derive_grids.py: do not edit.
// core/kernels/codebooks/entries.h explains the tables.
// clang-format off
#pragma once

#include "core/kernels/codebooks/costs.h"

#define GRID_ENTRIES {len(grid.entries)}
#define GRID_WIDTH {grid.width}
#define GRID_LEVELS {len(grid.levels)}
#define GRID_DIGIT_BITS {(len(grid.levels) - 1).bit_length()}
#define GRID_QUARTER_STATES {states}
#define LONG_TABLE_WORDS {len(words)}

{table("float", "grid_levels", [f"{level}.0F" for level in grid.levels])}

// The entries, then the ranks of their keys.
{table("int", "long_table", [hex(word) for word in words])}

// For each state of a, the least sum of costs over the entries with it, in {operations} operations.
OPERATION void least_costs({quarters},
                           bool is_paired, OUT(ilane, least, {states})) {{
{wrapped(circuit.statements(results), " ")}
}}
"""


def main() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name in GRIDS:
        (FOLDER / f"{name}.h").write_text(header(name))


if __name__ == "__main__":
    main()
