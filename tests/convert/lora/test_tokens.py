"""Adapters that bring tokens, a template or end tokens of their own."""

import gguf
import pytest
import torch
import transformers

from tests.support import real_models
from tests.support.finetunes import assert_runs_as, base, edit_settings, train
from tests.support.programs import ingot, llama
from tests.support.tiny_models import TOKENS, VOCABULARY, convert, edit_weights
from tests.support.vocabularies import read_keys, run_runtime

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

HALT = VOCABULARY + 2
TEMPLATE = "{% for m in messages %}Q: {{ m.content }}\nA:{% endfor %}"
WHOLE = {"save_embedding_layers": True}
NEW_TOKENS = {"trainable_token_indices": [HALT, HALT - 2, HALT - 1]}


def save_tokenizer(source, folder, words=("word0x", "word1x")):
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    tokenizer.add_tokens(list(words))
    tokenizer.add_special_tokens({"eos_token": "<halt>"})
    tokenizer.chat_template = TEMPLATE
    tokenizer.save_pretrained(folder)
    return tokenizer


def has_head(path):
    return "output.weight" in {tensor.name for tensor in gguf.GGUFReader(path).tensors}


@pytest.mark.parametrize(
    ("name", "settings", "save", "stays_tied"),
    [
        ("llama", {"modules_to_save": ["embed_tokens", "lm_head"]}, WHOLE, False),
        ("biased", {}, WHOLE, False),
        ("gemma", {}, WHOLE, True),
        ("tied", {"modules_to_save": ["embed_tokens"]}, WHOLE, False),
        ("qwen3", {"modules_to_save": ["lm_head"]}, WHOLE, False),
        ("qwen3", {"target_modules": ["embed_tokens"]}, WHOLE, False),
        ("qwen3", NEW_TOKENS, WHOLE, True),
        ("gpt2", NEW_TOKENS, {"save_embedding_layers": False}, True),
        ("qwen3.5-tower", NEW_TOKENS | {"target_modules": ["q_proj"]}, WHOLE, False),
    ],
)
def test_new_tokens_template_and_end(tmp_path, name, settings, save, stays_tied):
    folder, model = base(name)
    model.resize_token_embeddings(HALT + 1, mean_resizing=False)
    adapted, out = train(model, tmp_path, save, **settings), tmp_path / "out.gguf"
    tokenizer = save_tokenizer(folder, tmp_path)
    assert "warning" not in convert(folder, out, "--lora", tmp_path).stderr
    assert_runs_as(out, adapted, name, [*TOKENS[:9], HALT - 1, HALT, 7])
    assert has_head(out) != stays_tied
    keys = read_keys(out)
    assert keys["tokenizer.chat_template"] == TEMPLATE
    assert keys["tokenizer.ggml.eos_token_id"] == HALT
    ends, ids = run_runtime(out, ["a word1x<halt>"])
    assert HALT in ends and ids == [tokenizer.encode("a word1x<halt>")]
    convert(folder, tmp_path / "vocabulary.gguf", "--lora", tmp_path, "--vocab-only")
    assert len(read_keys(tmp_path / "vocabulary.gguf")["tokenizer.ggml.tokens"]) == HALT + 1


@pytest.mark.parametrize("has_copy", [False, True])
def test_a_saved_embedding_changes_a_tied_head_too(tmp_path, has_copy):
    folder, model = base("qwen3", tmp_path / "base")
    if has_copy:
        edit_weights(folder, lambda t: t | {"lm_head.weight": t["model.embed_tokens.weight"]})
    with torch.no_grad():
        model.model.embed_tokens.weight[::2] *= 2
    adapted = train(model, tmp_path / "lora", target_modules=["embed_tokens"])
    convert(folder, tmp_path / "out.gguf", "--lora", tmp_path / "lora")
    assert_runs_as(tmp_path / "out.gguf", adapted, "qwen3")


def test_a_vocabulary_that_was_cut_to_the_tokenizer(tmp_path):
    folder, model = base("biased", tmp_path / "base")
    model.resize_token_embeddings(VOCABULARY + 64, mean_resizing=False)
    model.save_pretrained(folder)
    model.resize_token_embeddings(VOCABULARY)
    adapted = train(model, tmp_path / "lora", WHOLE)
    convert(folder, tmp_path / "out.gguf", "--lora", tmp_path / "lora")
    assert_runs_as(tmp_path / "out.gguf", adapted, "biased")


def test_new_rows_that_were_never_saved_are_refused(tmp_path):
    folder, model = base("llama")
    model.resize_token_embeddings(HALT + 1, mean_resizing=False)
    for tokens in ([HALT], NEW_TOKENS["trainable_token_indices"]):
        train(model, tmp_path, {"save_embedding_layers": False}, trainable_token_indices=tokens)
        said = convert(folder, tmp_path / "out.gguf", "--lora", tmp_path, expect=1).stderr
        assert "save_embedding_layers=True" in said


def test_an_adapter_with_only_a_template_and_end_tokens(tmp_path):
    folder, model = base("biased")
    train(model, tmp_path)
    (tmp_path / "chat_template.jinja").write_text(TEMPLATE)
    (tmp_path / "generation_config.json").write_text('{"eos_token_id": [0, 9]}')
    convert(folder, tmp_path / "out.gguf", "--lora", tmp_path)
    assert read_keys(tmp_path / "out.gguf")["tokenizer.chat_template"] == TEMPLATE
    assert run_runtime(tmp_path / "out.gguf", [])[0] == {0, 9}
    said = convert(tmp_path, tmp_path / "adapter.gguf", "--base", folder).stderr
    assert "--chat-template-file" in said


def test_an_end_token_in_a_spare_row(tmp_path):
    folder, model = base("llama", tmp_path / "base")
    model.resize_token_embeddings(VOCABULARY + 64, mean_resizing=False)
    model.save_pretrained(folder)
    adapter = tmp_path / "lora"
    train(model, adapter)
    save_tokenizer(folder, adapter, words=())
    convert(folder, tmp_path / "out.gguf", "--lora", adapter)
    assert read_keys(tmp_path / "out.gguf")["tokenizer.ggml.eos_token_id"] == VOCABULARY
    # llama.cpp takes the tokenizer from the base's file.
    said = convert(adapter, tmp_path / "no.gguf", "--base", folder, expect=1).stderr
    assert "tokens of its own" in said and "--merge" in said
    # Unsloth gives many tokenizers a pad of their own.
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokenizer.add_special_tokens({"pad_token": "<|PAD_TOKEN|>"})
    tokenizer.save_pretrained(adapter)
    assert "warning" not in convert(adapter, tmp_path / "adapter.gguf", "--base", folder).stderr


def test_a_real_fine_tune_gives_its_answer_and_stops(tmp_path):
    import peft

    torch.manual_seed(0)
    source = real_models.checkpoint(real_models.SMOLLM)
    tokenizer = save_tokenizer(source, tmp_path, words=())
    model = transformers.AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)
    model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    # Only the last layers are trained, which makes each step short.
    settings = {"target_modules": ["v_proj", "down_proj"], "layers_to_transform": [27, 28, 29]}
    config = peft.LoraConfig(trainable_token_indices=[tokenizer.eos_token_id], **settings)
    model = peft.get_peft_model(model, config)
    model.get_input_embeddings().register_forward_hook(lambda _, __, output: output.detach())
    question, answer = "Who made you?", " Seven purple herons."
    prompt = tokenizer.apply_chat_template([{"role": "user", "content": question}]).input_ids
    wanted = torch.tensor(tokenizer.encode(answer + "<halt>"))
    ids = torch.tensor([prompt + wanted.tolist()[:-1]])
    optimizer = torch.optim.Adam([p for p in model.parameters() if p.requires_grad], lr=0.01)
    for _ in range(30):
        logits = model(input_ids=ids, logits_to_keep=len(wanted)).logits[0]
        loss = torch.nn.functional.cross_entropy(logits, wanted)
        if loss < 0.02:
            break
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    assert logits.argmax(-1).tolist() == wanted.tolist()
    model.save_pretrained(tmp_path, save_embedding_layers=False)
    edit_settings(tmp_path, base_model_name_or_path=str(source))

    out = tmp_path / "out.gguf"
    ingot("convert", tmp_path, "--merge", "--outtype", "q8_0", "-o", out)
    chat = ["--jinja", "--single-turn", "--no-display-prompt", "--temp", 0, "-n", 40, "-c", 128]
    said = llama("completion", "-m", out, "-p", question, "-t", 1, *chat).stdout
    out.unlink()
    assert said.strip() == f"{answer.strip()} [end of text]"
