"""What llama.cpp can do with a tokenizer is made right; the rest is refused."""

import pytest
import sentencepiece
from tokenizers import Tokenizer
from tokenizers import pre_tokenizers as steps

from tests.convert.tokenizers.test_pre_tokenizers import SAMPLES, write_revealing
from tests.support.programs import ingot
from tests.support.tiny_tokenizers import write_json, write_sentencepiece
from tests.support.vocabularies import TEXTS, Converted, encoder, real_tokenizer


def assert_refused_until_accepted(folder, reason):
    write_json(folder / "config.json", {"architectures": ["LlamaForCausalLM"], "vocab_size": 2048})
    command = ["convert", folder, "--vocab-only", "--outfile", folder / "out.gguf"]
    refusal = ingot(*command, expect=1).stderr
    assert reason in refusal and "--accept-differences" in refusal
    assert reason in ingot(*command, "--accept-differences").stderr


def test_prefix_space_that_the_runtime_omits_is_refused(tmp_path):
    write_revealing(tmp_path, [steps.ByteLevel(add_prefix_space=True)])
    assert_refused_until_accepted(tmp_path, "puts a space before each text")


@pytest.mark.parametrize(("name", "scheme"), [("domyn-small", "first"), ("mmbert", "always")])
def test_merges_over_characters_get_their_prefix_space(tmp_path, name, scheme):
    tokenizer = write_sentencepiece(tmp_path, 600)
    (tmp_path / "tokenizer.model").unlink()
    tokenizer.normalizer = None
    tokenizer.pre_tokenizer = steps.Metaspace(prepend_scheme=scheme, split=scheme == "always")
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    converted = Converted(tmp_path, pre_tokenizer=name)
    assert converted.messages == ""
    assert converted.mismatches(encoder(tokenizer), ["the sea is so tall", " a  b", "Hello"]) == {}


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"model_type": "bpe", "byte_fallback": False}, "lacks byte tokens"),
        ({"model_type": "unigram"}, "no Unigram with byte tokens"),
        ({"model_type": "bpe", "normalization_rule_name": "nmt_nfkc"}, "character map"),
    ],
)
def test_sentencepiece_that_would_run_otherwise_is_refused(tmp_path, settings, reason):
    usual = {"byte_fallback": True, "normalization_rule_name": "identity", "minloglevel": 2}
    with open(tmp_path / "tokenizer.model", "wb") as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(SAMPLES),
            model_writer=file,
            vocab_size=400,
            hard_vocab_limit=False,
            num_threads=1,
            **usual | settings,
        )
    assert_refused_until_accepted(tmp_path, reason)


def test_cased_wordpiece_keeps_its_case(tmp_path):
    folder = real_tokenizer("google-bert/bert-base-cased")
    converted = Converted(folder, tmp_path / "out.gguf")
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    assert converted.messages == ""
    assert converted.mismatches(encoder(tokenizer), TEXTS) == {}
