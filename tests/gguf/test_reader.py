"""The reader refuses what ggml's refuses, by name, quickly and in little memory."""

import struct

import gguf
import numpy as np
import pytest

from tests.support.gguf_edits import read_contents, write_contents
from tests.support.programs import BIN, file_hash, ingot, llama, run
from tests.support.synthetic_gguf import perplexity, write_model

U32, STRING, ARRAY = 4, 8, 9


def text(string):
    return struct.pack("<Q", len(string)) + string


def key(name, kind, value):
    return text(name) + struct.pack("<I", kind) + value


def tensor(name=b"t", shape=(32,), kind=0, offset=0):
    return text(name) + struct.pack(f"<I{len(shape)}qIQ", len(shape), *shape, kind, offset)


def file(keys=(), tensors=(), version=3, counts=None):
    counts = counts or (len(tensors), len(keys))
    header = b"GGUF" + struct.pack("<IQQ", version, *counts) + b"".join([*keys, *tensors])
    return header + bytes(-len(header) % 32 + 256)


ONE = struct.pack("<I", 1)
REFUSED = {
    "is not a GGUF file; check": b"GGML" + file()[4:],
    "but empty": b"",
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
    "an HTML page": b"<!DOCTYPE html><html><title>Hugging Face</title>",
    "version 1,": file(version=1),
    "version 4,": file(version=4),
    "big-endian": file(version=3 << 24),
    "claims 9223372036854775807 tensors": file(counts=(2**63 - 1, 0)),
    "and 4000000 keys": file(counts=(0, 4_000_000)),
    "runs past the end": file([key(b"k", STRING, struct.pack("<Q", 2**64 - 1))]),
    "key k: the header runs past": file([key(b"k", ARRAY, struct.pack("<IQ", U32, 2**62))]),
    "array of arrays": file([key(b"k", ARRAY, struct.pack("<IQ", ARRAY, 1))]),
    "unknown value type 13": file([key(b"k", 13, ONE)]),
    "key k: appears twice": file([key(b"k", U32, ONE)] * 2),
    "is empty or has a NUL": file([key(b"", U32, ONE)]),
    "a power of two": file([key(b"general.alignment", U32, struct.pack("<I", 24))]),
    "must be a u32": file([key(b"general.alignment", 10, struct.pack("<Q", 32))]),
    "tensor t: appears twice": file(tensors=[tensor(), tensor(offset=128)]),
    "longer than the 63 bytes": file(tensors=[tensor(b"n" * 64)]),
    "has 5 dimensions": file(tensors=[tensor(shape=(1,) * 5)]),
    "impossible dimension, 0": file(tensors=[tensor(shape=(32, 0))]),
    "impossible dimension, -1": file(tensors=[tensor(shape=(-1,))]),
    "impossible dimension, 4294967296": file(tensors=[tensor(shape=(2**32, 2**32))]),
    "has type 4, which is retired": file(tensors=[tensor(kind=4)]),
    "blocks of 256 do not fill": file(tensors=[tensor(kind=12)]),
    "has offset 32, but": file(tensors=[tensor(offset=32)]),
    "is truncated, from tensor t on": file(tensors=[tensor(shape=(65,))]),
}


@pytest.mark.parametrize("said", REFUSED)
def test_a_malformed_file_is_refused_with_its_fault(tmp_path, said):
    path = tmp_path / "bad.gguf"
    path.write_bytes(REFUSED[said])
    message = ingot("quantize", path, tmp_path / "out.gguf", "COPY", expect=1).stderr
    assert f"{path}: " in message
    assert said in message
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("value", "said"),
    [
        (key(b"k", STRING, struct.pack("<Q", 2**31)), "above the limit of 256"),
        (key(b"k", ARRAY, struct.pack("<IQ", STRING, 2**24)), "more strings than the limit"),
    ],
)
def test_a_claim_above_a_limit_is_refused_in_little_memory(tmp_path, value, said):
    path = tmp_path / "bad.gguf"
    with path.open("wb") as out:
        out.write(file([value]))
        out.truncate(2**32)
    result = run("time", "-f", "%M", BIN / "validate", path, expect=1)
    assert said in result.stdout
    assert int(result.stderr.split()[-1]) < 100 * 1024


def test_control_characters_in_a_name_do_not_reach_the_terminal(tmp_path):
    path = tmp_path / "bad.gguf"
    path.write_bytes(file(tensors=[tensor(b"\x1b]0;owned\x07\x9b", offset=32)]))
    message = ingot("quantize", path, tmp_path / "out.gguf", "COPY", expect=1).stderr
    assert r"\x1b]0;owned\x07\x9b" in message.lower()


@pytest.mark.parametrize("alignment", [64, 4096])
def test_every_kind_of_key_survives_a_copy(tmp_path, alignment):
    contents = read_contents(write_model(tmp_path / "plain.gguf"))
    contents.put("general.alignment", alignment, "UINT32")
    for kind in set(gguf.GGUFValueType) - {gguf.GGUFValueType.ARRAY}:
        value = {"STRING": "a\0é", "BOOL": True}.get(kind.name, 100)
        contents.put(f"one.{kind.name}", value, kind.name)
        contents.put(f"many.{kind.name}", [value] * 3, "ARRAY", kind.name)
    ingot("quantize", write_contents(tmp_path / "in.gguf", contents), tmp_path / "out.gguf", "COPY")
    copy = read_contents(tmp_path / "out.gguf")
    assert all(copy.keys[name] == value for name, value in contents.keys.items())
    assert all(np.array_equal(copy.data(name), contents.data(name)) for name in contents.tensors)
    assert perplexity(tmp_path / "out.gguf") == perplexity(tmp_path / "plain.gguf")


@pytest.fixture
def splits(tmp_path):
    write_model(tmp_path / "whole.gguf")
    llama("gguf-split", "--split-max-tensors", 8, tmp_path / "whole.gguf", tmp_path / "m")
    return sorted(tmp_path.glob("m-*"))


def test_a_split_set_gives_the_same_file_as_the_whole(tmp_path, splits):
    ingot("quantize", splits[0], tmp_path / "from-splits.gguf", "Q4_0")
    ingot("quantize", tmp_path / "whole.gguf", tmp_path / "from-whole.gguf", "Q4_0")
    assert file_hash(tmp_path / "from-splits.gguf") == file_hash(tmp_path / "from-whole.gguf")


def test_a_broken_set_is_refused_with_the_way_out(tmp_path, splits):
    def refusal(path):
        return ingot("quantize", path, tmp_path / "out.gguf", "Q4_0", expect=1).stderr

    assert "name the first, which ends in -00001-of-00003.gguf" in refusal(splits[1])
    (tmp_path / "renamed.gguf").hardlink_to(splits[0])
    assert "its name must end in -00001-of-00003.gguf" in refusal(tmp_path / "renamed.gguf")
    splits[2].rename(splits[1])
    assert "is not split 2 of 3" in refusal(splits[0])
    splits[1].unlink()
    assert "split 2 is missing" in refusal(splits[0])
