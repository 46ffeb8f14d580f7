"""Fine-tuned, padded and oversized vocabularies; end tokens; chat templates."""

import pytest
from tokenizers import AddedToken, Tokenizer, processors

from tests.convert.families.plain_llama import CONFIG
from tests.support.tiny_models import convert
from tests.support.tiny_tokenizers import save, write_bpe
from tests.support.vocabularies import (
    CONTROL,
    TEXTS,
    UNUSED,
    USER_DEFINED,
    Converted,
    edit_json,
    encoder,
    run_runtime,
)

SPECIALS = ("<end>", "<go>", "<a>", "<b>", "<c>", "<|im_end|>")


@pytest.fixture
def tokenizer(tmp_path):
    return write_bpe(tmp_path, 400, SPECIALS)


def test_fine_tune_with_new_tokens_and_merges(tokenizer, tmp_path):
    tokenizer.add_tokens(["<think>", "<|tool|>"])
    save(tmp_path, tokenizer)
    edit_json(tmp_path / "tokenizer.json", lambda tree: tree["model"]["merges"].reverse())
    converted = Converted(tmp_path)
    assert converted["pre"] == "gpt-2"
    assert converted["token_type"][400:] == [USER_DEFINED, CONTROL]
    encode = encoder(Tokenizer.from_file(str(tmp_path / "tokenizer.json")))
    assert converted.mismatches(encode, [*TEXTS, "a<think> b<|tool|>"]) == {}


def test_merges_as_strings_or_pairs_and_files_as_editors_save_them(tokenizer, tmp_path):
    clean = Converted(tmp_path).path.read_bytes()

    def join_merges(tree):
        tree["model"]["merges"] = [" ".join(pair) for pair in tree["model"]["merges"]]

    edit_json(tmp_path / "tokenizer.json", join_merges)
    for file in tmp_path.iterdir():
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes() + b"\r\n")
    assert Converted(tmp_path).path.read_bytes() == clean


def test_spare_rows_get_distinct_unused_tokens(tokenizer, tmp_path):
    tokenizer.add_tokens(["[PAD402]"])
    save(tmp_path, tokenizer)
    converted = Converted(tmp_path, rows=403)
    assert converted["token_type"][401:] == [UNUSED, UNUSED]
    assert len(set(converted["tokens"])) == 403
    assert converted.mismatches(encoder(tokenizer), TEXTS) == {}


def convert_with_rows(folder, rows, *flags, expect=0):
    edit_json(folder / "config.json", **CONFIG | {"vocab_size": rows})
    return convert(folder, folder / "out.gguf", "--vocab-only", *flags, expect=expect).stderr


def test_tokens_without_rows_are_refused_or_dropped_with_their_merges(tokenizer, tmp_path):
    assert "400 tokens and the embedding only 300" in convert_with_rows(tmp_path, 300, expect=1)
    convert_with_rows(tmp_path, 300, "--accept-differences")
    encode = encoder(write_bpe(tmp_path, 300, SPECIALS))
    assert run_runtime(tmp_path / "out.gguf", TEXTS)[1] == [encode(text) for text in TEXTS]


def test_a_special_token_needs_a_row_only_if_the_template_uses_it(tokenizer, tmp_path):
    tokenizer.add_special_tokens(["<late>"])
    save(tmp_path, tokenizer, eos_token="<end>", pad_token="<late>")
    assert "warning" not in convert_with_rows(tmp_path, 400)
    (tmp_path / "chat_template.jinja").write_text("{{ a }}<late>")
    assert "'<late>' has none" in convert_with_rows(tmp_path, 400, expect=1)


def test_a_tokenizer_far_smaller_than_the_embedding_is_refused(tokenizer, tmp_path):
    assert "warning" not in convert_with_rows(tmp_path, 2400)
    said = convert_with_rows(tmp_path, 4000, expect=1)
    assert "far more than padding" in said and "--tokenizer" in said


@pytest.mark.parametrize(
    ("file", "setting"),
    [
        ("tokenizer_config.json", {"eos_token": "<late>"}),
        ("generation_config.json", {"eos_token_id": [0, 400]}),
        ("tokenizer_config.json", {"bos_token": "<late>", "add_bos_token": True}),
    ],
)
def test_needed_token_without_a_row_is_refused(file, setting, tokenizer, tmp_path):
    tokenizer.add_special_tokens(["<late>"])
    save(tmp_path, tokenizer, eos_token="<end>")
    edit_json(tmp_path / file, **setting)
    refusal = Converted(tmp_path, rows=400, expect=1).messages
    assert "'<late>'" in refusal and "400 rows" in refusal


@pytest.mark.parametrize("file", ["config.json", "generation_config.json"])
def test_every_end_token_stops_generation_or_is_reported(file, tokenizer, tmp_path):
    edit_json(tmp_path / file, eos_token_id=[5, 2, 0, 3, 50256])
    converted = Converted(tmp_path)
    assert (converted.ends(), converted.messages) == ({0, 2, 3, 5}, "")
    edit_json(tmp_path / file, eos_token_id=[2, 3, 4, 9, 10])
    converted = Converted(tmp_path)
    assert (converted.ends(), converted.messages) == ({0, 2, 3, 4, 5, 9, 10}, "")
    edit_json(tmp_path / file, eos_token_id=[2, 3, 9, 10, 11, 4])
    assert "will not stop at the end token '<c>'" in Converted(tmp_path, expect=1).messages


def test_quoted_end_tokens_are_taken(tokenizer, tmp_path):
    edit_json(tmp_path / "generation_config.json", eos_token_id=["2", "<c>"])
    converted = Converted(tmp_path)
    assert converted.ends() == {0, 2, 4, 5}
    assert 'warning: eos_token_id holds the string "2"' in converted.messages


@pytest.mark.parametrize(("written", "ids"), [("true", [1]), ("False", []), (1, [1])])
def test_a_flag_as_people_write_it(written, ids, tokenizer, tmp_path):
    save(tmp_path, tokenizer, bos_token="<go>", eos_token="<end>", add_bos_token=written)
    assert Converted(tmp_path).ids([""]) == [ids]
    save(tmp_path, tokenizer, bos_token="<go>", eos_token="<end>", add_bos_token="maybe")
    assert "add_bos_token must be true or false" in Converted(tmp_path, expect=1).messages


def test_special_token_that_is_also_a_piece_is_control(tokenizer, tmp_path):
    tokenizer.add_special_tokens([AddedToken("te", special=True)])
    save(tmp_path, tokenizer)
    assert Converted(tmp_path)["token_type"][tokenizer.token_to_id("te")] == CONTROL


def test_tokens_that_the_runtime_would_take_for_equal_still_load(tokenizer, tmp_path):
    twins = {"te\0x": 400, "\0": 401}
    edit_json(tmp_path / "tokenizer.json", lambda tree: tree["model"]["vocab"].update(twins))
    converted = Converted(tmp_path)
    assert converted["token_type"][400] == UNUSED
    assert converted.mismatches(encoder(tokenizer), ["te tea"]) == {}


@pytest.mark.parametrize(
    ("single", "pair", "adds_separator"),
    [
        ("$A", "$A <a> $B", True),
        ("<go> $A", "<go> $A <go> $B", False),
        ("$A <b>", "$A <b> $B <b>", False),
        ("<go> $A <b>", "<go> $A <b> <b> $B <b>", True),
    ],
)
def test_post_processor_decides_what_is_added(single, pair, adds_separator, tokenizer, tmp_path):
    specials = [(name, index) for index, name in enumerate(SPECIALS)]
    template = processors.TemplateProcessing(single, pair, specials)
    tokenizer.post_processor = processors.Sequence([processors.ByteLevel(), template])
    save(tmp_path, tokenizer, bos_token="<end>", eos_token={"content": "<end>"})
    converted = Converted(tmp_path)
    assert converted.mismatches(encoder(tokenizer), ["", "tea"]) == {}
    assert converted["add_sep_token"] == adds_separator
    assert 0 in converted.ends()


def test_special_tokens_map_and_add_bos_token(tokenizer, tmp_path):
    save(tmp_path, tokenizer, add_bos_token=True)
    edit_json(tmp_path / "special_tokens_map.json", bos_token="<go>", eos_token="<a>")
    converted = Converted(tmp_path)
    assert (converted.ids([""]), converted["eos_token_id"]) == ([[1]], 2)


def templates(folder):
    prefix = "tokenizer.chat_template"
    keys = Converted(folder).keys
    return {key.removeprefix(prefix): keys[key] for key in keys if key.startswith(prefix)}


def test_chat_template_files_come_before_the_config(tokenizer, tmp_path):
    edit_json(tmp_path / "chat_template.json", chat_template="processor")
    assert templates(tmp_path) == {"": "processor"}
    (tmp_path / "chat_template.jinja").write_bytes(b"{{ a }}\r\n")
    (tmp_path / "tokenizer_config.json").unlink()
    assert templates(tmp_path) == {"": "{{ a }}\n"}
    (tmp_path / "additional_chat_templates").mkdir()
    (tmp_path / "additional_chat_templates/tool-use.jinja").write_text("tools")
    assert templates(tmp_path) == {"": "{{ a }}\n", ".tool_use": "tools", "s": ["tool_use"]}


def test_named_templates_in_the_config(tokenizer, tmp_path):
    named = [{"name": "rag", "template": "r"}, {"name": "default", "template": "d"}]
    save(tmp_path, tokenizer, chat_template=named)
    assert templates(tmp_path) == {"": "d", ".rag": "r", "s": ["rag"]}
