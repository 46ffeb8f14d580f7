"""Each family's tiny models, against transformers and against llama.cpp's converter.

Ingot adds a few keys to the converter's, and leaves out a few that change nothing in the runtime.
Beyond that it differs only in these corrections:

- GPT-2: converts with its saved attention masks, and without n_ctx.
- DeepSeek V3 saved by transformers 5: writes the sigmoid gating that the config no longer names.
- Latent attention with rope_interleave: false: reorders the rotated rows.
- Gemma 2 and 3 with an unusual query_pre_attn_scalar: folds it into the queries.
- Gemma 3 with another period of global layers: writes the period.
- Gemma 3n saved without the keys and values of cache-sharing layers: writes zeros, which the
  runtime needs and never reads.
- Gemma 4 with no final_logit_softcapping: writes 0; the runtime would cap at 30.
- Mistral 4: writes the attention temperature.
- Mamba-2: writes the mixer's heads as attention.head_count; b9222 cannot load the script's 0.
- Qwen3-Next and Qwen3.5: takes the interval of full attention from layer_types, and does not fuse
  Qwen3.5's matrices, which b9222 cannot load.
- Nemotron-H without experts: converts it as such; under transformers 5 the script takes it for a
  mixture.
- Bamba: rotates half of each head, as transformers does.
- Falcon-H1 with a tied head: writes a head of its own if the two multipliers differ.
- YaRN with attention_factor: writes rope.scaling.attn_factor, which the runtime reads.
- dots3-note: reorders the rotated rows of the indexer, as the runtime needs.
- Chameleon: keeps each head's own norms.
- CogVLM: keeps the matrices for images, without which the file does not load.
- DeepSeek V4, Kimi K3, MiniMax M1, Qwen3-ASR: adds no chat template of llama.cpp's where the model
  has none.
- Gemma 1 and 2 with a head that is not the embedding: refuses; the script drops the head.
- A BERT classifier: keeps its pooler, the layer that its head reads.
- T5 with a tied head: folds the logits' factor of 1/sqrt(width) into the decoder's last norm.
- An untied Qwen3-Reranker: keeps its whole head.
"""

import re

import numpy as np
import pytest
from gguf import GGUFReader

from tests.calibrate.imatrix_oracle import check_quick_calibration
from tests.calibrate.layers_oracle import check_full_calibration
from tests.convert.families import models_page
from tests.convert.families.cases import all_cases
from tests.convert.families.projector_cases import PROJECTORS
from tests.support import llama_conversion, tiny_models
from tests.support.newer_transformers import save_and_run
from tests.support.programs import ROOT, probe

CASES = all_cases()
family_names = {}  # of the cases that have been converted


def target_flags(case, folder):
    return ("--target-model-dir", str(folder / "target")) if case.target else ()


def convert(case, folder, output, *flags):
    flags += target_flags(case, folder)
    messages = tiny_models.convert(folder, output, "--verbose", *flags).stderr
    family_names[id(case)] = re.search(r"converting \S+ as (.*)", messages)[1]


def check_b9222(case, path, expected):
    """The older runtime agrees with 1.0 on every architecture that it has."""
    if not case.b9222:
        return
    floats = path.with_suffix(".b9222")
    arguments = [path, floats, case.output, *tiny_models.TOKENS]
    result = probe("oracles/b9222_logits", *arguments, expect=None, env={"OMP_NUM_THREADS": "1"})
    if "unknown model architecture" not in result.stderr:
        assert result.returncode == 0, f"b9222: {result.stderr}"
        error = tiny_models.relative_error(np.fromfile(floats, np.float32), expected)
        assert error < 2 * case.tolerance, "b9222 differs"


@pytest.mark.parametrize("case", CASES, ids=str)
def test_family(case, tmp_path, monkeypatch):
    assert case.converter or (case.output and not case.is_stand_in), "a case needs an oracle"
    folder, ours, theirs = tmp_path / "model", tmp_path / "ours.gguf", tmp_path / "theirs.gguf"
    expected = save_and_run(case, folder)
    convert(case, folder, ours, *case.flags)
    assert probe("tools/family_check", ours).stdout == ""
    check_quick_calibration(ours, has_logits=case.output == "logits")
    check_full_calibration(ours, has_logits=case.output == "logits")
    if case.needs_flash_attention:  # which calibration runs without
        monkeypatch.setenv("LLAMA_LOGITS_FLASH", "1")
    if case.output:
        actual = tiny_models.llama_output(ours, output=case.output)
        assert np.isfinite(actual).all() and actual.any()
        assert case.is_stand_in or tiny_models.relative_error(actual, expected) < case.tolerance
        check_b9222(case, ours, actual)
    else:
        probe("oracles/llama_logits", ours, tmp_path / "unused", "load", 0)
    if case.converter:
        their_flags = [flag for flag in case.flags if flag != "--accept-differences"]
        their_flags += target_flags(case, folder)
        llama_conversion.convert_without_vocabulary(folder, theirs, *their_flags)
        assert llama_conversion.differences(ours, theirs, case.differs) == {}
        assert probe("tools/family_check", theirs).stdout == ""


def blocks_of(path):
    """Each tensor's type, and its bytes if it is quantized."""
    return {
        tensor.name: (tensor.tensor_type, tensor.data.dtype == "uint8" and tensor.data.tobytes())
        for tensor in GGUFReader(path).tensors
    }


@pytest.mark.parametrize("name", ["qwen3-next", "qwen3.5-moe"])
def test_a_delta_net_is_quantized_as_the_converter_does_it(name, tmp_path):
    [case] = [case for case in CASES if case.name == name]
    folder, ours, theirs = tmp_path / "model", tmp_path / "ours.gguf", tmp_path / "theirs.gguf"
    tiny_models.save_model(case, folder)
    tiny_models.convert(folder, ours, *case.flags, outtype="q8_0")
    llama_conversion.convert_without_vocabulary(folder, theirs, *case.flags, outtype="q8_0")
    assert blocks_of(ours) == blocks_of(theirs)


def test_the_page_of_supported_models_is_current(tmp_path):
    for case in CASES:
        if id(case) not in family_names:
            save_and_run(case, tmp_path / case.name)
            convert(case, tmp_path / case.name, tmp_path / "out.gguf", "--dry-run", *case.flags)
    for projector in PROJECTORS:
        folder = tmp_path / f"projector-{projector}"
        tiny_models.save_model(projector.case, folder)
        projector.write_processor(folder)
        convert(
            projector.case,
            folder,
            tmp_path / "out.gguf",
            "--dry-run",
            "--mmproj",
            *projector.case.flags,
        )
    cases = [*CASES, *(projector.case for projector in PROJECTORS)]
    current = tmp_path / "models.md"
    current.write_text(models_page.render([(family_names[id(case)], case) for case in cases]))
    page = ROOT / "docs/models.md"
    assert page.read_text() == current.read_text(), f"run: cp {current} {page}"
