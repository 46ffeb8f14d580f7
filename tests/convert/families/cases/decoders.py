"""Llama, Mistral, Qwen, GPT-2, Phi-3 and LFM2."""

from tests.support.tiny_models import GELU, Case, with_settings
from tests.support.tiny_tokenizers import write_sentencepiece

LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 5e5,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
YARN = {
    "rope_type": "yarn",
    "rope_theta": 1e4,
    "factor": 4.0,
    "original_max_position_embeddings": 64,
}
LINEAR = {"rope_type": "linear", "rope_theta": 2e4, "factor": 2.0}
TEMPERED_YARN = YARN | {
    "factor": 16.0,
    "original_max_position_embeddings": 16,
    "mscale": 1.0,
    "mscale_all_dim": 1.0,
    "llama_4_scaling_beta": 0.3,
}
LONGROPE = {
    "original_max_position_embeddings": 32,
    "rope_parameters": {
        "rope_type": "longrope",
        "rope_theta": 1e4,
        "partial_rotary_factor": 0.75,
        "short_factor": [1.0] * 6,
        "long_factor": [1.0, 1.5, 2.0, 3.0, 5.0, 8.0],
    },
}
LFM2 = {"num_hidden_layers": 3, "layer_types": ["conv", "full_attention", "conv"]}

CASES = [
    Case("llama2", "LlamaForCausalLM", {"rope_parameters": LINEAR}, tokenizer=write_sentencepiece),
    Case(
        "llama3", "LlamaForCausalLM", {"rope_parameters": LLAMA3_ROPE, "tie_word_embeddings": True}
    ),
    Case("llama-biases", "LlamaForCausalLM", {"attention_bias": True, "mlp_bias": True}),
    Case("mistral", "MistralForCausalLM", {"head_dim": 32}),
    Case("qwen2", "Qwen2ForCausalLM", {"rope_parameters": YARN}),
    Case(
        "qwen3",
        "Qwen3ForCausalLM",
        {"head_dim": 32, "rope_parameters": YARN | {"attention_factor": 1.3}},
    ),
    # llama.cpp's converter needs n_ctx, which transformers no longer writes.
    Case("gpt2", "GPT2LMHeadModel", tolerance=GELU, edit_config=with_settings(n_ctx=256)),
    Case("ministral3", "Ministral3ForCausalLM", {"rope_parameters": TEMPERED_YARN}),
    Case("phi3", "Phi3ForCausalLM", {"original_max_position_embeddings": 256}),
    Case("phi3-longrope", "Phi3ForCausalLM", LONGROPE),
    Case("lfm2", "Lfm2ForCausalLM", LFM2 | {"block_multiple_of": 48}),
]
