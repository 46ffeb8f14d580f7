from dataclasses import replace

import pytest

from tests.support.programs import llama
from tests.support.synthetic_gguf import DENSE, write_model

DESIGN = replace(DENSE, width=512, hidden=4096)


@pytest.fixture(scope="package")
def source(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("validate") / "source.gguf", DESIGN)


@pytest.fixture(scope="package")
def sound(source):
    """Made by llama.cpp, so that nothing of ours is in it."""
    llama("quantize", source, source.with_name("sound.gguf"), "Q4_0", 1)
    return source.with_name("sound.gguf")
