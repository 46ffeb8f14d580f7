"""Draft models. None runs without its target, so the runtime only loads them."""

from tests.convert.families.cases.decoders import LLAMA3_ROPE
from tests.support.tiny_models import (
    VOCABULARY,
    Case,
    adding,
    as_class,
    chained,
    dropping,
    renaming,
)

TARGET = {
    "architectures": ["Qwen3ForCausalLM"],
    "hidden_size": 64,
    "num_hidden_layers": 8,
    "vocab_size": VOCABULARY,
}
VISION_TARGET = TARGET | {"rope_scaling": {"rope_type": "default", "mrope_section": [4, 2, 2]}}
READ = {"target_layer_ids": [1, 4], "mask_token_id": 3}
SECOND = READ | {
    "conv_kernel_size": 2,
    "conv_group_size": 16,
    "selector_rank": 8,
    "selector_top_k": 4,
    "use_swa": True,
    "swa_window_size": 16,
}
FEWER = {"draft_vocab_size": 128}
MIXED = {"sliding_window": 16, "layer_types": ["sliding_attention", "full_attention"]}
GEMMA = {
    "attention_k_eq_v": True,
    "layer_types": ["full_attention"] * 2,
    "hidden_activation": "gelu_pytorch_tanh",
    "global_head_dim": 16,
    "num_global_key_value_heads": 2,
}
WIDE = {
    f"self_attn.{kind}_proj.weight": (rows, 128)
    for kind, rows in zip("qkv", (64, 32, 32), strict=True)
}
CONVOLUTIONS = {
    f"{place}_conv.{name}": shape
    for place in ("attention", "mlp")
    for name, shape in (("base_kernel", (2, 2, 64)), ("kernel_projection.weight", (16, 64)))
}
SELECTOR = {
    "predecessor_codebook": (VOCABULARY, 8),
    "successor_codebook": (VOCABULARY, 8),
    "hidden_projection.weight": (8, 64),
}


def at_top(shapes):
    return adding(shapes, [0], "")


def with_fewer_tokens(tensors):
    import torch

    chosen = {"d2t": torch.arange(128), "t2d": torch.arange(VOCABULARY) % 2 == 0}
    return at_top({"lm_head.weight": (128, 64)})(tensors | chosen)


def with_markov_head(predicted=VOCABULARY):
    return at_top(
        {
            "markov_head.markov_w1.weight": (VOCABULARY, 8),
            "markov_head.markov_w2.weight": (predicted, 8),
            "confidence_head.proj.weight": (1, 72),
            "confidence_head.proj.bias": (1,),
        }
    )


as_dflash = chained(
    renaming(("model.", "")),
    dropping("embed_tokens", "lm_head"),
    at_top({"fc.weight": (64, 128), "hidden_norm.weight": (64,)}),
)
as_dspark = chained(as_dflash, with_markov_head())
as_eagle3 = chained(
    adding(WIDE | {"hidden_norm.weight": (64,)}, [0]),
    renaming(("model.", "")),
    at_top({"fc.weight": (64, 192)}),
    with_fewer_tokens,
)


def draft(name, edit_config, edit_tensors, model="Qwen3", config=None, target=TARGET):
    edits = {"edit_config": edit_config, "edit_tensors": edit_tensors}
    return Case(
        f"draft-{name}",
        f"{model}ForCausalLM",
        config or {},
        output=None,
        target=target,
        **edits,
    )


def flat(name, edit_tensors, settings, removed=(), **fields):
    return draft(name, as_class(name, *removed, **settings), edit_tensors, **fields)


def nested(name, edit_tensors, settings, **fields):
    """The form of the library `speculators`."""

    def edit(config):
        inner = {key: value for key, value in config.items() if key != "architectures"}
        return {"architectures": [name], "transformer_layer_config": inner} | settings

    return draft(name, edit, edit_tensors, **fields)


EAGLE = {"model": "Llama", "config": {"num_hidden_layers": 1, "rope_parameters": LLAMA3_ROPE}}

CASES = [
    *(
        flat(name, chained(as_eagle3, renaming(("layers.0", "midlayer"))), FEWER, **EAGLE)
        for name in ("LlamaForCausalLM", "LlamaForCausalLMEagle3", "Eagle3LlamaForCausalLM")
    ),
    *(
        nested(name, as_eagle3, FEWER | {"norm_before_residual": True}, **EAGLE)
        for name in ("Eagle3Speculator", "Eagle3DraftModel")
    ),
    flat("DFlashDraftModel", as_dflash, {"dflash_config": READ}, target=VISION_TARGET),
    flat(
        "DFlash2DraftModel",
        chained(
            as_dflash,
            adding(CONVOLUTIONS, prefix="layers.#."),
            adding(SELECTOR, [0], "candidate_selector."),
        ),
        {"dflash_config": SECOND},
    ),
    flat(
        "MuseGlimmerAssistantModel",
        chained(
            as_dflash, renaming(("fc.", "encoder.fc."), ("hidden_norm", "encoder.output_norm_enc"))
        ),
        READ | MIXED | {"block_size": 8},
    ),
    *(
        flat(name, as_dspark, READ)
        for name in ("Qwen3DSparkModel", "DSparkDraftModel", "LingDSparkModel")
    ),
    flat("Lfm2DSparkDraftModel", as_dspark, READ | {"rope_is_neox_style": False}),
    nested(
        "DSparkSpeculator",
        chained(as_dflash, with_markov_head(128), with_fewer_tokens),
        FEWER | {"aux_hidden_state_layer_ids": [2, 5], "mask_token_id": 3},
    ),
    flat(
        "DSparkMiniMaxDraftModel",
        chained(
            as_dspark,
            renaming(
                ("layers.0.", "layers.0.decoder_layer."), ("layers.1.", "layers.1.decoder_layer.")
            ),
            lambda tensors: {
                f"language_model.model.dspark.{'final_' * (n == 'norm.weight')}{n}": t
                for n, t in tensors.items()
            },
        ),
        READ | MIXED | {"hidden_act": "swigluoai", "dspark_ffn_hidden_size": 96},
    ),
    flat(
        "Gemma4DSparkModel",
        chained(
            as_dspark,
            dropping("v_proj"),
            at_top({"lm_head.weight": (VOCABULARY, 64)}),
            adding(
                {
                    "pre_feedforward_layernorm.weight": (64,),
                    "post_feedforward_layernorm.weight": (64,),
                    "layer_scalar": (1,),
                },
                prefix="layers.#.",
            ),
        ),
        READ | GEMMA,
        ("rope_parameters", "hidden_act"),
    ),
]
