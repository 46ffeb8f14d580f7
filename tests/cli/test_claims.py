"""What an output may replace, and the names that outputs get by default."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from safetensors.numpy import save_file

from tests.convert.families import plain_llama
from tests.convert.families.projector_cases import GEMMA3
from tests.support import tiny_models
from tests.support.loopback_hub import LoopbackHub
from tests.support.programs import ingot
from tests.support.synthetic_gguf import DENSE, weights, write_model

SMALL = replace(DENSE, width=64, hidden=64)
SPLIT = "s-0000{}-of-00003.gguf".format


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def names_in(folder, pattern="*.gguf"):
    return sorted(str(path.relative_to(folder)) for path in folder.glob(pattern))


def write_other_checkpoint(folder):
    return plain_llama.write(folder, tensors={n: -v for n, v in plain_llama.weights().items()})


def write_other_model(path, **options):
    return write_model(path, SMALL, tensors=weights(SMALL, seed=1), **options)


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stock")
    plain_llama.write(folder / "m")
    (folder / "text.txt").write_text("Some words. " * 100)
    write_model(folder / "a.gguf", SMALL)
    write_other_model(folder / "b.gguf")
    write_other_model(folder / "b-q4_0.gguf", dtype="Q4_0")
    write_model(folder / "a-q8_0.gguf", SMALL, dtype="Q8_0")
    write_model(folder / "wide.gguf", DENSE, dtype="Q4_0")
    ingot("gguf", "split", "--split-max-tensors", 7, "a.gguf", "s", cwd=folder)
    ingot("gguf", "set", "a.gguf", "general.architecture", "clip", "-o", "tower.gguf", cwd=folder)
    ingot("calibrate", "a.gguf", "-o", "importance.gguf", cwd=folder)
    (folder / "here").symlink_to(".")
    return folder


@pytest.fixture
def folder(stock, tmp_path):
    return shutil.copytree(stock, tmp_path / "work", symlinks=True)


REFUSED = {
    "convert m --vocab-only -o m/model.safetensors": "a file of another kind",
    "convert m --vocab-only -o a.gguf": "is a model, and will not be replaced by a vocabulary",
    "convert m -o tower.gguf": "is a projector",
    "convert m -o importance.gguf": "is an importance file",
    "convert m -o text.txt": "a file of another kind",
    "quantize --dry-run --save-tensor-types m/model.safetensors a.gguf Q8_0": "another kind",
    "quantize --dry-run --save-imatrix b.gguf a.gguf Q4_0": "is a model",
    "quantize a.gguf b.gguf Q4_0": "another model",
    "quantize a.gguf b-q4_0.gguf Q8_0": "another model",
    "quantize a.gguf a-q8_0.gguf Q4_0": "named for another type",
    "quantize a.gguf wide.gguf Q4_0": "another model",
    f"quantize a.gguf {SPLIT(1)} Q8_0": "split set",
    "quantize a.gguf o.gguf Q8_0 --save-tensor-types ./o.gguf": "the same file",
    "quantize a.gguf o.gguf Q8_0 --save-tensor-types here/o.gguf.journal": "the same file",
    "quantize a.gguf o.gguf Q4_0 --save-imatrix new/../o.gguf": "the same file",
    "quantize a.gguf o.gguf Q4_0 --split-count 2 --save-imatrix o-00002-of-00002.gguf": "same file",
    "calibrate a.gguf -o b.gguf": "is a model",
    "calibrate a.gguf -f text.txt -o b.gguf": "is a model",
    "calibrate a.gguf -f text.txt -o c.gguf --save-imatrix ./c.gguf": "the same file",
    f"gguf set {SPLIT(1)} general.name x -o {SPLIT(2)}": "without the rest",
    f"gguf set {SPLIT(1)} general.name x -o edited.gguf": "without the rest",
    f"gguf set a.gguf general.name x -o {SPLIT(2)}": "a later file of a split set",
    f"gguf merge {SPLIT(1)} importance.gguf": "is an importance file",
    "validate a.gguf --html r --junit ./r": "the same file",
    "validate a.gguf --junit m/config.json": "a file of another kind",
}


@pytest.mark.parametrize("command", REFUSED)
def test_a_command_that_would_lose_a_file_changes_nothing(folder, command):
    before = contents(folder)
    assert REFUSED[command] in ingot(*command.split(), cwd=folder, expect=2).stderr
    assert contents(folder) == before


@pytest.mark.parametrize(
    "command",
    [
        "convert m",
        "convert m -o new/",
        "convert m --vocab-only -o v.gguf",
        "convert m --outtype q8_0,f16 -o {FTYPE}/m.gguf",
        "convert m --split-max-tensors 9 --no-tensor-first-split -o new/deeper/",
        "quantize a.gguf Q4_0 --save-tensor-types types --save-imatrix i",
        "quantize a.gguf no-ending COPY",
        "quantize a.gguf big.gguf Q8_0 --bigendian",
        "quantize a.gguf p.gguf Q8_0 --part 2/3",
        "quantize a.gguf p.gguf Q8_0 --prune-layers 0",
        "gguf set a.gguf general.name x -o x.gguf",
        "gguf split a.gguf t",
        "validate a.gguf --html reports/h --junit reports/j",
    ],
)
def test_the_same_command_twice_gives_the_same_files(folder, command):
    before = contents(folder)
    ingot(*command.split(), cwd=folder)
    once = contents(folder)
    assert once.items() > before.items()
    ingot(*command.split(), cwd=folder)
    assert contents(folder) == once


def test_a_projector_and_its_model_never_replace_each_other(tmp_path):
    tiny_models.save_model(GEMMA3.case, tmp_path / "vl")
    GEMMA3.write_processor(tmp_path / "vl")
    for _ in range(2):
        ingot("convert", "vl", "-o", "vl-{ftype}.gguf", cwd=tmp_path)
    shutil.copy(tmp_path / "vl-f16.gguf", tmp_path / "mmproj-m.gguf")
    before = contents(tmp_path)
    for flags in (["-o", "vl-{ftype}.gguf", "--mmproj"], ["-o", "m.gguf"]):
        said = ingot("convert", "vl", *flags, cwd=tmp_path, expect=2).stderr
        assert "is a model, and will not be replaced by a projector" in said
    assert contents(tmp_path).items() >= before.items()


def test_an_output_may_change_its_type_or_follow_its_source(folder):
    for recipe in ("F16", "Q8_0", "F32", "Q4_0"):
        ingot("quantize", "a.gguf", "out.gguf", recipe, cwd=folder)
    write_other_model(folder / "a.gguf")
    ingot("quantize", "a.gguf", "out.gguf", "Q4_0", cwd=folder)
    ingot("validate", "out.gguf", "--against", "b.gguf", cwd=folder)


def test_quantize_names_its_output_after_its_input(tmp_path):
    inputs = ["ggml-model-f16.gguf", "one.BF16.gguf", "two-7.gguf"]
    for name in inputs:
        ingot("quantize", write_model(tmp_path / name, SMALL), "Q8_0")
    ingot("quantize", tmp_path / inputs[2], "Q8_0", "--prune-layers", "1")
    assert set(names_in(tmp_path)) - set(inputs) == {
        "ggml-model-Q8_0.gguf",
        "one-Q8_0.gguf",
        "two-7-Q8_0.gguf",
        "two-7-without-1-Q8_0.gguf",
    }


def test_a_merged_model_is_named_for_its_adapter(folder):
    (folder / "pirate").mkdir()
    settings = {"peft_type": "LORA", "r": 2, "lora_alpha": 2, "target_modules": ["q_proj"]}
    (folder / "pirate/adapter_config.json").write_text(json.dumps(settings))
    name = "base_model.model.model.layers.0.self_attn.q_proj.lora_{}.weight".format
    pair = {name("A"): np.ones((2, 32), "f4"), name("B"): np.ones((32, 2), "f4")}
    save_file(pair, folder / "pirate/adapter_model.safetensors")
    for flags in ([], ["--lora", "pirate"], ["--lora", "pirate"]):
        ingot("convert", "m", *flags, cwd=folder)
    assert names_in(folder / "m") == ["M-37K-F16.gguf", "M-37K-pirate-F16.gguf"]


def test_a_repos_folders_and_revisions_get_their_own_names(tmp_path):
    plain_llama.write(tmp_path / "repo/small")
    write_other_checkpoint(tmp_path / "repo/large")
    with LoopbackHub() as hub:
        hub.publish("org/two", tmp_path / "repo")
        hub.publish("org/two", tmp_path / "repo/small", revision="v2")
        for name in ("/small", "/large", "@main/small", "@v2"):
            ingot("convert", f"hf://org/two{name}", cwd=tmp_path, env=hub.env)
    assert names_in(tmp_path) == [f"org-two-{part}-f16.gguf" for part in ("large", "small", "v2")]


def test_two_models_of_one_name_do_not_share_a_default_name(tmp_path):
    ingot("convert", plain_llama.write(tmp_path / "first/final"), "-o", tmp_path)
    other = write_other_checkpoint(tmp_path / "second/final")
    before = contents(tmp_path)
    assert "another model" in ingot("convert", other, "-o", tmp_path, expect=2).stderr
    assert contents(tmp_path) == before


def test_splitting_again_replaces_the_old_set_unless_that_is_the_input(folder):
    ingot("gguf", "split", "--split-max-tensors", 11, SPLIT(1), "s", cwd=folder)
    assert len(names_in(folder, "s-*")) == 3 + 2
    ingot("quantize", "--part", "1/4", "a.gguf", "s.gguf", "COPY", cwd=folder)
    assert len(names_in(folder, "s-*")) == 3 + 2 + 1
    ingot("gguf", "split", "a.gguf", "s", cwd=folder)
    assert names_in(folder, "s-*") == ["s-00001-of-00001.gguf"]


def test_a_pattern_that_names_every_split_validates_the_set_once(folder):
    files = ("a.gguf", *names_in(folder, "s-*"))
    report = json.loads(ingot("validate", "--json", *files, cwd=folder).stdout)
    assert [file["path"] for file in report["files"]] == ["a.gguf", SPLIT(1)]


def test_an_edit_keeps_the_owner_and_the_mode_and_a_copy_stays_private(folder):
    model = folder / "a.gguf"
    if model.stat().st_uid == 0:
        shutil.chown(model, 1234, 4321)
    model.chmod(0o444)
    before = model.stat()
    ingot("gguf", "set", model, "general.name", "x")
    after = model.stat()
    assert (after.st_uid, after.st_gid, after.st_mode) == (before.st_uid, before.st_gid, 0o100444)

    model.chmod(0o600)
    ingot("gguf", "set", model, "general.name", "y", "-o", folder / "copy.gguf")
    ingot("gguf", "split", model, folder / "copy")
    assert [path.stat().st_mode & 0o777 for path in folder.glob("copy*")] == [0o600] * 2
