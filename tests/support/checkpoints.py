"""What Ingot reads from a checkpoint, through tests/tools/checkpoint_dump."""

import json
import math
from collections import namedtuple
from pathlib import Path

import gguf
import numpy as np

from tests.support.programs import probe

# `type` is the GGUF type that holds the values exactly, or None.
Read = namedtuple("Read", "values type")


def read_checkpoint(folder, adapter=None):
    """Every tensor by name. Repacked blocks must decode, by `gguf`, to the very same values."""
    output = Path(folder).with_suffix(".dump")
    listing = probe("tools/checkpoint_dump", folder, output, *([adapter] if adapter else []))
    tensors = {}
    with output.open("rb") as file:
        for line in listing.stdout.splitlines():
            name, _, type_name, *sizes = line.split("\t")
            shape = tuple(map(int, sizes))
            values = np.fromfile(file, np.float32, math.prod(shape)).reshape(shape)
            if type_name not in ("-", "F32", "F16", "BF16"):
                kind = gguf.GGMLQuantizationType[type_name]
                byte_shape = gguf.quant_shape_to_byte_shape(shape, kind)
                blocks = np.fromfile(file, np.uint8, math.prod(byte_shape)).reshape(byte_shape)
                np.testing.assert_array_equal(gguf.dequantize(blocks, kind), values, name)
            tensors[name] = Read(values, None if type_name == "-" else type_name)
    return tensors


def assert_reads_as(folder, expected, adapter=None, tolerance=0):
    """`expected` maps names to torch tensors. `tolerance` is relative to each one's largest."""
    actual = read_checkpoint(folder, adapter)
    assert sorted(actual) == sorted(expected)
    for name, tensor in expected.items():
        wanted = tensor.detach().float().numpy()
        allowed = tolerance * np.abs(wanted).max() if tolerance else 0
        np.testing.assert_allclose(
            actual[name].values, wanted, 0, allowed, err_msg=name, strict=True
        )
    return actual


def refusal(folder, adapter=None):
    """The message with which the checkpoint is refused."""
    arguments = [Path(folder).with_suffix(".dump"), adapter] if adapter else []
    return probe("tools/checkpoint_dump", folder, *arguments, expect=1).stderr


def assert_refused_when_cut(path, folder=None, cuts=24):
    """Cuts the file short at many places; each refusal must name it."""
    whole = path.read_bytes()
    for size in {*np.linspace(0, len(whole) - 1, cuts, dtype=int), 1, 7, 9}:
        path.write_bytes(whole[:size])
        assert path.name in refusal(folder or path.parent), size
    path.write_bytes(whole)


def safetensors_bytes(header, data=b""):
    """A file with any header, valid or not."""
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def write_checkpoint(folder, tensors, **config):
    """Saves torch tensors with the safetensors library, beside a config."""
    from safetensors.torch import save_file

    folder.mkdir(exist_ok=True)
    copies = {name: tensor.detach().contiguous().clone() for name, tensor in tensors.items()}
    save_file(copies, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(config))
    return folder
