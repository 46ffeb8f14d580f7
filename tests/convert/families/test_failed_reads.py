"""A read that fails while a model is planned is the network's fault, and never changes the file."""

import pytest

from tests.convert.families.plain_llama import CONFIG, write
from tests.support import tiny_models
from tests.support.loopback_hub import LoopbackHub
from tests.support.sentence_modules import write_modules


def convert_remotely(folder, is_unavailable):
    """The message, once it is sure that a rerun is advised and that nothing was written."""
    output = folder.parent / "out.gguf"
    with LoopbackHub() as hub:
        hub.publish("org/model", folder)
        hub.on_request = lambda request: "503" if is_unavailable(request, hub) else None
        result = tiny_models.convert(
            "hf://org/model", output, "--vocab-only", env=hub.env, expect=3
        )
    assert not output.exists() and "cannot be converted" not in result.stderr
    return result.stderr


@pytest.mark.parametrize("name", ["modules.json", "1_Pooling/config.json"])
def test_a_file_that_a_table_reads(tmp_path, name):
    folder = write(tmp_path / "model")
    write_modules(folder, "mean_tokens")
    assert name in convert_remotely(folder, lambda request, _: request.path.endswith(name))


def test_a_card_that_comes_too_late_to_name_a_reranker(tmp_path):
    folder = write(tmp_path / "model", CONFIG | {"architectures": ["Qwen3ForCausalLM"]})
    (folder / "README.md").write_text("# Qwen3-Reranker-Tiny")

    def is_early_card(request, hub):
        is_late = any(earlier.path.endswith("tokenizer.json") for earlier in hub.requests)
        return request.path.endswith("README.md") and not is_late

    assert "README.md" in convert_remotely(folder, is_early_card)
