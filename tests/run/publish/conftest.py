import json

import numpy as np
import pytest
from safetensors.numpy import save_file

from tests.support.tiny_tokenizers import write_bpe

VOCABULARY = 384
CHATML = (
    "{% if messages[0].role != 'system' %}<|im_start|>system\nBe brief.<|im_end|>\n{% endif %}"
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def write_llama(folder, width=64):
    """A checkpoint of one layer, with a card and a chat template."""
    folder.mkdir()
    random = np.random.default_rng(0)
    matrices = [f"self_attn.{letter}_proj" for letter in "qkvo"]
    matrices += [f"mlp.{word}_proj" for word in ("gate", "up", "down")]
    shapes = {f"model.layers.0.{name}": (width, width) for name in matrices}
    shapes |= dict.fromkeys(["model.embed_tokens", "lm_head"], (VOCABULARY, width))
    tensors = {name: random.normal(0, 0.1, shape) for name, shape in shapes.items()}
    for norm in ("norm", "layers.0.input_layernorm", "layers.0.post_attention_layernorm"):
        tensors[f"model.{norm}"] = np.ones(width)
    weights = {f"{name}.weight": values.astype(np.float16) for name, values in tensors.items()}
    save_file(weights, folder / "model.safetensors")
    config = {
        "architectures": ["LlamaForCausalLM"],
        "model_type": "llama",
        "vocab_size": VOCABULARY,
        "hidden_size": width,
        "intermediate_size": width,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "max_position_embeddings": 512,
        "rms_norm_eps": 1e-5,
    }
    (folder / "config.json").write_text(json.dumps(config))
    write_bpe(folder, VOCABULARY, ("<|endoftext|>", "<|im_start|>", "<|im_end|>"))
    (folder / "chat_template.jinja").write_text(CHATML)
    (folder / "README.md").write_text("---\nlicense: mit\nlanguage: [en, 'no']\n---\n")
    return folder


@pytest.fixture
def model(tmp_path):
    return write_llama(tmp_path / "tiny")
