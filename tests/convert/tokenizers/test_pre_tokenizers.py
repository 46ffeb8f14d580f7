"""Each row of the table of pre-tokenizers splits text in libllama as it does in `tokenizers`."""

import re

import pytest
from tokenizers import Regex, Tokenizer, models, normalizers, processors
from tokenizers import pre_tokenizers as steps

from tests.support.tiny_tokenizers import numbered, save
from tests.support.vocabularies import TEXTS, Converted, encoder, pre_tokenizer_rows, random_texts

SAMPLES = TEXTS + random_texts(150)
LLAMA3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# Text on which the runtime only approximates a row.
CHANGE_OF_CASE = r"[^\W\dA-Z_][A-Z]"
RUNTIME_GAPS = {
    "gpt-4o": r"[A-Z][é中]|[é中][A-Z]",
    "inkling2": r"[A-Z][é中]|[é中][A-Z]",
    "youtu": CHANGE_OF_CASE,
    "flint": CHANGE_OF_CASE,
    "laguna": r"\r\n",
    "kimi-k2": CHANGE_OF_CASE,
    "tiny_aya": CHANGE_OF_CASE + r"|\s\s\d|\d[^\W\d]",
    "afmoe": r"\s\s\d|한",
    "deepseek-llm": r"\d\d",
    "falcon": r" \d| ½",
}
IGNORING_MERGES = ("inkling2", "minicpm5", "tekken", "tekken-num3", "youtu")
BYTES = steps.ByteLevel(add_prefix_space=False, use_regex=False)
GPT2 = steps.ByteLevel(add_prefix_space=False)


def split(pattern):
    if joined := re.fullmatch("Split '(.*)' MergedWithNext", pattern):
        return steps.Split(Regex(joined[1]), "merged_with_next")
    return steps.Split(Regex(pattern), "isolated")


def write_revealing(folder, splitters, ignore_merges=False, post_processor=None, **config):
    """Every two neighbouring bytes of the samples merge, so a cut in the wrong place shows."""
    spelled = [word for text in SAMPLES for word, _ in BYTES.pre_tokenize_str(text)]
    merges = sorted({pair for word in spelled for pair in zip(word, word[1:], strict=False)})
    unmerged = ["\u0120and", "the"]  # only `ignore_merges` reaches these
    tokens = ["<s>", "</s>", *sorted(BYTES.alphabet()), *map("".join, merges), *unmerged]
    tokenizer = Tokenizer(models.BPE(numbered(tokens), merges, ignore_merges=ignore_merges))
    tokenizer.pre_tokenizer = steps.Sequence(splitters)
    tokenizer.post_processor = post_processor
    tokenizer.add_special_tokens(["<s>", "</s>"])
    return save(folder, tokenizer, eos_token="</s>", **config)


@pytest.mark.parametrize("row", pre_tokenizer_rows(), ids=lambda row: row["name"])
def test_row_splits_as_the_runtime_does(row, tmp_path):
    roberta = processors.RobertaProcessing(("</s>", 1), ("<s>", 0))
    tokenizer = write_revealing(
        tmp_path,
        [*map(split, row["steps"]), BYTES],
        ignore_merges=row["ignores_merges"] or row["name"] in IGNORING_MERGES,
        post_processor=roberta if row["adds_separator"] else None,
        clean_up_tokenization_spaces=row["cleans_spaces"],
    )
    converted = Converted(tmp_path)
    gap = RUNTIME_GAPS.get(row["name"], "(?!)")
    texts = [text for text in SAMPLES if not re.search(gap, text)]
    assert converted["pre"] == row["name"] and len(texts) > 50
    assert converted.mismatches(encoder(tokenizer), texts).keys() == set()


@pytest.mark.parametrize(
    ("name", "splitters"),
    [
        ("gpt-2", [GPT2]),
        ("smollm", [steps.Digits(individual_digits=True), GPT2]),
        ("falcon", [steps.Punctuation("contiguous"), GPT2, split("[0-9][0-9][0-9]")]),
        ("dbrx", [steps.Split(Regex(LLAMA3), "removed", invert=True), BYTES]),
        ("dbrx", [steps.Sequence([split(LLAMA3.replace(r"\r\n", "\r\n"))]), BYTES]),
        ("qwen2", [split(LLAMA3.replace("{1,3}", "{1}")), BYTES]),
    ],
)
def test_other_spellings_of_a_row(name, splitters, tmp_path):
    tokenizer = write_revealing(tmp_path, splitters)
    converted = Converted(tmp_path)
    assert converted["pre"] == name
    assert converted.mismatches(encoder(tokenizer), SAMPLES) == {}


def test_the_samples_reveal_a_wrong_name(tmp_path):
    tokenizer = write_revealing(tmp_path, [split(LLAMA3), BYTES])
    for wrong in ("qwen2", "gpt-2", "llama-bpe", "gpt-4o"):
        assert Converted(tmp_path, pre_tokenizer=wrong).mismatches(encoder(tokenizer), SAMPLES)


def test_unknown_structure_is_refused_until_a_name_is_given(tmp_path):
    write_revealing(tmp_path, [split(r"\w+"), BYTES])
    refusal = Converted(tmp_path, expect=1).messages
    assert all(part in refusal for part in ("tokenizer.json", r"\w+", "--pre-tokenizer"))
    assert Converted(tmp_path, pre_tokenizer="qwen2")["pre"] == "qwen2"
    assert "did you mean llama-bpe?" in Converted(tmp_path, pre_tokenizer="llama_bpe").messages
    assert "is no name" in Converted(tmp_path, pre_tokenizer="a b", expect=2).messages


def test_normalizer_that_the_runtime_lacks_is_refused(tmp_path):
    tokenizer = write_revealing(tmp_path, [GPT2])
    tokenizer.normalizer = normalizers.Sequence([normalizers.NFC(), normalizers.Lowercase()])
    save(tmp_path, tokenizer)
    refusal = Converted(tmp_path, expect=1).messages
    assert '"Lowercase"' in refusal and "--accept-differences" in refusal
    assert "will skip" in Converted(tmp_path, pre_tokenizer="gpt-2").messages


@pytest.mark.parametrize(
    ("row_name", "unmerged_count", "name"),
    [
        ("gpt-4o", 0, "gpt-4o"),
        ("gpt-4o", 1, "inkling2"),
        ("qwen2", 0, "qwen2"),
        ("qwen2", 30, None),
    ],
)
def test_ignore_merges_counts_only_where_it_changes_words(tmp_path, row_name, unmerged_count, name):
    [row] = [row for row in pre_tokenizer_rows() if row["name"] == row_name]
    # Each of these words has a merge, but "ab" comes first and strands the "c".
    words = [f"{'x' * count}abc" for count in range(unmerged_count)]
    merges = [("a", "b"), ("b", "c"), ("ab", "d")]
    merges += [("a", "bc"), *(("x", word) for word in words[:-1])] if words else []
    tokens = ["</s>", *sorted(BYTES.alphabet()), *map("".join, merges)]
    tokenizer = Tokenizer(models.BPE(numbered(tokens), merges, ignore_merges=True))
    tokenizer.pre_tokenizer = steps.Sequence([split(row["steps"][0]), BYTES])
    save(tmp_path, tokenizer, eos_token="</s>")
    converted = Converted(tmp_path, expect=0 if name else 1)
    if name is None:
        assert "ignore_merges is true" in converted.messages
    else:
        assert (converted["pre"], converted.messages) == (name, "")
        assert converted.mismatches(encoder(tokenizer), ["abc", "abd", *words]) == {}
