"""Published checkpoints, against transformers and llama.cpp's converter."""

import pytest

from tests.support import llama_conversion, real_models, tiny_models

TEXT = "The capital of France is Paris. def square(x):\n    return x * x  # 12,345 caf\u00e9s"


def without_masks(source, folder):
    """llama.cpp's converter fails on the attention masks that GPT-2 was published with."""
    from safetensors.numpy import load_file, save_file

    folder.mkdir()
    (folder / "config.json").symlink_to(source / "config.json")
    tensors = load_file(source / "model.safetensors")
    kept = {name: tensor for name, tensor in tensors.items() if not name.endswith(".attn.bias")}
    save_file(kept, folder / "model.safetensors")
    return folder


@pytest.mark.parametrize(
    ("repo", "tolerance"),
    [(real_models.SMOLLM, tiny_models.EXACT), (real_models.GPT2, tiny_models.GELU)],
)
def test_real_model(tmp_path, repo, tolerance):
    import torch
    import transformers

    source = real_models.checkpoint(repo)
    tiny_models.convert(source, tmp_path / "ours-{ftype}.gguf", outtype="f32,f16")
    tokens = transformers.AutoTokenizer.from_pretrained(source)(TEXT).input_ids
    model = transformers.AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)
    expected = tiny_models.transformers_output(model, tokens)
    actual = tiny_models.llama_output(tmp_path / "ours-f32.gguf", tokens)
    assert tiny_models.relative_error(actual, expected) < tolerance

    if repo == real_models.GPT2:
        source = without_masks(source, tmp_path / "unmasked")
    llama_conversion.convert_without_vocabulary(source, tmp_path / "theirs.gguf", outtype="f16")
    paths = tmp_path / "ours-f16.gguf", tmp_path / "theirs.gguf"
    assert llama_conversion.differences(*paths, no_more_keys=True) == {}
