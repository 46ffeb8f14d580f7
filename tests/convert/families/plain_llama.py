"""A tiny Llama checkpoint made without torch, for tests that convert many variants of one."""

import json

import numpy as np
from safetensors.numpy import save_file

from tests.support import tiny_models
from tests.support.tiny_tokenizers import write_bpe

CONFIG = {
    "architectures": ["LlamaForCausalLM"],
    "vocab_size": 288,
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 128,
    "rms_norm_eps": 1e-6,
    "rope_theta": 1e4,
}
LAYER_SHAPES = {
    "input_layernorm": (32,),
    "post_attention_layernorm": (32,),
    "self_attn.q_proj": (32, 32),
    "self_attn.k_proj": (16, 32),
    "self_attn.v_proj": (16, 32),
    "self_attn.o_proj": (32, 32),
    "mlp.gate_proj": (64, 32),
    "mlp.up_proj": (64, 32),
    "mlp.down_proj": (32, 64),
}


def weights(layers=2):
    shapes = {"model.embed_tokens": (288, 32), "model.norm": (32,), "lm_head": (288, 32)}
    for layer in range(layers):
        shapes |= {f"model.layers.{layer}.{name}": shape for name, shape in LAYER_SHAPES.items()}
    random = np.random.default_rng(0)
    return {
        f"{name}.weight": random.standard_normal(shape, np.float32)
        for name, shape in shapes.items()
    }


def without(mapping, *names):
    return {name: value for name, value in mapping.items() if name not in names}


def write(folder, config=CONFIG, tensors=None):
    write_bpe(folder, CONFIG["vocab_size"])
    (folder / "config.json").write_text(json.dumps(config))
    save_file(weights() if tensors is None else tensors, folder / "model.safetensors")
    return folder


def converted(tmp_path, config=CONFIG, tensors=None, flags=()):
    """The bytes of the GGUF file."""
    tiny_models.convert(write(tmp_path / "model", config, tensors), tmp_path / "out.gguf", *flags)
    return (tmp_path / "out.gguf").read_bytes()


def refusal(tmp_path, config=CONFIG, tensors=None, flags=(), expect=1):
    """The message, once it is sure that nothing was written."""
    folder = write(tmp_path / "model", config, tensors)
    message = tiny_models.convert(folder, tmp_path / "out.gguf", *flags, expect=expect).stderr
    assert list(tmp_path.iterdir()) == [folder]
    return message
