"""Families that only the newer transformers has."""

import functools

from tests.convert.families.cases.deepseek import INDEXER, LATENT
from tests.convert.families.cases.gemma import GEMMA4, Gemma, soften_attention
from tests.convert.families.cases.windows import ALTERNATING
from tests.support.tiny_models import VOCABULARY, Case, as_class, with_settings

Newer = functools.partial(Case, is_newer=True)
SHARED = {"shared_expert_intermediate_size": 64}
BEAM = ALTERNATING | {
    "mlp_layer_types": ["dense", "sparse"],
    "num_experts": 8,
    "n_group": 4,
    "topk_group": 2,
    "final_logit_softcapping": 3.0,
}
SPARK_AUDIO = {"out_hidden_size": 64, "hidden_sizes": [32] * 4, "depths": [1] * 4}
SPARK = {
    "text_config": ALTERNATING | {"moe_hidden_size": 32},
    "audio_config": SPARK_AUDIO,
    "out_hidden_size": 32,
    "projector_hidden_size": 32,
}
EMBEDDING = {name: value for name, value in GEMMA4.items() if "vocab" not in name} | {
    "hidden_size_per_layer_input": 32,
    "embedding_dim": 48,
}
DOTS_LOCAL = {
    "swa_num_attention_heads": 2,
    "swa_num_key_value_heads": 2,
    "swa_q_lora_rank": 48,
    "swa_kv_lora_rank": 40,
    "swa_qk_nope_head_dim": 24,
    "swa_qk_rope_head_dim": 8,
    "swa_v_head_dim": 16,
    "swa_head_dim": 32,
    "swa_rope_theta": 2e3,
    "rope_theta": 1e4,
    "sliding_window_size": 8,
    "scoring_func": "sigmoid",
    "apply_mla_qkv_lora_rescale": True,
    "first_k_dense_replace": 1,
    "layer_types": ["full_attention", "sliding_attention"],
}
DOTS = LATENT | INDEXER | DOTS_LOCAL | {"shared_experts_intermediate_size": 32}
# The converter leaves them in an order in which the runtime turns the wrong pairs.
INDEXER_ROWS = ("*.indexer.attn_*", "*.indexer.k_norm.*")

INKLING = {
    "num_hidden_layers": 4,
    "vocab_size": 400,
    "unpadded_vocab_size": VOCABULARY,
    "n_layers_per_attn_res_block": 1,
    "layer_types": ["hybrid_sliding", "hybrid"] * 2,
    "sliding_window_size": 8,
    "rel_extent": 16,
    "swa_head_dim": 32,
    "swa_num_attention_heads": 2,
    "swa_num_key_value_heads": 1,
}
LOOP = {
    "loop_config": {
        "core_start": 1,
        "core_end": 3,
        "num_passes": 2,
        "gate_rank": 8,
        "is_varloop": False,
    }
}


def unpadded_logits(model, ids):
    return model(input_ids=ids).logits[..., :VOCABULARY]


def inkling(name, settings):
    """The class for text, and the same saved as the releases are."""
    text = with_settings("architectures", **settings)

    def wrap(config):
        return {"architectures": [f"{name}ForConditionalGeneration"], "text_config": text(config)}

    fields = {
        "model_class": f"{name}ForCausalLM",
        "config": INKLING | settings,
        "reference": unpadded_logits,
    }
    return [
        Newer(f"{name}-text", converter=False, **fields),
        Newer(name, edit_config=wrap, **fields),
    ]


def dots(model_class):
    """transformers saves a config of another form than the releases'."""
    released = as_class(
        model_class, "per_layer_config", "rope_parameters", "sliding_window", **DOTS_LOCAL
    )
    return Newer(
        model_class, "Dots3NoteForCausalLM", DOTS, edit_config=released, differs=INDEXER_ROWS
    )


CASES = [
    *inkling("Inkling2", {}),
    *inkling("Inkling2Loop", LOOP),
    Newer("beam", "BeamForCausalLM", BEAM),
    Newer(
        "flint",
        "FlintForCausalLM",
        ALTERNATING | SHARED | {"mlp_only_layers": [0]},
        edit_config=with_settings(
            no_rope_layer_indices=[1], router_score_func="sigmoid", router_expert_bias=False
        ),
    ),
    Newer("kolibri1", "Kolibri1ForCausalLM", ALTERNATING | SHARED),
    Newer("muse-spark", "MuseSparkForConditionalGeneration", SPARK),
    Gemma(
        "embeddinggemma2",
        "EmbeddingGemma2Model",
        {"text_config": EMBEDDING},
        output="embeddings",
        prepare=soften_attention,
        is_newer=True,
    ),
    dots("Dots3NoteForCausalLM"),
    dots("Dots3NoteForConditionalGeneration"),
    dots("Dots3NoteTextForCausalLM"),
]
