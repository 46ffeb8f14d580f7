"""Checkpoints that are rotated, with hadamard_packing.json, must give the plain model's logits."""

import dataclasses
import json

import numpy as np
import pytest
from gguf import GGUFReader

from tests.convert.families.cases import all_cases
from tests.convert.families.plain_llama import CONFIG, weights, write
from tests.support import llama_conversion, tiny_models

BLOCK = 16
HEADER = {
    "schema_version": 2,
    "kind": "hadamard-weight-fold",
    "status": "requires-matching-runtime",
}
TRANSFORM = {"name": "normalized-signed-sylvester-walsh-hadamard", "block_size": BLOCK}
PLAIN = ("in_proj_a.weight", "in_proj_b.weight", "in_proj_ba.weight", "gate.weight")


def rotate(folder, has_signs, is_tied):
    import torch

    hadamard = torch.ones(1, 1)
    while len(hadamard) < BLOCK:
        hadamard = torch.kron(torch.tensor([[1.0, 1], [1, -1]]) / 2**0.5, hadamard)
    signs, records = {}, []

    def rotated(name, tensor):
        if tensor.dim() != 2 or name.endswith(PLAIN):
            return tensor
        width = tensor.shape[-1]
        drawn = np.random.default_rng(width).choice([-1, 1] if has_signs else [1], width).tolist()
        signs[str(width)] = drawn
        role = "inverse-after-lookup" if "embed_tokens" in name else "fold-before-matmul"
        records.append({"name": name, "axis": -1, "role": role})
        return ((tensor * torch.tensor(drawn)).reshape(-1, BLOCK) @ hadamard).reshape(tensor.shape)

    tiny_models.edit_weights(folder, lambda tensors: {n: rotated(n, t) for n, t in tensors.items()})
    transform = TRANSFORM | {"sign_mode": "explicit" if has_signs else "identity"}
    manifest = HEADER | {"transform": transform, "signs": signs, "tensors": records}
    manifest |= {"schema_version": 3, "tied_output": True} if is_tied else {}
    (folder / "hadamard_packing.json").write_text(json.dumps(manifest))


def rotation_keys(path):
    keys = {n: f.contents() for n, f in GGUFReader(path).fields.items() if n.startswith("prism.")}
    return {
        name: sorted(value) if isinstance(value, list) else value for name, value in keys.items()
    }


@pytest.mark.parametrize(
    ("name", "has_signs", "as_the_converter"),
    [
        ("llama3", True, True),
        ("qwen3", False, True),
        # The converter cannot name experts that are stored apart, or a matrix that it cuts up.
        ("qwen3.5-moe", True, False),
        ("qwen3-next", True, False),
    ],
)
def test_the_runtime_undoes_the_rotation(tmp_path, name, has_signs, as_the_converter):
    [case] = [dataclasses.replace(c, edit_tensors=None) for c in all_cases() if c.name == name]
    folder, ours, theirs = tmp_path / "model", tmp_path / "ours.gguf", tmp_path / "theirs.gguf"
    expected = tiny_models.save_and_run(case, folder)
    rotate(folder, has_signs, case.config.get("tie_word_embeddings"))
    assert "before 1.0" in tiny_models.convert(folder, ours).stderr
    assert tiny_models.relative_error(tiny_models.llama_output(ours), expected) < case.tolerance
    if as_the_converter:
        llama_conversion.convert_without_vocabulary(folder, theirs)
        assert rotation_keys(ours) == rotation_keys(theirs)


HEAD = {"name": "lm_head.weight", "axis": -1}
IDENTITY = TRANSFORM | {"sign_mode": "identity"}


@pytest.mark.parametrize(
    ("change", "config", "reason"),
    [
        ({"schema_version": 9}, {}, "schema_version"),
        ({"transform": IDENTITY | {"block_size": 24}}, {}, "power of two"),
        ({"transform": IDENTITY | {"block_size": 64}}, {}, "does not divide"),
        (
            {"transform": TRANSFORM | {"sign_mode": "explicit"}, "signs": {"32": [1]}},
            {},
            "1 and -1",
        ),
        ({"tensors": [HEAD | {"axis": 0}]}, {}, "unknown axis"),
        ({"tensors": [HEAD | {"name": "absent"}]}, {}, "absent, which the checkpoint lacks"),
        ({"tensors": [HEAD | {"name": "model.norm.weight"}]}, {}, "cannot undo"),
        ({"schema_version": 3, "tied_output": True}, {}, "also the head"),
        ({}, {"architectures": ["Qwen2ForCausalLM"]}, "only for: llama"),
    ],
)
def test_a_manifest_that_does_not_fit_is_refused(tmp_path, change, config, reason):
    folder = write(tmp_path / "model", CONFIG | config, weights())
    manifest = HEADER | {"transform": IDENTITY, "tensors": [HEAD]} | change
    (folder / "hadamard_packing.json").write_text(json.dumps(manifest))
    assert reason in tiny_models.convert(folder, tmp_path / "out.gguf", expect=1).stderr
