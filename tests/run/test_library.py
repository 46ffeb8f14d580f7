"""The library does what the programs do, given the same flags."""

import json

import pytest

from tests.support import real_models
from tests.support.programs import file_hash, ingot, probe
from tests.support.synthetic_gguf import write_model


def call(*words, **options):
    return probe("tools/library_call", *words, **options)


def hashes_in(folder):
    return {path.name: file_hash(path) for path in folder.iterdir()}


@pytest.fixture
def source(tmp_path):
    return write_model(tmp_path / "in.gguf")


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--calibrate off --tensor-type attn_v=q8_0 --split-max-tensors 9",
        "--calibration-tokens 40 --save-imatrix i.gguf --prune-layers 1",
    ],
)
def test_flags_give_the_programs_files_and_report(source, tmp_path, flags):
    program, library = tmp_path / "program", tmp_path / "library"
    words = (source, "m-{ftype}.gguf", "Q4_K_M,Q8_0", *flags.split())
    program.mkdir()
    library.mkdir()
    expected = json.loads(ingot("quantize", "--json", *words, cwd=program).stdout)
    assert json.loads(call("write", *words, cwd=library).stdout)["outputs"] == expected["outputs"]
    assert hashes_in(library) == hashes_in(program) != {}


def test_a_checkpoint_takes_the_flags_of_convert(tmp_path):
    folder = real_models.checkpoint(real_models.SMOLLM)
    flags = ("--vocab-only", "--model-name", "named")
    call("write", folder, tmp_path / "a.gguf", "auto", *flags)
    ingot("convert", folder, "-o", tmp_path / "b.gguf", *flags)
    assert file_hash(tmp_path / "a.gguf") == file_hash(tmp_path / "b.gguf")


def test_it_calibrates_and_validates(source, tmp_path):
    assert json.loads(call("calibrate", source, tmp_path / "a.gguf", "").stdout)["tokens"] == 64
    ingot("calibrate", source, "-o", tmp_path / "b.gguf")
    assert file_hash(tmp_path / "a.gguf") == file_hash(tmp_path / "b.gguf")
    call("write", source, tmp_path / "q.gguf", "Q4_0")
    words = ("validate", tmp_path / "q.gguf", "", "", "--against", source)
    assert json.loads(call(*words).stdout)["passed"]
    assert not json.loads(call(*words, "--max-error", 0.001, expect=1).stdout)["passed"]


def test_a_request_of_the_first_release_still_works(source, tmp_path):
    assert call("released", source, tmp_path / "q.gguf", "Q4_0", "--unread").stdout == ""
    assert (tmp_path / "q.gguf").exists()


@pytest.mark.parametrize(("word", "said"), [("--pur", "did you mean --pure"), ("x", "no option")])
def test_a_wrong_option_is_named(source, tmp_path, word, said):
    assert said in call("write", source, tmp_path / "q.gguf", "Q4_0", word, expect=2).stderr
