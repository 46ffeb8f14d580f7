"""The committed codebooks against the gguf package's, and their networks against a plain scan."""

import re

import numpy as np
import pytest

from scripts import derive_grids


def committed(name):
    return (derive_grids.FOLDER / f"{name}.h").read_text()


@pytest.mark.parametrize("name", derive_grids.GRIDS)
def test_header_is_what_the_script_derives(name):
    assert committed(name) == derive_grids.header(name)


@pytest.mark.parametrize("name", derive_grids.GRIDS)
def test_network_finds_the_least_cost_for_each_first_quarter(name):
    grid = derive_grids.read_grid(name)
    levels = len(grid.levels)
    costs = np.random.default_rng(1).integers(-1000, 1000, (grid.width, levels, 2000))
    scanned = sum(costs[place, digits] for place, digits in enumerate(np.array(grid.entries).T))

    if grid.width == 8:
        costs = (costs[1::2, :, None] + costs[0::2, None, :]).reshape(4, levels * levels, -1)
    names = {"min_cost": np.minimum, "add_costs": np.add, "least": {}}
    names.update(zip("abcd", costs, strict=True))
    body = committed(name).rpartition("{")[2].removesuffix("}\n")
    exec(re.sub(r"ilane |\s", "", body), names)

    firsts = np.array([grid.key(entry[: grid.width // 4]) for entry in grid.entries])
    for state in range(len(costs[0])):
        assert np.array_equal(names["least"][state], scanned[firsts == state].min(axis=0))
