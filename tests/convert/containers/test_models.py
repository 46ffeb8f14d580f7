"""A model gives the same file from any container, here or on the Hub."""

import shutil
import time

import pytest
import torch

from tests.support import tiny_models
from tests.support.loopback_hub import LoopbackHub
from tests.support.programs import file_hash
from tests.support.tiny_models import Case, convert


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original") / "tiny"
    model = tiny_models.save_model(Case("llama", "LlamaForCausalLM"), folder)
    convert(folder, folder.with_suffix(".gguf"))
    return folder, model


def without_weights(original, tmp_path):
    return shutil.copytree(original[0], tmp_path / "tiny", ignore=lambda *_: ["model.safetensors"])


@pytest.mark.parametrize("is_zip", [True, False], ids=["zip", "legacy"])
def test_a_pytorch_file_with_transposed_storage(original, tmp_path, is_zip):
    folder = without_weights(original, tmp_path)
    tensors = {
        name: tensor.t().contiguous().t() for name, tensor in original[1].state_dict().items()
    }
    torch.save(tensors, folder / "pytorch_model.bin", _use_new_zipfile_serialization=is_zip)
    with LoopbackHub() as hub:
        hub.publish("org/tiny", folder)
        for source in (folder, "hf://org/tiny"):
            convert(source, tmp_path / "out.gguf", env=hub.env)
            assert file_hash(tmp_path / "out.gguf") == file_hash(original[0].with_suffix(".gguf"))


def test_remote_shards_are_opened_side_by_side(original, tmp_path):
    folder = without_weights(original, tmp_path)
    original[1].save_pretrained(folder, max_shard_size=20_000)
    assert len(list(folder.glob("model-*"))) > 8
    waiting, crowds = set(), []

    class Watched(LoopbackHub):
        def _answer_storage(self, request):
            waiting.add(request)
            time.sleep(0.1)
            crowds.append(len({other.path for other in list(waiting)}))
            waiting.discard(request)
            return super()._answer_storage(request)

    with Watched() as hub:
        hub.publish("org/tiny", folder)
        convert("hf://org/tiny", tmp_path / "out.gguf", "--dry-run", env=hub.env)
    assert max(crowds) >= 4
