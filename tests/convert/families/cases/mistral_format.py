"""--mistral-format. llama.cpp's converter needs one more package for it, so transformers judges."""

import functools
import json

from tests.convert.families.cases.decoders import TEMPERED_YARN
from tests.convert.families.cases.deepseek import MISTRAL4
from tests.support.tiny_models import Case, renaming

NAMES = (
    ("model.", ""),
    ("embed_tokens", "tok_embeddings"),
    ("lm_head", "output"),
    ("input_layernorm", "attention_norm"),
    ("post_attention_layernorm", "ffn_norm"),
    ("self_attn", "attention"),
    ("kv_a_proj_with_mqa", "wkv_a_with_mqa"),
    ("_a_layernorm", "_a_norm"),
    *((f"{part}_proj", f"w{part}") for part in ("q_a", "q_b", "kv_b", "q", "k", "v", "o")),
    *((f"{part}_proj", name) for part, name in (("gate", "w1"), ("down", "w2"), ("up", "w3"))),
    ("block_sparse_moe", "feed_forward"),
    ("mlp.experts", "experts"),
    ("mlp.shared_experts", "shared_experts"),
    ("mlp.gate", "gate"),
    ("mlp", "feed_forward"),
)
SETTINGS = {
    "dim": "hidden_size",
    "hidden_dim": "intermediate_size",
    "n_layers": "num_hidden_layers",
    "n_heads": "num_attention_heads",
    "n_kv_heads": "num_key_value_heads",
    "norm_eps": "rms_norm_eps",
}
SHARED = ("vocab_size", "head_dim", "max_position_embeddings")
LATENT = ("q_lora_rank", "kv_lora_rank", "qk_nope_head_dim", "qk_rope_head_dim", "v_head_dim")
TEMPERED = {
    "yarn": {
        "factor": 16,
        "original_max_position_embeddings": 16,
        "apply_scale": False,
        "beta": 32,
        "alpha": 1,
    },
    "llama_4_scaling": {"beta": 0.3, "original_max_position_embeddings": 16},
}
EXPERTS = {"num_experts": 4, "num_experts_per_tok": 2}
ROUTING = {
    "expert_hidden_dim": 32,
    "first_k_dense_replace": 1,
    "num_shared_experts": 1,
    "routed_scale": 1.0,
}


def own_tensors(tensors):
    """Queries and keys in pairs, and the experts apart."""
    own = {}
    for name, tensor in tensors.items():
        stem, _, last = name.rpartition(".")
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            own[name] = tensor.view(-1, 2, 8, 64).transpose(1, 2).reshape(-1, 64)
        elif last in ("gate_up_proj", "down_proj"):
            parts = last.split("_")[:-1]
            for expert, matrices in enumerate(tensor):
                for part, matrix in zip(parts, matrices.chunk(len(parts)), strict=True):
                    own[f"{stem}.{expert}.{part}_proj.weight"] = matrix
        else:
            own[name] = tensor
    return renaming(*NAMES)(own)


def rewrite(folder, _model, extra):
    config = json.loads((folder / "config.json").read_text())
    params = {own: config[usual] for own, usual in SETTINGS.items()}
    params |= {name: config[name] for name in SHARED + LATENT if name in config}
    params |= {"rope_theta": config["rope_parameters"]["rope_theta"], **extra}
    (folder / "params.json").write_text(json.dumps(params))
    (folder / "config.json").unlink()
    (folder / "model.safetensors").rename(folder / "consolidated.safetensors")


def own_format(name, model_class, config, **extra):
    edit = functools.partial(rewrite, extra=extra)
    return Case(
        name,
        model_class,
        config,
        edit_tensors=own_tensors,
        edit_folder=edit,
        flags=("--mistral-format",),
        converter=False,
    )


CASES = [
    own_format("own-mistral", "MistralForCausalLM", {}),
    own_format(
        "own-ministral3", "Ministral3ForCausalLM", {"rope_parameters": TEMPERED_YARN}, **TEMPERED
    ),
    own_format("own-mixtral", "MixtralForCausalLM", {}, moe=EXPERTS),
    own_format("own-mistral4", "Mistral4ForCausalLM", MISTRAL4, moe=EXPERTS | ROUTING, **TEMPERED),
]
