import random

import pytest

from tests.remote.reading import REPO, WEIGHTS, WEIGHTS_SIZE
from tests.support.loopback_hub import LoopbackHub


@pytest.fixture
def folder(tmp_path):
    files = {
        WEIGHTS: random.Random(0).randbytes(WEIGHTS_SIZE),
        "config.json": b'{"model_type": "llama"}',
        "empty.txt": b"",
        "odd name #1 é?%41.txt": b"odd",
        "text encoder/config.json": b"{}",
        "text encoder/model.gguf": b"GGUF" * 100,
    }
    for name, content in files.items():
        path = tmp_path / "repo" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return tmp_path / "repo"


@pytest.fixture
def weights(folder):
    return (folder / WEIGHTS).read_bytes()


@pytest.fixture
def hub(folder, request):
    """Holds `folder` as REPO. Tests marked with `on_hub_and_mirror` also get a mirror."""
    with LoopbackHub(mirror=getattr(request, "param", "hub") == "mirror") as server:
        server.commit = server.publish(REPO, folder)
        yield server
