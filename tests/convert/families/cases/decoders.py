"""Llama, Mistral, Qwen and GPT-2."""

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
]
