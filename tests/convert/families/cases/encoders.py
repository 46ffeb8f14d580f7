"""Encoders, T5, embedding models, classifiers and rerankers."""

import functools

from tests.convert.families.cases.decoders import LFM2
from tests.convert.families.cases.dense import NO_SCALING, RMS_EPSILON
from tests.convert.families.cases.gemma import GEMMA3, Gemma
from tests.support.sentence_modules import write_modules
from tests.support.tiny_models import GELU, Case, renaming, with_settings
from tests.support.tiny_tokenizers import write_bpe, write_unigram, write_wordpiece

Bert = functools.partial(Case, tolerance=GELU, output="embeddings", tokenizer=write_wordpiece)
Roberta = functools.partial(Bert, tokenizer=functools.partial(write_unigram, roberta=True))
# llama.cpp's converter needs layer_norm_eps, which the releases have beside norm_eps.
ModernBert = functools.partial(
    Bert,
    tokenizer=write_bpe,
    edit_config=with_settings(layer_norm_eps=1e-5),
    differs=NO_SCALING + RMS_EPSILON,
)
T5 = functools.partial(Case, tokenizer=write_unigram)
Reranker = functools.partial(
    Case,
    output="pooled",
    tokenizer=functools.partial(write_bpe, specials=("<|endoftext|>", "yes")),
)

T5_SIZES = {"d_ff": 96, "d_kv": 8, "decoder_start_token_id": 0}
GATED = T5_SIZES | {"feed_forward_proj": "gated-gelu"}
MODERN = {"num_hidden_layers": 4, "local_attention": 8, "cls_token_id": 1, "sep_token_id": 2}
VL_RERANKER = {
    "text_config": {
        "rope_parameters": {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [3, 3, 2]}
    },
    "vision_config": {
        "depth": 1,
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_heads": 2,
        "out_hidden_size": 64,
        "deepstack_visual_indexes": [0],
    },
}
NOMIC_RELEASE = {
    "n_embd": 64,
    "n_head": 4,
    "n_layer": 2,
    "n_inner": 96,
    "n_positions": 8192,
    "activation_function": "swiglu",
    "layer_norm_epsilon": 1e-12,
    "causal": False,
    "prenorm": False,
    "qkv_proj_bias": False,
    "mlp_fc1_bias": False,
    "mlp_fc2_bias": False,
    "rotary_emb_base": 1000,
    "rotary_emb_fraction": 1.0,
    "rotary_emb_interleaved": False,
    "rotary_emb_scale_base": None,
}
NOMIC_MOE_RELEASE = NOMIC_RELEASE | {
    "n_positions": 2048,
    "activation_function": "gelu",
    "qkv_proj_bias": True,
    "mlp_fc1_bias": True,
    "mlp_fc2_bias": True,
    "moe_every_n_layers": 2,
    "moe_top_k": 2,
    "num_experts": 4,
}


def as_nomic(settings):
    """Without model_type, or llama.cpp's converter would take transformers' default sizes."""
    kept = ("architectures", "vocab_size", "type_vocab_size")
    return lambda config: {name: config[name] for name in kept} | settings


def scores(model, ids):
    return model(ids).logits


def pooled_by(mode, pool):
    """The fields of a case whose folder has a pooling module."""
    return {
        "output": "pooled",
        "edit_folder": lambda folder, _: write_modules(folder, mode),
        "reference": lambda model, ids: pool(model.base_model(ids).last_hidden_state[0]),
    }


def dense_matrices():
    import torch

    generator = torch.Generator().manual_seed(0)
    return [torch.randn(shape, generator=generator) / 8 for shape in ((96, 64), (64, 96))]


def through_dense_modules(model, ids):
    first, second = dense_matrices()
    return second @ first @ model(ids).last_hidden_state[0].mean(0)


def with_nomic_experts(model):
    """transformers lacks this model: GELU networks, and in odd layers the best two of four."""
    import torch
    from torch import nn

    class Dense(nn.Module):
        def __init__(self):
            super().__init__()
            self.fc1, self.down_proj = nn.Linear(64, 96), nn.Linear(96, 64)

        def forward(self, x):
            return self.down_proj(nn.functional.gelu(self.fc1(x)))

    class Experts(nn.Module):
        def __init__(self):
            super().__init__()
            self.router = nn.ModuleDict({"layer": nn.Linear(64, 4, bias=False)})
            matrices = {name: torch.randn(4 * 96, 64) / 8 for name in ("w1", "w2")}
            self.experts = nn.ModuleDict({"mlp": nn.ParameterDict(matrices)})
            self.experts.bias = nn.Parameter(torch.zeros(64))

        def forward(self, x):
            routing = self.router.layer(x).softmax(-1)
            routing *= routing >= routing.topk(2).values[..., 1:]
            inner = nn.functional.gelu(x @ self.experts.mlp.w1.T)
            return inner * routing.repeat_interleave(96, -1) @ self.experts.mlp.w2

    model.layers[0].mlp, model.layers[1].mlp = Dense(), Experts()


def with_task_adapters(tensors):
    """As Jina's release holds them."""
    wrap = renaming(("Wqkv.weight", "Wqkv.parametrizations.weight.original"))
    adapter = "encoder.layers.0.mixer.Wqkv.parametrizations.weight.0.lora_"
    extra = {adapter + side: tensors["emb_ln.weight"].view(2, 4, 8) for side in "AB"}
    return {f"roberta.{name}": tensor for name, tensor in (wrap(tensors) | extra).items()}


def name_as_reranker(folder, model, name="Qwen3-Reranker"):
    (folder / "README.md").write_text(f"# {name}-Tiny\n")
    model.tokenizer_file = folder / "tokenizer.json"


def answers(model, ids):
    from tokenizers import Tokenizer

    vocabulary = Tokenizer.from_file(str(model.tokenizer_file)).get_vocab()
    return model(ids).logits[0, -1, [vocabulary["yes"], vocabulary["no"]]].softmax(0)


def score_and_its_rest(model, ids):
    return (scores(model, ids) * ids.new_tensor([1, -1])).sigmoid()


CASES = [
    Bert("bert", "BertModel", **pooled_by("cls_token", lambda rows: rows[0])),
    # llama.cpp's converter leaves out the layer before the head, and so gives other scores.
    Bert(
        "bert-classifier",
        "BertForSequenceClassification",
        {"num_labels": 3},
        output="pooled",
        reference=scores,
        differs=("cls.weight", "cls.bias"),
    ),
    Bert("distilbert", "DistilBertModel", {"hidden_dim": 96}),
    Bert("roberta", "RobertaModel", {"pad_token_id": 1}, tokenizer=write_bpe),
    Roberta(
        "xlm-roberta-reranker",
        "XLMRobertaForSequenceClassification",
        {"pad_token_id": 1, "num_labels": 1, "type_vocab_size": 1},
        output="pooled",
        reference=scores,
    ),
    Bert("nomic-bert", "NomicBertModel", converter=False),  # it knows only the releases' config
    Bert("nomic-bert-release", "NomicBertModel", edit_config=as_nomic(NOMIC_RELEASE)),
    Bert(
        "nomic-bert-moe",
        "NomicBertModel",
        prepare=with_nomic_experts,
        edit_config=as_nomic(NOMIC_MOE_RELEASE),
    ),
    Roberta("jina-v3", "JinaEmbeddingsV3Model", edit_tensors=with_task_adapters, converter=False),
    ModernBert(
        "modernbert",
        "ModernBertModel",
        MODERN,
    ),
    ModernBert(
        "modernbert-classifier",
        "ModernBertForSequenceClassification",
        MODERN | {"num_labels": 3, "classifier_pooling": "mean", "global_attn_every_n_layers": 2},
        output="pooled",
        reference=scores,
    ),
    Case(
        "eurobert",
        "EuroBertModel",
        {"mask_token_id": 3, "classifier_pooling": "mean"},
        output="embeddings",
        differs=(*NO_SCALING, "classifier.pooling_type"),
    ),
    Gemma(
        "embeddinggemma",
        "Gemma3TextModel",
        GEMMA3 | {"use_bidirectional_attention": True},
        output="pooled",
        edit_folder=lambda folder, _: write_modules(
            folder, "mean_tokens", [m.numpy() for m in dense_matrices()]
        ),
        reference=through_dense_modules,
        # Only llama.cpp's converter needs to be told.
        flags=("--sentence-transformers-dense-modules",),
    ),
    # llama.cpp's converter looks for the module only in 1_Dense.
    Case(
        "lfm2-dense-module",
        "Lfm2Model",
        LFM2 | {"block_multiple_of": 48},
        output="pooled",
        edit_folder=lambda folder, _: write_modules(
            folder, "mean_tokens", [dense_matrices()[0][:32].numpy()]
        ),
        reference=lambda model, ids: (
            dense_matrices()[0][:32] @ model(ids).last_hidden_state[0].mean(0)
        ),
        converter=False,
    ),
    Case(
        "qwen3-dense-module",
        "Qwen3Model",
        output="pooled",
        edit_folder=lambda folder, _: write_modules(
            folder, "lasttoken", [dense_matrices()[0].numpy()]
        ),
        reference=lambda model, ids: dense_matrices()[0] @ model(ids).last_hidden_state[0, -1],
        converter=False,
        b9222=False,
    ),
    Case("qwen3-embedding", "Qwen3Model", **pooled_by("lasttoken", lambda rows: rows[-1])),
    Reranker(
        "qwen3-reranker",
        "Qwen3ForCausalLM",
        {"tie_word_embeddings": True},
        edit_folder=name_as_reranker,
        reference=answers,
    ),
    # We keep a head of its own, so that the file can still write text.
    Reranker(
        "qwen3-reranker-untied",
        "Qwen3ForCausalLM",
        edit_folder=name_as_reranker,
        reference=answers,
        differs=("output.weight",),
    ),
    Reranker(
        "qwen3-vl-reranker",
        "Qwen3VLForConditionalGeneration",
        VL_RERANKER,
        edit_folder=functools.partial(name_as_reranker, name="Qwen3-VL-Reranker"),
        reference=answers,
        differs=("output.weight",),
    ),
    Reranker(
        "qwen3-classifier",
        "Qwen3ForSequenceClassification",
        {"num_labels": 1},
        reference=score_and_its_rest,
        converter=False,
    ),
    # llama.cpp's converter leaves out the factor before a tied head.
    T5(
        "t5",
        "T5ForConditionalGeneration",
        T5_SIZES | {"num_decoder_layers": 1},
        differs=("dec.output_norm.weight",),
    ),
    T5("mt5", "MT5ForConditionalGeneration", GATED | {"num_decoder_layers": 2}, tolerance=GELU),
    # transformers 5 saves this as tied, with the factor turned off.
    T5(
        "t5-1.1",
        "T5ForConditionalGeneration",
        GATED | {"tie_word_embeddings": False},
        tolerance=GELU,
        converter=False,
    ),
    T5(
        "umt5",
        "UMT5ForConditionalGeneration",
        GATED | {"num_decoder_layers": 2},
        tolerance=GELU,
        converter=False,
    ),
    T5("t5-encoder", "T5EncoderModel", T5_SIZES, output="embeddings"),
    T5(
        "umt5-encoder",
        "UMT5EncoderModel",
        GATED,
        tolerance=GELU,
        output="embeddings",
        converter=False,
    ),
]
