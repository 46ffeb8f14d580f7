"""Files that torch.save writes."""

import collections
import io
import json
import pathlib
import pickle
import random
import zipfile

import pytest
import torch

from tests.support.checkpoints import assert_reads_as, assert_refused_when_cut, refusal

FORMS = pytest.mark.parametrize("is_zip", [True, False], ids=["zip", "legacy"])


@pytest.fixture
def path(tmp_path):
    (tmp_path / "model").mkdir()
    return tmp_path / "model/pytorch_model.bin"


def save(value, path, is_zip=True, **options):
    torch.save(value, path, _use_new_zipfile_serialization=is_zip, **options)


def rezip(path, change=lambda name, data: data, compress=lambda name: False):
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            method = zipfile.ZIP_DEFLATED if compress(name) else zipfile.ZIP_STORED
            new.writestr(name, change(name, old.read(name)), method)


def with_pickle(path, content):
    save({"t": torch.ones(1)}, path)
    rezip(path, lambda name, data: content if name.endswith("data.pkl") else data)
    return path.parent


@FORMS
@pytest.mark.parametrize("protocol", [2, 4])
def test_tensors_of_every_kind_read_as_they_were_saved(path, is_zip, protocol):
    matrix = torch.arange(35.0).reshape(5, 7)
    noted = torch.ones(2)
    noted.remark = "attributes make torch wrap the tensor"
    tensors = torch.nn.Linear(3, 2).state_dict() | {
        "matrix": matrix,
        "tied": matrix,
        "transposed": matrix.T,
        "repeated": matrix[1].expand(3, 7),
        "parameter": torch.nn.Parameter(matrix.bfloat16()),
        "noted": noted,
        "half": matrix.half()[1:, ::2],
        "double": matrix.double().T,
        "positions": torch.arange(9),
        "scalar": torch.tensor(2.0),
        "empty": torch.zeros(0, 3),
        "fp8": matrix.to(torch.float8_e4m3fn).T,
    }
    save(tensors, path, is_zip, pickle_protocol=protocol)
    assert_reads_as(path.parent, tensors)


def test_random_views_of_one_storage(path):
    chance = random.Random(0)
    storage = torch.arange(6000.0)
    tensors = {}
    for index in range(60):
        rank = chance.randint(1, 4)
        shape = [chance.randint(1, 9) for _ in range(rank)]
        strides = [chance.choice([0, 1, 1, 2, 9, 81]) for _ in range(rank)]
        tensors[f"t{index}"] = storage.as_strided(shape, strides, chance.randint(0, 3000))
    save(tensors, path)
    assert_reads_as(path.parent, tensors)


def test_a_legacy_pickle_longer_than_the_first_read(path):
    tensors = {"t": torch.ones(3)}
    save(tensors | {"notes": "x" * 300_000}, path, is_zip=False)
    assert_reads_as(path.parent, tensors)


def test_shards_and_a_trainers_checkpoint(path):
    tensors = {"a": torch.ones(2), "b": torch.zeros(3)}
    names = {name: f"pytorch_model-0000{n}-of-00002.bin" for n, name in enumerate(tensors, 1)}
    save({"a": tensors["a"]}, path.with_name(names["a"]))
    save({"epoch": 3, "loss": 0.5, "state_dict": {"b": tensors["b"]}}, path.with_name(names["b"]))
    path.with_name("pytorch_model.bin.index.json").write_text(json.dumps({"weight_map": names}))
    assert_reads_as(path.parent, tensors)


@FORMS
def test_a_pickle_is_never_run(path, is_zip):
    mark = path.with_name("ran")

    class Call:
        def __reduce__(self):
            return pathlib.Path.touch, (mark,)

    save({"t": torch.ones(1), "call": Call()}, path, is_zip)
    assert "never run" in refusal(path.parent)
    assert not mark.exists()


@FORMS
def test_a_truncated_file_is_refused(path, is_zip):
    save({"t": torch.ones(40), "u": torch.ones(3, 3)}, path, is_zip)
    assert_refused_when_cut(path)


def test_a_tensor_must_lie_inside_its_storage(path):
    save({"t": torch.ones(77)}, path)
    rezip(path, lambda name, data: data.replace(b"KM\x85", b"KN\x85"))
    assert "inside its storage" in refusal(path.parent)


def test_only_the_pickle_may_be_compressed(path):
    tensors = {"t": torch.ones(100)}
    save(tensors, path)
    rezip(path, compress=lambda name: name.endswith(".pkl"))
    assert_reads_as(path.parent, tensors)
    rezip(path, compress=lambda name: True)
    assert "is compressed" in refusal(path.parent)


def test_a_changed_pickle_fails_its_crc(path):
    save({"name": torch.ones(1)}, path)
    path.write_bytes(path.read_bytes().replace(b"name", b"nome"))
    assert "CRC" in refusal(path.parent)


def test_big_endian_files_are_refused(path):
    save({"t": torch.ones(1)}, path)
    rezip(path, lambda name, data: b"big" if name.endswith("byteorder") else data)
    assert "big-endian" in refusal(path.parent)


def test_a_lazily_negated_tensor_is_refused(path):
    save({"t": torch.ones(2)._neg_view()}, path)
    assert "tensor t" in refusal(path.parent)


def test_a_dictionary_that_holds_itself(path):
    loop = collections.OrderedDict()
    loop["model"] = loop
    assert "no tensors" in refusal(with_pickle(path, pickle.dumps(loop, 2)))


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"\x80\x02R.", "malformed"),
        (b"\x80\x02Nr\xff\xff\xff\x7f.", "malformed"),
        (b"\x80\x02X\xff\xff\xff\xff", "truncated"),
        (b"\x80\x02].", "no state_dict"),
        (b"\x80\x02\x81.", "opcode 0x81"),
        (b"(" * (2**23 + 1), "limit of 8388608"),
    ],
    ids=range(6),
)
def test_a_malformed_pickle_is_refused(path, content, said):
    assert said in refusal(with_pickle(path, content))
