"""The script that lists what a llama.cpp tree has and Ingot lacks."""

import json
import shutil
import sys

import pytest

from tests.support.programs import LLAMA_CPP_SOURCE, ROOT, run

# For each topic: a file, a piece of it, what a later release might add before that, and its name.
ADDITIONS = {
    "architectures": ("src/llama-arch.cpp", "{ LLM_ARCH_LLAMA,", '{ LLM_ARCH_YAK, "yak" },', "yak"),
    "text classes": (
        "conversion/__init__.py",
        '    "LlamaForCausalLM":',
        '    "Yak": "y",\n',
        "Yak",
    ),
    "projector classes": (
        "conversion/__init__.py",
        '    "InternVisionModel":',
        '    "Eye": "y",\n',
        "Eye",
    ),
    "projector types": (
        "tools/mtmd/mtmd-impl.h",
        "{ PROJECTOR_TYPE_LDP,",
        '{ PROJECTOR_TYPE_EYE, "eye" },',
        "eye",
    ),
    "keys": (
        "src/llama-arch.cpp",
        "{ LLM_KV_BLOCK_COUNT,",
        '{ LLM_KV_HORNS, "%s.horns" },',
        "horns",
    ),
    "tensor types": (
        "gguf-py/gguf/constants.py",
        "GGMLQuantizationType.F8_E4M3: (",
        "GGMLQuantizationType.Q7: (1, 1),",
        "Q7",
    ),
    "recipes": (
        "tools/quantize/quantize.cpp",
        '    { "Q4_0",',
        '    { "Q7", LLAMA_FTYPE_Q7 },\n',
        "Q7",
    ),
    "pre-tokenizer names": (
        "src/llama-vocab.cpp",
        'tokenizer_pre == "smollm"',
        'tokenizer_pre == "moo" || ',
        "moo",
    ),
    "recipe rules": (
        "src/llama-quant.cpp",
        'quantize &= name.find("altup")',
        'quantize &= name.find("hoof") == npos;',
        "hoof",
    ),
}


def compare(tree, *flags, **options):
    return run(sys.executable, "-m", "scripts.compare_llama", tree, *flags, cwd=ROOT, **options)


@pytest.fixture(scope="module")
def pinned():
    return json.loads(compare(LLAMA_CPP_SOURCE, "--json").stdout)


def test_the_pinned_release_is_counted_and_kept_up_with(pinned):
    theirs = {
        "architectures": 179,
        "text classes": 332,
        "projector types": 98,
        "pre-tokenizer names": 101,
    }
    assert {topic: pinned[topic]["theirs"] for topic in theirs} == theirs
    assert pinned["projector types"]["ours"] >= 35
    for topic in ("tensor types", "recipes", "recipe rules", "pre-tokenizer names"):
        assert pinned[topic]["lacking"] == []
    assert pinned["pre-tokenizer rule sets"]["lacking"] == ["soprano", "whitespace"]


def test_whatever_a_later_release_adds_is_listed(pinned, tmp_path):
    def insert(file, piece, added):
        if not (tmp_path / file).exists():
            (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(LLAMA_CPP_SOURCE / file, tmp_path / file)
        text = (tmp_path / file).read_text()
        assert piece in text
        (tmp_path / file).write_text(text.replace(piece, added + piece, 1))

    for file, piece, added, _ in ADDITIONS.values():
        insert(file, piece, added)
    later = json.loads(compare(tmp_path, "--json").stdout)
    news = {
        topic: set(later[topic]["lacking"]) - set(pinned[topic]["lacking"]) for topic in ADDITIONS
    }
    assert news == {topic: {row[-1]} for topic, row in ADDITIONS.items()}
    insert("src/llama-quant.cpp", "i_layer < n_layers/8", "i_layer == 3 || ")
    assert "hoof, mixtures " in compare(tmp_path).stdout


def test_another_folder_is_refused(tmp_path):
    assert "name the top of a llama.cpp tree" in compare(tmp_path, expect=1).stderr
