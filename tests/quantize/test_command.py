"""The command line, the outputs' names, splitting and the report."""

import json
import shutil

import gguf
import numpy as np
import pytest

from tests.quantize.comparing import decoded, outline, refusal, report
from tests.support import synthetic_gguf as synthetic
from tests.support.programs import file_hash, ingot, llama


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("words", [["q8_0"], ["15", "1"], ["Q4_k_M", "0"], ["out.gguf", "8"]])
def test_arguments_name_the_file_that_they_do_for_llama_quantize(tmp_path, dense, words):
    for run, folder in ((ingot, tmp_path / "ours"), (llama, tmp_path / "theirs")):
        (folder / "models").mkdir(parents=True)
        shutil.copy(dense, folder / "models/ggml-model-bf16.gguf")
        flags = ("--calibrate", "off") if run is ingot else ()
        run("quantize", *flags, "models/ggml-model-bf16.gguf", *words, cwd=folder)
    ours, theirs = (
        {path.relative_to(folder): path.stat().st_size for path in folder.rglob("*.gguf")}
        for folder in (tmp_path / "ours", tmp_path / "theirs")
    )
    assert ours == theirs and len(ours) == 2


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("", "name a GGUF file and a type"),
        ("out.gguf", "name a GGUF file and a type"),
        ("out.gguf Q4_KM", "did you mean Q4_K_M?"),
        ("Q4_KM 8", "did you mean Q4_K_M?"),
        ("out.gguf iq4xs", "did you mean IQ4_XS?"),
        ("out.gguf 4", "unknown type '4'"),
        ("out.gguf auto", "is for convert"),
        ("out.gguf Q4_0,", "unknown type ''"),
        ("Q4_0 Q8_0", "several types are one word"),
        ("out.gguf Q4_0 many", "thread count"),
        ("out.gguf Q4_0,Q8_0", "need {ftype}"),
        ("{ftype}.gguf Q4_0,q4_0", "Q4_0 is asked for twice"),
        ("out.gguf Q4_0 --effort high", "quickest, default or best"),
        ("out.gguf Q4_0 --split-max-size big", "such as 48G"),
        ("out.gguf Q4_0 --split-max-tensors 4 --keep-split", "only one of"),
    ],
)
def test_wrong_usage_is_explained(tmp_path, dense, words, expected):
    assert expected in refusal(tmp_path, dense, *words.split(), expect=2)


def test_several_types_in_one_pass_equal_one_at_a_time(tmp_path, dense):
    ingot("quantize", dense, tmp_path / "{ftype}-{FTYPE}.gguf", "q4_k_m,Q8_0,F16", 3)
    for recipe in ("Q4_K_M", "Q8_0", "F16"):
        ingot("quantize", dense, tmp_path / "one.gguf", recipe, 1)
        together = tmp_path / f"{recipe.lower()}-{recipe}.gguf"
        assert file_hash(together) == file_hash(tmp_path / "one.gguf")


def test_the_dry_run_gives_the_exact_sizes_and_writes_nothing(tmp_path, dense):
    arguments = ["--split-max-size", "300K", dense, tmp_path / "out.gguf", "Q4_K_M"]
    [output] = json.loads(ingot("quantize", "--dry-run", "--json", *arguments).stdout)["outputs"]
    text = ingot("quantize", "--dry-run", *arguments).stdout
    assert names_in(tmp_path) == []
    ingot("quantize", *arguments)
    sizes = {str(path): path.stat().st_size for path in tmp_path.iterdir()}
    assert {file["path"]: file["bytes"] for file in output["files"]} == sizes
    assert output["bytes"] == sum(sizes.values()) and len(sizes) > 2
    assert all(f"({size} bytes)" in text for size in sizes.values())
    assert "attention values, an outer or every third layer" in text


def test_a_split_output_runs_as_the_whole_does(tmp_path, dense):
    ingot("quantize", dense, tmp_path / "whole.gguf", "Q4_0")
    flags = ["--split-max-tensors", 12, "--no-tensor-first-split"]
    ingot("quantize", *flags, dense, tmp_path / "split.gguf", "Q4_0")
    files = sorted(tmp_path.glob("split-*-of-00003.gguf"))
    assert [len(gguf.GGUFReader(file).tensors) for file in files] == [0, 12, 9]
    assert synthetic.perplexity(files[0]) == synthetic.perplexity(tmp_path / "whole.gguf")


def test_keep_split_makes_llama_quantizes_files(tmp_path, dense):
    synthetic.write_model(tmp_path / "in.gguf", split_max_tensors=8)
    first = tmp_path / "in-00001-of-00003.gguf"
    ingot("quantize", "--calibrate=off", "--keep-split", first, tmp_path / "ours.gguf", "Q4_K_M")
    llama("quantize", "--keep-split", first, tmp_path / "theirs.gguf", "Q4_K_M", 1)
    for number in (1, 2, 3):
        ending = f"-0000{number}-of-00003.gguf"
        assert outline(tmp_path / f"ours{ending}") == outline(tmp_path / f"theirs{ending}")
    for source, name in ((first, "joined.gguf"), (dense, "whole.gguf")):
        ingot("quantize", source, tmp_path / name, "Q4_K_M")
    assert file_hash(tmp_path / "joined.gguf") == file_hash(tmp_path / "whole.gguf")


def test_the_reported_error_is_the_files(tmp_path, dense):
    result = report("--calibrate=off", dense, tmp_path / "out.gguf", "Q4_0")
    assert (result["version"], result["dry_run"]) == (1, False)
    [output] = result["outputs"]
    exact, values = decoded(dense), decoded(tmp_path / "out.gguf")
    for tensor in output["tensors"]:
        name = tensor["name"]
        error = np.linalg.norm(values[name] - exact[name]) / np.linalg.norm(exact[name])
        assert (tensor["relative_error"] or 0) == pytest.approx(error, rel=0.15), name
    stored = gguf.GGUFReader(tmp_path / "out.gguf").tensors
    bits = 8 * sum(tensor.n_bytes for tensor in stored) / sum(t.n_elements for t in stored)
    assert output["bits_per_weight"] == pytest.approx(bits)
    table = ingot("quantize", "--calibrate=off", dense, tmp_path / "out.gguf", "Q4_0").stdout
    assert f"{bits:.2f} {100 * output['relative_error']:7.2f}%" in table


def test_more_effort_gives_less_error(tmp_path, dense):
    errors = [
        report("--effort", effort, dense, tmp_path / "out.gguf", "Q4_0")["outputs"][0]
        for effort in ("quickest", "default", "best")
    ]
    assert errors[0]["relative_error"] > errors[1]["relative_error"] >= errors[2]["relative_error"]


def test_a_tensors_name_cannot_drive_the_terminal(tmp_path):
    tensors = {"\x1b[2Jx.weight": np.ones((2, 32), "f4")}
    source = synthetic.write_model(tmp_path / "in.gguf", tensors=tensors)
    result = ingot("quantize", "--dry-run", "--ignore=*", source, "IQ2_XS")
    assert "[2Jx.weight" in result.stdout and "\x1b" not in result.stdout + result.stderr


def test_validate_lets_only_a_sound_model_have_its_name(tmp_path, dense):
    ingot("quantize", "--validate", dense, tmp_path / "good.gguf", "Q4_K_M")
    tensors = synthetic.weights(synthetic.DENSE)
    del tensors["blk.1.ffn_up.weight"]
    source = synthetic.write_model(tmp_path / "in.gguf", tensors=tensors)
    assert "blk.1.ffn_up" in refusal(tmp_path, "--validate", source, "bad.gguf", "Q4_K_M")
