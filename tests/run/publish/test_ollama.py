"""What `--ollama` hands to the program `ollama`, for which a script stands in."""

import pytest

from tests.support.programs import ingot

STAND_IN = """#!/bin/sh
[ "$1" = list ] && exit
cd "$(dirname "$4")" && echo "$1 $2 $3" && readlink model.gguf && cat Modelfile
"""


@pytest.fixture
def env(tmp_path):
    (tmp_path / "ollama").write_text(STAND_IN)
    (tmp_path / "ollama").chmod(0o755)
    return {"PATH": f"{tmp_path}:/usr/bin:/bin"}


def test_ollama_gets_the_file_and_its_prompt_format(model, tmp_path, env):
    output = tmp_path / 'a "b".gguf'
    said = ingot("convert", model, "-o", output, "--ollama", "me/tiny:f16", env=env).stderr
    assert f"create me/tiny:f16 -f\n{output}\nFROM ./model.gguf\nTEMPLATE" in said
    assert 'SYSTEM "Be brief."' in said


@pytest.mark.parametrize(
    "flags", ["--outtype=f16,q8_0", "--split-max-tensors=4", "--vocab-only", "--ollama=-f"]
)
def test_what_ollama_cannot_take_is_refused_before_the_work(model, tmp_path, env, flags):
    result = ingot("convert", model, "-o", tmp_path, "--ollama=x", flags, env=env, expect=2)
    assert "--ollama" in result.stderr
    assert not list(tmp_path.glob("*.gguf"))
