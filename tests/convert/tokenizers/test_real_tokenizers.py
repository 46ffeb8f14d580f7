"""Released tokenizers, against `tokenizers` and llama.cpp's converter."""

import shutil
import sys

import pytest
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

from tests.support.programs import LLAMA_CPP_SOURCE, run
from tests.support.real_models import GPT2, SMOLLM
from tests.support.tiny_tokenizers import SPACE, numbered, save
from tests.support.vocabularies import (
    NORMAL,
    TEXTS,
    USER_DEFINED,
    Converted,
    edit_json,
    encoder,
    pre_tokenizer_rows,
    read_keys,
    real_tokenizer,
)

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
ROBERTA = "FacebookAI/roberta-base"
T5 = "google-t5/t5-small"
# The runtime's WordPiece does not take Hangul syllables apart.
LATIN_AND_HAN = [text for text in TEXTS if "한" not in text]
CONVERT_EACH = """
import runpy, sys
sys.path.insert(0, sys.argv[1])
script, words = sys.argv[1] + "/convert_hf_to_gguf.py", sys.argv[2:]
for folder, out in zip(words[::2], words[1::2]):
    sys.argv = [script, folder, "--vocab-only", "--outtype", "f16", "--outfile", out]
    runpy.run_path(script, run_name="__main__")
"""


@pytest.mark.parametrize(
    ("repo", "texts"),
    [
        # Its class, GPT2Tokenizer, lacks the step that cuts fractions from the space before them.
        (SMOLLM, [text for text in TEXTS if "½" not in text]),
        (GPT2, TEXTS),
        (ROBERTA, TEXTS),
        ("google-bert/bert-base-uncased", LATIN_AND_HAN),
        (T5, [*TEXTS, "<extra_id_0> a <extra_id_99>"]),
        ("FacebookAI/xlm-roberta-base", [*TEXTS, "a <mask> b"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_ids_with_and_without_tokenizer_json(repo, texts, tmp_path):
    folder = shutil.copytree(real_tokenizer(repo), tmp_path / "model")
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    whole = Converted(folder, tmp_path / "whole.gguf")
    assert whole.messages == ""
    assert whole.mismatches(encoder(tokenizer), texts) == {}
    (folder / "tokenizer.json").unlink()
    older = Converted(folder, tmp_path / "older.gguf")
    assert older["tokens"] == whole["tokens"]
    assert older.mismatches(encoder(tokenizer), texts) == {}


def test_keys_equal_those_of_the_converter(tmp_path):
    # The runtime reads no pre-tokenizer name for WordPiece, and the converter's is a hash's.
    differences = {SMOLLM: set(), GPT2: set(), ROBERTA: set(), MINILM: {"tokenizer.ggml.pre"}}
    folders = {repo: shutil.copytree(real_tokenizer(repo), tmp_path / repo) for repo in differences}
    edit_json(folders[ROBERTA] / "config.json", architectures=["RobertaModel"])
    (folders[MINILM] / "modules.json").unlink()
    pairs = [word for folder in folders.values() for word in (folder, tmp_path / folder.name)]
    run(sys.executable, "-c", CONVERT_EACH, LLAMA_CPP_SOURCE, *pairs)
    for repo, folder in folders.items():
        theirs = read_keys(tmp_path / folder.name)
        architecture = theirs["general.architecture"]
        ours = Converted(folder, tmp_path / "ours.gguf", architecture=architecture).keys
        shared = {key for key in theirs if key.startswith(("tokenizer.", "general."))}
        shared -= {"general.file_type", "general.quantization_version"}
        assert {key for key in shared if ours.get(key) != theirs[key]} == differences[repo], repo
        assert {key for key in ours if key.startswith("general.")} <= shared


def recorded(name):
    """A released vocabulary from llama.cpp's source, and the ids that its own tokenizer gave."""
    stem = LLAMA_CPP_SOURCE / f"models/ggml-vocab-{name}.gguf"
    keys = {key.rpartition(".")[2]: value for key, value in read_keys(stem).items()}
    texts = stem.with_suffix(".gguf.inp").read_bytes().decode().split("\n__ggml_vocab_test__\n")
    lines = stem.with_suffix(".gguf.out").read_text().splitlines()
    ids = [[int(word) for word in line.split()] for line in lines]
    return keys, dict(zip(texts[: len(ids)], ids, strict=True))


@pytest.mark.parametrize("name", ["llama-bpe", "deepseek-llm", "deepseek-coder", "falcon"])
def test_row_reproduces_a_released_tokenizer(name, tmp_path):
    keys, expected = recorded(name)
    row = next(row for row in pre_tokenizer_rows() if row["name"] == name)
    merges = [tuple(merge.split(" ")) for merge in keys["merges"]]
    model = models.BPE(numbered(keys["tokens"]), merges, ignore_merges=row["ignores_merges"])
    tokenizer = Tokenizer(model)
    splits = [pre_tokenizers.Split(Regex(step), "isolated") for step in row["steps"]]
    spell = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*splits, spell])
    typed = zip(keys["tokens"], keys["token_type"], strict=True)
    tokenizer.add_tokens([token for token, kind in typed if kind == USER_DEFINED])
    assert {text: tokenizer.encode(text).ids for text in expected} == expected
    save(tmp_path, tokenizer)
    assert Converted(tmp_path).mismatches(expected.get, list(expected)) == {}


def test_llama_2_from_tokenizer_json_alone(tmp_path):
    keys, expected = recorded("llama-spm")
    ids = numbered(keys["tokens"])
    by_score = sorted(ids, key=lambda token: -keys["scores"][ids[token]])
    pieces = [token for token in by_score if keys["token_type"][ids[token]] == NORMAL]
    cuts = [(piece[:cut], piece[cut:]) for piece in pieces for cut in range(1, len(piece))]
    merges = [(left, right) for left, right in cuts if left in ids and right in ids]
    tokenizer = Tokenizer(models.BPE(ids, merges, unk_token="<unk>", byte_fallback=True))
    tokenizer.normalizer = normalizers.Sequence(
        [normalizers.Prepend(SPACE), normalizers.Replace(" ", SPACE)]
    )
    save(tmp_path, tokenizer, bos_token="<s>", eos_token="</s>")
    converted = Converted(tmp_path)
    assert converted["token_type"] == keys["token_type"]
    assert converted.mismatches(expected.get, list(expected)) == {}
