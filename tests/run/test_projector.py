"""A checkpoint with a tower gives the language model and its projector in one run."""

import json
import shutil

import pytest

from tests.convert.families.projector_cases import GEMMA3
from tests.support import tiny_models
from tests.support.programs import file_hash, ingot


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("seeing") / "model"
    tiny_models.save_model(GEMMA3.case, folder)
    GEMMA3.write_processor(folder)
    return folder


def names_in(folder):
    return sorted(path.name for path in folder.glob("*.gguf"))


def test_both_files_are_those_of_two_runs(model, tmp_path):
    flags = ["--outtype", "q8_0", "--tensor-type", "token_embd=f16"]
    result = ingot("convert", model, "-o", tmp_path / "m-{ftype}.gguf", *flags, "--json")
    paths = [output["files"][0]["path"] for output in json.loads(result.stdout)["outputs"]]
    assert paths == [str(tmp_path / name) for name in ("m-q8_0.gguf", "mmproj-m-f16.gguf")]
    assert "left out" not in result.stderr
    ingot("convert", model, "-o", tmp_path / "text.gguf", *flags, "--no-mmproj")
    ingot("convert", model, "-o", tmp_path / "tower.gguf", "--mmproj")
    assert len(names_in(tmp_path)) == 4
    apart = [file_hash(tmp_path / name) for name in ("text.gguf", "tower.gguf")]
    assert [file_hash(path) for path in paths] == apart


def test_default_names_differ_and_a_dry_run_writes_neither(model, tmp_path):
    assert "mmproj-" in ingot("convert", model, "-o", tmp_path, "--dry-run").stdout
    assert names_in(tmp_path) == []
    ingot("convert", model, "-o", tmp_path)
    assert sorted(name.startswith("mmproj-") for name in names_in(tmp_path)) == [False, True]


def test_only_the_first_part_writes_the_projector(model, tmp_path):
    for part, count in (("2/2", 1), ("1/2", 3)):
        ingot("convert", model, "-o", tmp_path / "m.gguf", "--part", part)
        assert len(names_in(tmp_path)) == count


def test_a_tower_that_cannot_be_converted_is_explained(model, tmp_path):
    folder = shutil.copytree(model, tmp_path / "model")
    (folder / "preprocessor_config.json").unlink()
    messages = ingot("convert", folder, "-o", tmp_path / "m.gguf").stderr
    assert "tower is left out" in messages and "preprocessor_config.json" in messages
    assert names_in(tmp_path) == ["m.gguf"]


def test_a_fine_tune_without_its_tower_gives_one_file_and_no_caveat(model, tmp_path):
    folder = shutil.copytree(model, tmp_path / "model")
    tiny_models.edit_weights(folder, lambda old: {n: t for n, t in old.items() if "language" in n})
    assert "tower" not in ingot("convert", folder, "-o", tmp_path / "m.gguf").stderr.replace(
        str(tmp_path), ""
    )
    assert names_in(tmp_path) == ["m.gguf"]
