"""Published encoders and T5 models give transformers' token ids and outputs."""

import pytest

from tests.support import real_models, tiny_models
from tests.support.tiny_models import EXACT, GELU
from tests.support.vocabularies import PLAIN_TEXTS, run_runtime

TEXT = "The capital of France is Paris; 12,345 caf\u00e9s don't close before midnight."
# These models use GELU itself, and ggml its approximation by tanh; twelve layers add that up.
DEEP_GELU = 4e-3


def mean(model, ids):
    return model(ids).last_hidden_state.mean(1)


@pytest.mark.parametrize(
    ("repo", "model_class", "output", "reference", "tolerance"),
    [
        ("sentence-transformers/all-MiniLM-L6-v2", "BertModel", "pooled", mean, GELU),
        ("intfloat/e5-small-v2", "BertModel", "pooled", mean, GELU),
        (
            "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
            "BertModel",
            "pooled",
            mean,
            GELU,
        ),
        ("google-bert/bert-base-uncased", "BertModel", "embeddings", None, DEEP_GELU),
        ("FacebookAI/roberta-base", "RobertaModel", "embeddings", None, DEEP_GELU),
        ("FacebookAI/xlm-roberta-base", "XLMRobertaModel", "embeddings", None, GELU),
        (
            "cross-encoder/ms-marco-MiniLM-L6-v2",
            "BertForSequenceClassification",
            "pooled",
            lambda model, ids: model(ids).logits,
            GELU,
        ),
        ("google-t5/t5-small", "T5ForConditionalGeneration", "logits", None, EXACT),
        ("google/flan-t5-small", "T5ForConditionalGeneration", "logits", None, GELU),
    ],
    ids=lambda value: value.split("/")[1] if "/" in str(value) else "",
)
def test_ids_and_outputs(tmp_path, repo, model_class, output, reference, tolerance):
    import torch
    import transformers

    source, ours = real_models.checkpoint(repo), tmp_path / "ours.gguf"
    if "cross-encoder" in repo:
        # One text has one token type, so it is still exact.
        assert "second text of a pair" in tiny_models.convert(source, ours, expect=1).stderr
        tiny_models.convert(source, ours, "--accept-differences")
    else:
        assert "warning" not in tiny_models.convert(source, ours).stderr
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    texts = [TEXT, *PLAIN_TEXTS]
    ids = run_runtime(ours, texts)[1]
    assert ids == tokenizer(texts).input_ids

    model = getattr(transformers, model_class).from_pretrained(source, dtype=torch.float32)
    expected = tiny_models.transformers_output(model, ids[0], output, reference)
    actual = tiny_models.llama_output(ours, ids[0], output)
    ours.unlink()
    assert tiny_models.relative_error(actual, expected) < tolerance

    if tolerance == DEEP_GELU:
        for layer in model.encoder.layer:
            layer.intermediate.intermediate_act_fn = torch.nn.GELU(approximate="tanh")
        expected = tiny_models.transformers_output(model, ids[0], output)
        assert tiny_models.relative_error(actual, expected) < GELU
