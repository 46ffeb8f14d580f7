"""An importance file serves a model whether its matrices are fused or split."""

import numpy as np
import pytest
from gguf import GGUFReader

from tests.support.finetunes import base
from tests.support.synthetic_gguf import write_importance
from tests.support.tiny_models import convert

SPLIT_EXPERTS = {"ffn_gate_exps": (4, 64), "ffn_up_exps": (4, 64), "ffn_down_exps": (4, 32)}
FUSED_EXPERTS = {"ffn_gate_up_exps": (4, 64), "ffn_down_exps": (4, 32)}
FUSED = {"attn_qkv": (1, 64), "ffn_up": (1, 64), "ffn_down": (1, 96)}
SPLIT = dict.fromkeys(["attn_q", "attn_k", "attn_v", "ffn_gate", "ffn_up"], (1, 64)) | {
    "ffn_down": (1, 96)
}


@pytest.mark.parametrize("form", ["gguf", "dat"])
@pytest.mark.parametrize(
    ("name", "flags", "own", "other"),
    [
        ("qwen3.5-moe", ["--fuse-gate-up-exps"], FUSED_EXPERTS, SPLIT_EXPERTS),
        ("qwen3-moe", [], SPLIT_EXPERTS, FUSED_EXPERTS),
        ("fused", [], FUSED, SPLIT),
        ("llama", [], SPLIT, FUSED),
    ],
)
def test_entries_of_the_other_layout_give_the_same_tensors(tmp_path, form, name, flags, own, other):
    folder, model = base(name)

    def quantized(shapes):
        # Entries of one shape hold the same values, as those of one input do.
        means = {
            f"blk.{layer}.{part}.weight": np.random.default_rng(layer)
            .lognormal(0, 2, shape)
            .astype("f")
            for layer in range(model.config.num_hidden_layers)
            for part, shape in shapes.items()
        }
        path = write_importance(tmp_path / f"i.{form}", means)
        said = convert(folder, tmp_path / "out.gguf", "--imatrix", path, *flags, outtype="q4_0")
        assert "match no tensor" not in said.stderr
        return [tensor.data.tobytes() for tensor in GGUFReader(tmp_path / "out.gguf").tensors]

    only_down = {part: shape for part, shape in own.items() if "down" in part}
    assert quantized(other) == quantized(own) != quantized(only_down)
