"""Settings that llama.cpp does not follow: the file is right, or the user has accepted it."""

import pytest
from gguf import GGUFReader

from tests.convert.families.cases.decoders import YARN
from tests.convert.families.cases.deepseek import LATENT
from tests.convert.families.cases.experts import LLAMA4
from tests.support import tiny_models
from tests.support.llama_conversion import model_keys
from tests.support.tiny_models import EXACT, TOKENS, Case

WINDOW = {"sliding_window": 16}
GREEDY_GROUPS = {
    "n_routed_experts": 16,
    "n_group": 4,
    "topk_group": 2,
    "routed_scaling_factor": 4.0,
    "topk_method": "group_limited_greedy",
}
QWEN_WINDOW = WINDOW | {"use_sliding_window": True, "max_window_layers": 1}


def error_of(model, path, tokens=TOKENS):
    expected = tiny_models.transformers_output(model, tokens)
    return tiny_models.relative_error(tiny_models.llama_output(path, tokens), expected)


def context_of(path):
    return model_keys(GGUFReader(path))["context_length"][1]


@pytest.mark.parametrize(
    ("model_class", "config", "context"),
    [
        ("MistralForCausalLM", WINDOW, 16),
        ("Phi3ForCausalLM", WINDOW | {"original_max_position_embeddings": 256}, 16),
        ("Qwen3ForCausalLM", QWEN_WINDOW, 16),
        ("SmolLM3ForCausalLM", WINDOW | {"use_sliding_window": True, "num_hidden_layers": 4}, 16),
        ("Llama4ForCausalLM", LLAMA4 | {"attention_chunk_size": 16}, 16),
        ("Llama4ForCausalLM", LLAMA4 | {"floor_scale": 16}, 15),
    ],
)
def test_the_context_ends_where_the_runtime_starts_to_differ(
    tmp_path, model_class, config, context
):
    model = tiny_models.save_model(Case("", model_class, config), tmp_path / "model")
    path = tmp_path / "out.gguf"
    assert "--accept-differences keeps 256" in tiny_models.convert(tmp_path / "model", path).stderr
    assert context_of(path) == context
    assert error_of(model, path, TOKENS[:context]) < EXACT
    assert error_of(model, path, TOKENS[: context + 1]) > 100 * EXACT
    accepted = tiny_models.convert(tmp_path / "model", path, "--accept-differences")
    assert "results differ" in accepted.stderr and context_of(path) == 256


@pytest.mark.parametrize(
    ("model_class", "config"),
    [
        ("LlamaForCausalLM", WINDOW),
        ("Qwen3ForCausalLM", QWEN_WINDOW | {"max_window_layers": 2}),
        ("Qwen3ForCausalLM", {"rope_parameters": YARN | {"beta_fast": 24.0, "beta_slow": 0.9}}),
        ("Qwen3ForCausalLM", {"rope_parameters": YARN | {"rope_type": "dynamic"}}),
    ],
)
def test_a_setting_without_effect_is_passed_in_silence(tmp_path, model_class, config):
    model = tiny_models.save_model(Case("", model_class, config), tmp_path / "model")
    messages = tiny_models.convert(tmp_path / "model", tmp_path / "out.gguf").stderr
    assert "llama.cpp" not in messages and context_of(tmp_path / "out.gguf") == 256
    assert error_of(model, tmp_path / "out.gguf") < EXACT


@pytest.mark.parametrize(
    ("model_class", "config", "reason"),
    [
        ("Qwen3ForCausalLM", {"rope_parameters": YARN | {"beta_fast": 1.0}}, "--yarn-beta-fast 1"),
        ("Qwen3ForCausalLM", {"rope_parameters": YARN | {"beta_slow": 8.0}}, "--yarn-beta-slow 8"),
        ("DeepseekV2ForCausalLM", LATENT | GREEDY_GROUPS, "two best"),
    ],
)
def test_a_difference_above_the_noise_of_q8_0_must_be_accepted(
    tmp_path, model_class, config, reason
):
    folder, exact, rounded = tmp_path / "model", tmp_path / "f32.gguf", tmp_path / "q8.gguf"
    model = tiny_models.save_model(Case("", model_class, config), folder)
    message = tiny_models.convert(folder, exact, expect=1).stderr
    assert reason in message and "--accept-differences" in message and not exact.exists()
    assert reason in tiny_models.convert(folder, exact, "--accept-differences").stderr
    tiny_models.convert(folder, rounded, "--accept-differences", outtype="q8_0")
    noise = tiny_models.relative_error(*map(tiny_models.llama_output, (rounded, exact)))
    assert error_of(model, exact) > noise
