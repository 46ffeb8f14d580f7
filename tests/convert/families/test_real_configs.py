"""Configs at their real sizes: each is taken for the architecture that llama.cpp 1.0 gives it.

Released configs stay outside the project: in $INGOT_REAL_CONFIGS, by default ../shared/configs
beside the main checkout. transformers' default configs, which are those of one release of each
family, are always checked.
"""

import json
import os
import re
from pathlib import Path

import pytest
from gguf import GGUFReader

from tests.support import llama_conversion, tiny_models, tiny_tokenizers
from tests.support.programs import ROOT, run
from tests.support.tiny_models import VOCABULARY

DEFAULTS = """
    DeepseekV3 DeepseekV4 FalconMamba Gemma2 Gemma3 Gemma4 Glm4Moe GlmMoeDsa GptOss GraniteSWA HYV3
    HYV4 Laguna Lfm2 Llama Llama4 Mamba2 Mellum Mistral Mixtral Olmo3 Phi3 Qwen2 Qwen3 Qwen3Next
    Qwen3_5 SmolLM3 Youtu
"""


def released_configs():
    checkout = run("git", "-C", ROOT, "rev-parse", "--git-common-dir", expect=None).stdout.strip()
    beside = (ROOT / (checkout or ".git")).resolve().parents[1] / "shared/configs"
    folder = Path(os.environ.get("INGOT_REAL_CONFIGS", beside))
    paths = sorted(path for path in folder.glob("*.json") if not path.stem.endswith("_config"))
    assert paths or "INGOT_REAL_CONFIGS" not in os.environ, f"{folder} holds no configs"
    if not paths:
        pytest.skip(f"no released configs in {folder}; set INGOT_REAL_CONFIGS")
    return paths


def with_tiny_vocabulary(config):
    """The one change, so that a tiny tokenizer will do."""
    if not isinstance(config, dict):
        return config
    return {
        name: VOCABULARY if name == "vocab_size" else with_tiny_vocabulary(value)
        for name, value in config.items()
        if not re.search("(bos|eos|pad|sep|cls|mask)_token_id", name) or not isinstance(value, list)
    }


def our_architecture(folder, config):
    """None if the class is refused by name. Any other refusal fails."""
    tiny_tokenizers.write_bpe(folder, VOCABULARY)
    (folder / "config.json").write_text(json.dumps(with_tiny_vocabulary(config)))
    result = tiny_models.convert(folder, folder / "out.gguf", "--vocab-only", expect=None)
    if result.returncode != 0:
        assert "is not supported; --print-supported-models" in result.stderr
        return None
    return GGUFReader(folder / "out.gguf").fields["general.architecture"].contents()


def check(folder, config):
    ours = our_architecture(folder, config)
    tiny_tokenizers.write_wordpiece(folder, VOCABULARY)  # the converter's BERTs look at it
    theirs = llama_conversion.architecture_of(folder, config)
    assert ours == theirs or theirs is None
    return ours


@pytest.mark.parametrize("name", DEFAULTS.split())
def test_a_default_config(name, tmp_path):
    import transformers

    model_class = getattr(transformers, f"{name}ForCausalLM")
    config = json.loads(model_class.config_class().to_json_string())
    assert check(tmp_path, config | {"architectures": [model_class.__name__]})


def test_the_released_configs(tmp_path):
    failures = {}
    for path in released_configs():
        try:
            check(tmp_path / path.stem, json.loads(path.read_text()))
        except AssertionError as failure:
            failures[path.stem] = str(failure)
    assert not failures, "\n".join(f"{name}: {text}" for name, text in failures.items())
