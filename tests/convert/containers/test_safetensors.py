"""Single and sharded safetensors files, as the library writes them and as downloads spoil them."""

import json

import pytest
import torch
from safetensors.torch import save_file

from tests.support.checkpoints import (
    assert_reads_as,
    assert_refused_when_cut,
    read_checkpoint,
    refusal,
    safetensors_bytes,
)

INDEX = "model.safetensors.index.json"
SHARDS = [f"model-{number:05}-of-00003.safetensors" for number in (1, 2, 3)]
TENSORS = {f"t{index}": torch.arange(6.0).reshape(2, 3) + index for index in range(3)}
LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 99\n"


def entry(shape=(1,), offsets=(0, 4), dtype="F32"):
    return {"dtype": dtype, "shape": list(shape), "data_offsets": list(offsets)}


def write_index(folder, **changes):
    weight_map = dict(zip(TENSORS, SHARDS, strict=True)) | changes
    (folder / INDEX).write_text(json.dumps({"weight_map": weight_map}))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "model").mkdir()
    return tmp_path / "model"


@pytest.fixture
def sharded(folder):
    for (name, tensor), shard in zip(TENSORS.items(), SHARDS, strict=True):
        save_file({name: tensor}, folder / shard)
    write_index(folder)
    return folder


def test_every_dtype_reads_as_torch_reads_it(folder):
    numbers = torch.arange(-70, 70).reshape(7, 20)
    names = "bool uint8 int8 int16 int32 int64 float16 bfloat16 float32 float64"
    tensors = {name: numbers.to(getattr(torch, name)) for name in names.split()}
    for name in ("e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz", "e8m0fnu"):
        codes = torch.arange(256, dtype=torch.uint8).view(getattr(torch, f"float8_{name}"))
        tensors[name] = codes.view(torch.uint8)[~codes.float().isinf()].view(codes.dtype)
    tensors |= {"scalar": torch.tensor(3.0), "empty": torch.zeros(0, 4)}
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    assert_reads_as(folder, tensors)


@pytest.mark.parametrize("padding", range(1, 4))
def test_a_header_need_not_be_aligned(folder, padding):
    header = b" " * padding + json.dumps({"__metadata__": None, "t": entry()}).encode()
    (folder / "model.safetensors").write_bytes(safetensors_bytes(header, b"\0\0\x80\x3f"))
    assert read_checkpoint(folder)["t"].values.tolist() == [1]


@pytest.mark.parametrize(
    ("header", "size", "said"),
    [
        ({"t": entry(dtype="Q7")}, 4, "unknown dtype Q7"),
        ({"t": entry([1] * 9)}, 4, "8 axes"),
        ({"t": entry([2**23, 2**23])}, 4, "2^44 elements"),
        ({"t": entry([-1])}, 4, "no valid shape"),
        ({"t": entry([2])}, 4, "takes 4 bytes"),
        ({"t": entry(offsets=(4, 0))}, 4, "data_offsets"),
        ({"t": entry(), "u": entry()}, 4, "overlaps"),
        ({"t": entry(offsets=(4, 8))}, 8, "gap"),
        ({"t": entry()}, 5, "too long"),
        ({"t" * 1025: entry()}, 4, "limit of 1024"),
        ({"t": entry([1], (0, 8), "C64")}, 8, "C64"),
        (b'{"t": ?}', 0, "its header: not valid JSON"),
        ([], 0, "not a safetensors file"),
    ],
)
def test_a_bad_header_is_refused(folder, header, size, said):
    (folder / "model.safetensors").write_bytes(safetensors_bytes(header, bytes(size)))
    assert said in refusal(folder)


def test_the_header_has_a_limit(folder):
    (folder / "model.safetensors").write_bytes((65 << 20).to_bytes(8, "little") + b"{}")
    assert "limit of 64" in refusal(folder)


def test_shards_read_the_same_with_and_without_their_index(sharded):
    assert_reads_as(sharded, TENSORS)
    (sharded / INDEX).unlink()
    assert_reads_as(sharded, TENSORS)


@pytest.mark.parametrize("has_index", [True, False])
def test_missing_shards_are_all_named(sharded, has_index):
    for name in SHARDS[::2] + ([] if has_index else [INDEX]):
        (sharded / name).unlink()
    said = refusal(sharded)
    assert [shard in said for shard in SHARDS] == [True, False, True]


def test_a_truncated_shard_is_named(sharded):
    assert_refused_when_cut(sharded / SHARDS[1])


@pytest.mark.parametrize("name", [SHARDS[1], INDEX])
def test_a_git_lfs_pointer_is_recognised(sharded, name):
    (sharded / name).write_text(LFS_POINTER)
    said = refusal(sharded)
    assert name in said and "git lfs pull" in said


def test_tensors_that_only_the_index_has_are_listed(sharded):
    write_index(sharded, gone=SHARDS[0], lost=SHARDS[2])
    said = refusal(sharded)
    assert "gone" in said and "lost" in said


def test_an_index_cannot_name_a_file_outside_the_folder(sharded):
    outside = sharded.parent / "outside.safetensors"
    save_file({"t0": TENSORS["t0"]}, outside)
    for name in (str(outside), "../outside.safetensors", "./../outside.safetensors"):
        write_index(sharded, t0=name)
        assert "outside the folder" in refusal(sharded)


def test_one_set_of_weights_is_read(sharded):
    other = {"other": torch.ones(2)}
    save_file(other, sharded / "consolidated.safetensors")
    torch.save(other, sharded / "pytorch_model.bin")
    assert_reads_as(sharded, TENSORS)
    save_file(other, sharded / "model.safetensors")
    assert_reads_as(sharded, other)


def test_a_tensor_in_two_shards_needs_the_index(sharded):
    save_file({"t0": torch.zeros(1), "t1": TENSORS["t1"]}, sharded / SHARDS[1])
    assert_reads_as(sharded, TENSORS)
    (sharded / INDEX).unlink()
    assert "t0 is in both" in refusal(sharded)


def test_shards_have_a_limit(folder):
    write_index(folder, **{f"n{index}": f"s{index}" for index in range(4096)})
    assert "limit of 4096" in refusal(folder)


def test_a_folder_without_weights_says_what_was_sought(folder):
    save_file(TENSORS, folder / "consolidated.safetensors")
    said = refusal(folder)
    assert "model*.safetensors" in said and "--mistral-format" in said
