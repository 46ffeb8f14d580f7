"""State space models, and hybrids of them or of delta nets with attention."""

from tests.support.tiny_models import Case, with_settings

DELTA_NET = {
    "num_hidden_layers": 3,
    "layer_types": ["linear_attention", "full_attention", "linear_attention"],
    "head_dim": 32,
    "linear_key_head_dim": 16,
    "linear_value_head_dim": 16,
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 6,
}
SECTIONS = {"rope_parameters": {"rope_theta": 1e4, "mrope_section": [2, 1, 1]}}
SHARED = {"shared_expert_intermediate_size": 48}
TOWER = {"depth": 1, "hidden_size": 32, "intermediate_size": 32, "num_position_embeddings": 16}
MIXER = {"mamba_n_heads": 8, "mamba_d_state": 16, "mamba_chunk_size": 16}
GRANITE = MIXER | {
    "layer_types": ["mamba", "attention"],
    "shared_intermediate_size": 48,
    "embedding_multiplier": 3.0,
    "attention_multiplier": 0.2,
    "residual_multiplier": 0.7,
    "logits_scaling": 2.0,
}
DENSE = {"num_local_experts": 0, "num_experts_per_tok": 0, "position_embedding_type": "rope"}
NEMOTRON = {"mamba_num_heads": 4, "mamba_head_dim": 16, "n_groups": 2, "ssm_state_size": 16}
NEMOTRON |= {"chunk_size": 16, "time_step_min": 1e-9}
NEMOTRON_EXPERTS = NEMOTRON | {
    "layers_block_type": ["mamba", "attention", "moe"],
    "moe_latent_size": 48,
    "moe_shared_expert_intermediate_size": 96,
    "routed_scaling_factor": 2.5,
    "num_nextn_predict_layers": 1,
}
FALCON = MIXER | {
    "mamba_d_ssm": 96,
    "mamba_n_groups": 2,
    "embedding_multiplier": 3.0,
    "lm_head_multiplier": 0.3,
    "key_multiplier": 0.6,
    "attention_in_multiplier": 1.3,
    "attention_out_multiplier": 0.7,
    "ssm_in_multiplier": 1.2,
    "ssm_out_multiplier": 0.8,
    "mlp_multipliers": [0.9, 1.4],
    "ssm_multipliers": [0.5, 0.7, 1.1, 1.3, 1.5],
}


def with_qwen_prediction(tensors):
    """Adds a copy of the attention layer, named as Qwen's releases name their prediction layer."""
    norm = next(t for name, t in tensors.items() if name.endswith("model.norm.weight"))
    embedding = next(t for name, t in tensors.items() if "embed_tokens" in name)
    return (
        tensors
        | {
            "mtp.layers.0." + n.split(".layers.1.")[1]: t
            for n, t in tensors.items()
            if ".layers.1." in n
        }
        | {
            "mtp.fc.weight": embedding[: 2 * len(norm)].T,
            "mtp.pre_fc_norm_embedding.weight": 2 * norm,
            "mtp.pre_fc_norm_hidden.weight": 3 * norm,
            "mtp.norm.weight": 4 * norm,
        }
    )


def with_nemotron_prediction(tensors):
    """Adds copies of the attention layer and the expert layer, which predict as a pair."""
    norm = tensors["backbone.norm_f.weight"]
    embedding = next(tensor for name, tensor in tensors.items() if ".embedding" in name)
    copies = {
        name.replace(f"backbone.layers.{layer}.", f"mtp.layers.{layer - 1}."): 0.5 * tensor
        for name, tensor in tensors.items()
        for layer in (1, 2)
        if name.startswith(f"backbone.layers.{layer}.")
    }
    return (
        tensors
        | copies
        | {
            "mtp.layers.0.eh_proj.weight": embedding[: 2 * len(norm)].T,
            "mtp.layers.0.enorm.weight": 2 * norm,
            "mtp.layers.0.hnorm.weight": 3 * norm,
            "mtp.layers.1.final_layernorm.weight": 4 * norm,
        }
    )


def with_grouped_norms(model):
    """Only transformers' fused kernels normalize by groups, so its plain code is made to."""
    from transformers.models.zamba2.modeling_zamba2 import Zamba2RMSNormGated

    for layer in model.backbone.layers:
        weight = layer.mixer.norm.weight
        size = len(weight) // model.config.n_groups
        layer.mixer.norm = Zamba2RMSNormGated(len(weight), size, model.config.layer_norm_epsilon)
        layer.mixer.norm.weight = weight


def as_pattern(pattern):
    """Nemotron's releases list their layers as a string."""
    changed = {"hybrid_override_pattern": pattern, "num_hidden_layers": len(pattern)}
    return with_settings("layers_block_type", **changed)


CASES = [
    Case(
        "qwen3-next",
        "Qwen3NextForCausalLM",
        DELTA_NET | SHARED,
        edit_tensors=with_qwen_prediction,
        flags=("--no-mtp",),
        # The converter assumes an interval of 4 unless the config states one.
        differs=("full_attention_interval",),
    ),
    Case(
        "qwen3-next-default",
        "Qwen3NextForCausalLM",
        DELTA_NET | SHARED,
        edit_tensors=with_qwen_prediction,
        differs=("full_attention_interval",),
        b9222=False,  # it loads this family only with --no-mtp
    ),
    Case(
        "qwen3.5",
        "Qwen3_5ForConditionalGeneration",
        {"text_config": DELTA_NET | SECTIONS, "vision_config": TOWER | {"out_hidden_size": 64}},
        edit_tensors=with_qwen_prediction,
        # The converter fuses matrices in a way that only the newest runtimes load.
        differs=(
            "full_attention_interval",
            "*.attn_qkv*",
            "*.attn_gate.*",
            "*_alpha.*",
            "*_beta.*",
        ),
    ),
    Case(
        "qwen3.5-moe",
        "Qwen3_5MoeForCausalLM",
        DELTA_NET | SECTIONS | SHARED,
        edit_tensors=with_qwen_prediction,
        edit_config=with_settings("layer_types", full_attention_interval=2),
        original_format=False,
        differs=("full_attention_interval", "attention.recurrent_layers"),
    ),
    Case("mamba", "MambaForCausalLM"),
    Case("mamba-without-bias", "MambaForCausalLM", {"use_conv_bias": False}, converter=False),
    Case("falcon-mamba", "FalconMambaForCausalLM", {"mixer_rms_eps": 1e-5}),
    Case(
        "mamba2",
        "Mamba2ForCausalLM",
        {"num_heads": 8, "n_groups": 2, "state_size": 16, "chunk_size": 16},
        prepare=with_grouped_norms,
        # With the converter's 0, the pinned runtime cannot load the file.
        differs=("attention.head_count",),
    ),
    Case(
        "granite-hybrid",
        "GraniteMoeHybridForCausalLM",
        GRANITE | {"mamba_n_heads": 2},
        edit_config=with_settings(layer_types=["mamba", "attention"]),
    ),
    Case("granite-hybrid-dense", "GraniteMoeHybridForCausalLM", GRANITE | DENSE, converter=False),
    Case(
        "granite-4",
        "GraniteMoeHybridForCausalLM",
        GRANITE | DENSE | {"layer_types": ["attention"] * 2},
        converter=False,
    ),
    # The converter rotates whole heads, and transformers half of each.
    Case(
        "bamba",
        "BambaForCausalLM",
        MIXER | {"attn_layer_indices": [1], "mamba_n_heads": 2},
        differs=("rope.dimension_count", "*.attn_[qk].weight"),
    ),
    Case(
        "nemotron-h",
        "NemotronHForCausalLM",
        NEMOTRON | {"layers_block_type": ["mamba", "attention", "mlp"]},
        edit_config=as_pattern("M*-"),
        # Under transformers 5, the converter takes every Nemotron-H for a mixture of experts.
        converter=False,
    ),
    # The converter writes keys for rope, which this family does not use.
    Case(
        "nemotron-h-moe",
        "NemotronHForCausalLM",
        NEMOTRON_EXPERTS,
        edit_tensors=with_nemotron_prediction,
        flags=("--no-mtp",),
        differs=("rope.*",),
    ),
    Case(
        "nemotron-h-moe-default",
        "NemotronHForCausalLM",
        NEMOTRON_EXPERTS,
        edit_tensors=with_nemotron_prediction,
        differs=("rope.*",),
        b9222=False,  # it loads this family only with --no-mtp
    ),
    Case(
        "nemotron-h-draft",
        "NemotronHForCausalLM",
        NEMOTRON_EXPERTS,
        edit_tensors=with_nemotron_prediction,
        flags=("--mtp",),
        output=None,
        differs=("rope.*",),
    ),
    Case(
        "qwen3-next-draft",
        "Qwen3NextForCausalLM",
        DELTA_NET | SHARED,
        edit_tensors=with_qwen_prediction,
        flags=("--mtp",),
        output=None,
        differs=("full_attention_interval",),
    ),
    Case("jamba", "JambaForCausalLM", {"attn_layer_period": 2, "attn_layer_offset": 1}),
    Case(
        "falcon-h1",
        "FalconH1ForCausalLM",
        FALCON | {"mamba_rms_norm": True, "mamba_norm_before_gate": False},
        edit_config=with_settings(head_dim=16),
        # The converter rounds after each of two multipliers.
        differs=("*.attn_k.weight", "*.ssm_in.weight"),
    ),
    Case(
        "falcon-h1-tied",
        "FalconH1ForCausalLM",
        FALCON | {"tie_word_embeddings": True},
        converter=False,
    ),
]
