"""Each file format gives libllama the ids that its own library gives."""

import base64
import functools
import itertools
import random

import pytest
import sentencepiece
import tiktoken
from tokenizers import AddedToken

from tests.support import tiny_tokenizers as tiny
from tests.support.vocabularies import (
    CONTROL,
    PLAIN_TEXTS,
    TEXTS,
    USER_DEFINED,
    Converted,
    edit_json,
    encoder,
    pre_tokenizer_rows,
    random_texts,
)

SAMPLES = TEXTS + random_texts(60)
WORDS = ["the sea is so tall", "a  hill  and a toe ", "eat tea  eaten", "zebra", ""]
PATTERNS = {row["name"]: row["steps"][0] for row in reversed(pre_tokenizer_rows())}


def train_sentencepiece(folder, **options):
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(PLAIN_TEXTS + random_texts(300, seed=2)),
        model_prefix=str(folder / "tokenizer"),
        hard_vocab_limit=False,
        minloglevel=2,
        num_threads=1,
        **{"vocab_size": 500, **options},
    )
    return sentencepiece.SentencePieceProcessor(str(folder / "tokenizer.model"))


@pytest.mark.parametrize("add_prefix", [True, False])
def test_trained_sentencepiece_bpe(add_prefix, tmp_path):
    model = train_sentencepiece(
        tmp_path,
        model_type="bpe",
        byte_fallback=True,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        add_dummy_prefix=add_prefix,
        user_defined_symbols=[] if add_prefix else ["\u2581\u2581", "2024"],
    )
    converted = Converted(tmp_path)
    assert converted.messages == ""
    assert converted.mismatches(lambda text: model.encode(text, add_bos=True), SAMPLES) == {}


def test_trained_unigram_with_a_character_map(tmp_path):
    model = train_sentencepiece(tmp_path, model_type="unigram", normalization_rule_name="nmt_nfkc")
    texts = [*PLAIN_TEXTS, "ｆｕｌｌ \ufb01t", "a   b\t\tc "]
    assert Converted(tmp_path).mismatches(lambda t: model.encode(t, add_bos=True), texts) == {}


@pytest.mark.parametrize("architecture", ["llama", "gemma3", "gemma4"])
@pytest.mark.parametrize("has_model_file", [True, False])
def test_sentencepiece_in_tokenizer_json(architecture, has_model_file, tmp_path):
    tokenizer = tiny.write_sentencepiece(tmp_path, 900, add_prefix=architecture == "llama")
    if not has_model_file:
        (tmp_path / "tokenizer.model").unlink()
    converted = Converted(tmp_path, architecture=architecture)
    assert converted["model"] == ("gemma4" if architecture == "gemma4" else "llama")
    assert converted.mismatches(encoder(tokenizer), SAMPLES + WORDS) == {}


def test_sentencepiece_merges_under_a_named_pre_tokenizer(tmp_path):
    tokenizer = tiny.write_sentencepiece(tmp_path, 900, add_prefix=False)
    converted = Converted(tmp_path, pre_tokenizer="sarvam-moe")
    assert (converted["model"], converted["pre"]) == ("gpt2", "sarvam-moe")
    assert converted.mismatches(encoder(tokenizer), SAMPLES + WORDS) == {}


def test_added_runs_of_spaces_as_gemma_has_them(tmp_path):
    tokenizer = tiny.write_sentencepiece(tmp_path, 400, add_prefix=False)
    tokenizer.add_tokens([AddedToken("\u2581\u2581", normalized=True), "<table>"])
    tiny.save(tmp_path, tokenizer, eos_token="</s>")
    converted = Converted(tmp_path)
    assert converted["tokens"][400:] == ["  ", "<table>"]
    assert converted.mismatches(encoder(tokenizer), ["a  tea<table> so"]) == {}


def test_stale_model_file_loses_to_tokenizer_json(tmp_path):
    tiny.write_sentencepiece(tmp_path, 300)
    stale = (tmp_path / "tokenizer.model").read_bytes()
    tokenizer = tiny.write_sentencepiece(tmp_path, 600)
    (tmp_path / "tokenizer.model").write_bytes(stale)
    converted = Converted(tmp_path)
    assert "tokenizer.model does not match" in converted.messages
    assert converted.mismatches(encoder(tokenizer), WORDS) == {}


def test_added_tokens_beside_a_model_file(tmp_path):
    tiny.write_sentencepiece(tmp_path, 300)
    (tmp_path / "tokenizer.json").unlink()
    edit_json(tmp_path / "added_tokens.json", **{"<tool>": 300, "<stop>": 301})
    decoder = {"301": {"content": "<stop>", "special": True}}
    edit_json(tmp_path / "tokenizer_config.json", added_tokens_decoder=decoder, eos_token="<stop>")
    converted = Converted(tmp_path)
    assert converted["token_type"][300:] == [USER_DEFINED, CONTROL]
    assert converted.ids(["<tool><stop>"]) == [[1, 300, 301]]
    assert 301 in converted.ends()


def test_wordpiece_with_added_words(tmp_path):
    tokenizer = tiny.write_wordpiece(tmp_path, 300)
    tokenizer.add_tokens(["zebra"])
    tiny.save(tmp_path, tokenizer)
    assert Converted(tmp_path).mismatches(encoder(tokenizer), [*WORDS, "THE [MASK] ?"]) == {}


@pytest.mark.parametrize("roberta", [True, False])
def test_unigram_in_tokenizer_json(roberta, tmp_path):
    tokenizer = tiny.write_unigram(tmp_path, 300, roberta)
    assert Converted(tmp_path).mismatches(encoder(tokenizer), WORDS) == {}


def count_parts(token, ranks):
    parts = [bytes([byte]) for byte in token]
    while joins := [
        (ranks[a + b], at) for at, (a, b) in enumerate(itertools.pairwise(parts)) if a + b in ranks
    ]:
        at = min(joins)[1]
        parts[at : at + 2] = [parts[at] + parts[at + 1]]
    return len(parts)


@functools.cache
def ranked_tokens():
    """Bytes, then joins of two earlier tokens that occur in the samples."""
    generator = random.Random(3)
    corpus = "\0".join(SAMPLES).encode()
    ranks = {bytes([byte]): byte for byte in range(256)}
    while len(ranks) < 1200:
        start = generator.randrange(len(corpus) - 6)
        token = corpus[start : start + generator.randint(2, 6)]
        if count_parts(token, ranks) == 2:
            ranks[token] = len(ranks)
    return ranks


def write_tiktoken(path, ranks):
    path.write_text("".join(f"{base64.b64encode(t).decode()} {r}\n" for t, r in ranks.items()))


def tiktoken_encoder(name, ranks, specials):
    encoding = tiktoken.Encoding(
        name, pat_str=PATTERNS[name], mergeable_ranks=ranks, special_tokens=specials
    )
    return lambda text: encoding.encode(text, allowed_special="all")


def test_tiktoken_of_no_known_class_needs_a_name(tmp_path):
    ranks = ranked_tokens()
    write_tiktoken(tmp_path / "tokenizer.model", ranks)
    assert "--pre-tokenizer" in Converted(tmp_path, expect=1).messages
    converted = Converted(tmp_path, pre_tokenizer="llama-bpe")
    assert converted.mismatches(tiktoken_encoder("llama-bpe", ranks, {}), SAMPLES) == {}


@pytest.mark.parametrize(
    ("file", "kind", "name", "decoder"),
    [
        ("qwen.tiktoken", "QWenTokenizer", "qwen2", {}),
        ("tiktoken.model", "TikTokenTokenizer", "kimi-k2", {"1202": {"content": "<|im_end|>"}}),
    ],
)
def test_tiktoken_by_class(file, kind, name, decoder, tmp_path):
    ranks = ranked_tokens()
    write_tiktoken(tmp_path / file, ranks)
    edit_json(
        tmp_path / "tokenizer_config.json", tokenizer_class=kind, added_tokens_decoder=decoder
    )
    encode = tiktoken_encoder(name, ranks, {"<|im_end|>": 1202})
    converted = Converted(tmp_path)
    assert converted["pre"] == name
    # The runtime's kimi-k2 does not cut where the case changes.
    texts = [text.lower() for text in SAMPLES]
    assert converted.mismatches(encode, [*texts, "a<|im_end|>b"]) == {}


@pytest.mark.parametrize("lists_specials", [True, False])
def test_tekken(lists_specials, tmp_path):
    ranks = ranked_tokens()
    names = ["<unk>", "<s>", "</s>", "[INST]"]
    edit_json(
        tmp_path / "tekken.json",
        config={
            "pattern": PATTERNS["tekken"],
            "default_vocab_size": 1000,
            "default_num_special_tokens": 100,
        },
        vocab=[{"rank": r, "token_bytes": base64.b64encode(t).decode()} for t, r in ranks.items()],
        special_tokens=[{"rank": r, "token_str": n} for r, n in enumerate(names)]
        if lists_specials
        else None,
    )
    used = {token: rank + 100 for token, rank in ranks.items() if rank < 900}
    encode = tiktoken_encoder("tekken", used, {"[INST]": 3})
    converted = Converted(tmp_path)
    assert (len(converted["tokens"]), converted["tokens"][99]) == (1000, "<SPECIAL_99>")
    assert converted.mismatches(lambda text: [1, *encode(text)], [*SAMPLES, "[INST]a"]) == {}


EVERY_LENGTH = b"".join(b"%s %d\n" % (base64.b64encode(b"a" * (n + 1)), n) for n in range(1024))


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("README.md", b"", "has no tokenizer.json"),
        ("tokenizer.model", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("tokenizer.model", b"\x0a\x09\x0a\x01a", "not a whole SentencePiece model"),
        ("tokenizer.model", b"\x0a\x03\x0a\x01a", "not a whole SentencePiece model"),
        ("sentencepiece.bpe.model", b"\x0a\x03\x0a\x01a", "XLM-RoBERTa"),
        ("tiktoken.model", b"IQ== 0\nIg== x\n", "line 2"),
        pytest.param("tiktoken.model", EVERY_LENGTH, "128.0 MiB of merges", id="long merges"),
        ("tiktoken.model", b"IQ== 99999999999\n", "limit of 4194303"),
        ("tekken.json", b'{"vocab": []}', "a Tekken file needs"),
        ("vocab.json", b"{}", "merges.txt"),
        ("tokenizer.json", b'{"model": {"type": "WordLevel"}}', "WordLevel"),
        ("tokenizer.json", b'{"model": {"merges": [1], "vocab": {}}}', "merge 0"),
        ("tokenizer.json", b'{"model": {"merges": [], "vocab": {"a": -1}}}', "id -1"),
        ("tokenizer.json", b'{"model": {"vocab": []}}', "no tokens"),
    ],
)
def test_bad_file_is_refused_with_its_cause(file, content, cause, tmp_path):
    (tmp_path / file).write_bytes(content)
    refusal = Converted(tmp_path, expect=1).messages
    assert cause in refusal and str(tmp_path) in refusal
