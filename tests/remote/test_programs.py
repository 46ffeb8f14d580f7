"""A program's output is the same from the Hub as from a disk."""

import pytest

from tests.convert.families.plain_llama import write
from tests.support.loopback_hub import LoopbackHub
from tests.support.programs import file_hash, ingot
from tests.support.synthetic_gguf import write_model


@pytest.mark.parametrize("is_spoiled", [False, True])
def test_a_split_gguf_is_quantized_from_one_commit(tmp_path, is_spoiled):
    folder = tmp_path / "repo"
    folder.mkdir()
    write_model(folder / "model.gguf", split_max_tensors=8)
    parts = sorted(folder.iterdir())
    ingot("quantize", parts[0], tmp_path / "local.gguf", "Q8_0")
    with LoopbackHub() as hub:
        hub.publish("org/model", folder)
        if is_spoiled:
            hub.spoil(seed=1)
        link = f"{hub.url}/org/model/resolve/main/{parts[0].name}?download=true"
        ingot("quantize", link, tmp_path / "remote.gguf", "Q8_0", env=hub.env)
    assert file_hash(tmp_path / "remote.gguf") == file_hash(tmp_path / "local.gguf")
    if not is_spoiled:
        asked = [request.path for request in hub.requests if request.host == "hub"]
        assert len(asked) == 2 + len(parts)
        assert all("/main/" not in path for path in asked[1:])
        # No file is read twice. Each read is widened to blocks of 16 KiB, and how many of those
        # come again depends on the order of the reads, which is much of files as small as these.
        assert hub.bytes_sent < 1.6 * sum(part.stat().st_size for part in parts)


def test_a_short_link_is_a_repo_unless_it_is_a_folder(tmp_path):
    write(tmp_path / "repo")
    command = ("convert", "hf.co/org/model", "--outtype", "f16", "--dry-run")
    with LoopbackHub() as hub:
        hub.publish("org/model", tmp_path / "repo")
        ingot(*command, env=hub.env, cwd=tmp_path)
        assert hub.requests
        hub.requests.clear()
        write(tmp_path / "hf.co/org/model")
        ingot(*command, env=hub.env, cwd=tmp_path)
        assert not hub.requests
