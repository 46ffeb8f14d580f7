"""GGUF files with planted faults, checked against the family tables."""

import numpy as np
import pytest
from gguf import GGUFReader, GGUFValueType, GGUFWriter

from tests.convert.families.plain_llama import converted, without
from tests.support.programs import probe


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    folder = tmp_path_factory.mktemp("check")
    converted(folder)
    reader = GGUFReader(folder / "out.gguf")
    keys = {
        name.removeprefix("llama."): (field.contents(), field.types[0])
        for name, field in reader.fields.items()
        if name.startswith("llama.")
    }
    return keys, {tensor.name: np.array(tensor.data) for tensor in reader.tensors}


def misfits(tmp_path, keys, tensors, architecture="llama"):
    writer = GGUFWriter(tmp_path / "planted.gguf", architecture)
    for name, (value, kind) in keys.items():
        writer.add_key_value(f"{architecture}.{name}", value, kind)
    for name, data in tensors.items():
        writer.add_tensor(name, data)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return probe("tools/family_check", tmp_path / "planted.gguf").stdout.splitlines()


def test_faulty_tensors_are_named(tmp_path, sound):
    keys, tensors = sound
    faulty = without(tensors, "blk.1.ffn_up.weight") | {
        "blk.0.attn_k.weight": tensors["blk.0.attn_q.weight"],
        "blk.2.ffn_up.weight": tensors["blk.1.ffn_up.weight"],
    }
    assert misfits(tmp_path, keys, faulty) == [
        "tensor blk.0.attn_k.weight has the shape [32, 32], slowest axis first, but the keys imply "
        "[16, 32] (key_rows, width)",
        "tensor blk.1.ffn_up.weight is missing",
        "tensor blk.2.ffn_up.weight has no place in a model with these keys",
    ]


def test_faulty_keys_are_named(tmp_path, sound):
    keys, tensors = sound
    faulty = without(keys, "attention.layer_norm_rms_epsilon") | {
        "context_length": (128, GGUFValueType.FLOAT32)
    }
    assert misfits(tmp_path, faulty, tensors) == [
        "key llama.context_length has type f32, not u32",
        "key llama.attention.layer_norm_rms_epsilon is missing",
    ]


def test_an_absurd_depth_is_one_misfit(tmp_path, sound):
    keys, tensors = sound
    [misfit] = misfits(tmp_path, keys | {"block_count": (2**31, GGUFValueType.UINT32)}, tensors)
    assert "llama.block_count" in misfit


def test_other_forms_that_the_runtime_loads_are_no_fault(tmp_path, sound):
    keys, tensors = sound
    apart = [f"blk.0.attn_{part}.weight" for part in "qkv"]
    other = without(tensors, "output.weight", *apart) | {
        "blk.0.attn_qkv.weight": np.concatenate([tensors[name] for name in apart]),
        "blk.1.ffn_up.scale": np.ones(1, np.float32),
    }
    assert misfits(tmp_path, without(keys, "attention.key_length", "rope.freq_base"), other) == []


def test_an_unknown_architecture_gets_one_notice(tmp_path, sound):
    [notice] = misfits(tmp_path, *sound, architecture="novel")
    assert "no tables" in notice and "novel" in notice


def test_more_blocks_than_the_runtime_has_are_one_fault(tmp_path, sound):
    keys, tensors = sound
    keys = keys | {"block_count": (4096, GGUFValueType.UINT32)}
    assert misfits(tmp_path, keys, tensors) == [
        "key llama.block_count is above 512, the most that llama.cpp runs"
    ]
