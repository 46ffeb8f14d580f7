"""Real models from the Hub, downloaded once and kept beside the oracles."""

from pathlib import Path

from huggingface_hub import snapshot_download

from tests.support.programs import ORACLES

SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
SMOLLM_LARGE = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
GPT2 = "openai-community/gpt2"


def checkpoint(repo):
    """The folder that holds a repo's safetensors weights, configs, tokenizer and card."""
    return Path(
        snapshot_download(
            repo,
            cache_dir=ORACLES.parent / "models",
            allow_patterns=["*.json", "model*.safetensors", "*.txt", "README.md", "*.jinja"],
            ignore_patterns=["onnx/*", "openvino/*", "coreml/*", "runs/*"],
        )
    )
