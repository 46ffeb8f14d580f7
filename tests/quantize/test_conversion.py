"""The same recipes behind `convert`."""

import json
import struct

import gguf
import pytest

from tests.quantize.comparing import keys_of
from tests.support import synthetic_gguf as synthetic
from tests.support import tiny_tokenizers
from tests.support.programs import file_hash, ingot

DESIGN = synthetic.Design(hidden=320)


def write_checkpoint(folder, dtype):
    """The synthetic Llama as safetensors, with every tensor in `dtype`."""
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, DESIGN.layers)
    usual = ["lm_head", "model.embed_tokens", "model.norm"]
    for layer in range(DESIGN.layers):
        parts = [f"self_attn.{part}_proj" for part in "qkvo"]
        parts += [f"mlp.{part}_proj" for part in ("gate", "up", "down")]
        parts += ["input_layernorm", "post_attention_layernorm"]
        usual += [f"model.layers.{layer}.{part}" for part in parts]
    weights, header, data = synthetic.weights(DESIGN), {}, b""
    for name in usual:
        values = weights[f"{names.get_name(name)}.weight"]
        stored = gguf.quantize(values, gguf.GGMLQuantizationType[dtype]).tobytes()
        offsets = [len(data), len(data) + len(stored)]
        header[f"{name}.weight"] = {"dtype": dtype, "shape": values.shape, "data_offsets": offsets}
        data += stored
    folder.mkdir()
    text = json.dumps(header).encode()
    (folder / "model.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + data)
    config = {
        "architectures": ["LlamaForCausalLM"],
        "model_type": "llama",
        "vocab_size": len(synthetic.TOKENS),
        "hidden_size": DESIGN.width,
        "intermediate_size": DESIGN.hidden,
        "num_hidden_layers": DESIGN.layers,
        "num_attention_heads": DESIGN.heads,
        "num_key_value_heads": DESIGN.value_heads,
    }
    (folder / "config.json").write_text(json.dumps(config))
    tiny_tokenizers.write_bpe(folder, len(synthetic.TOKENS))
    return folder


@pytest.mark.parametrize("dtype", ["BF16", "F16", "F32"])
@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--imatrix i.gguf --prune-layers 0 --override-kv a=int:1 --tensor-type attn_k=iq4_xs",
        "--leave-output-tensor --effort quickest",
    ],
)
def test_one_pass_equals_converting_then_quantizing(tmp_path, dtype, flags):
    folder = write_checkpoint(tmp_path / "model", dtype)
    synthetic.write_importance(tmp_path / "i.gguf", synthetic.importance(DESIGN))
    types, flags = "q4_k_m,q8_0", flags.split()
    ingot("convert", folder, "--outtype", types, "-o", "one-{ftype}.gguf", *flags, cwd=tmp_path)
    ingot("convert", folder, "--outtype", dtype, "-o", "floats.gguf", cwd=tmp_path)
    ingot("quantize", *flags, "floats.gguf", "two-{ftype}.gguf", types, cwd=tmp_path)
    for name in types.split(","):
        assert file_hash(tmp_path / f"one-{name}.gguf") == file_hash(tmp_path / f"two-{name}.gguf")


@pytest.mark.parametrize(
    ("dtype", "outtype", "expected"),
    [
        ("BF16", "auto", "BF16"),
        ("F16", "auto", "F16"),
        ("F32", "auto", "F16"),
        ("F16", "bf16", "BF16"),
    ],
)
def test_a_float_conversion_changes_only_matrices(tmp_path, dtype, outtype, expected):
    folder = write_checkpoint(tmp_path / "model", dtype)
    ingot("convert", folder, "--outtype", outtype, "--outfile", tmp_path / "{FTYPE}.gguf")
    output = tmp_path / f"{expected}.gguf"
    types = {(len(t.shape), t.tensor_type.name) for t in gguf.GGUFReader(output).tensors}
    assert types == {(1, "F32"), (2, expected)}
    assert keys_of(output)["general.file_type"][1] == gguf.LlamaFileType[f"MOSTLY_{expected}"]
