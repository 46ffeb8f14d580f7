"""Reads remote files through tests/tools/remote_read.c."""

import tempfile
from pathlib import Path

import pytest

from tests.support.programs import file_hash, probe

REPO = "org/model"
WEIGHTS = "model.safetensors"
WEIGHTS_NAME = f"hf://{REPO}/{WEIGHTS}"
WEIGHTS_SIZE = 2_000_003

on_hub_and_mirror = pytest.mark.parametrize("hub", ["hub", "mirror"], indirect=True)


def copy(name, env, threads=4, step=100_000, part=(), expect=0):
    """The finished process, with what it read as `content`. `part` is an offset and a size."""
    with tempfile.NamedTemporaryFile() as out:
        words = ("copy", name, out.name, threads, step, *part)
        result = probe("tools/remote_read", *words, env=env, expect=expect, timeout=120)
        result.content = Path(out.name).read_bytes()
    return result


def listing(name, env):
    return probe("tools/remote_read", "list", name, env=env).stdout.splitlines()


def refusal(name, env, expect=1):
    """What is said about a folder that cannot be read."""
    return probe("tools/remote_read", "hash", name, env=env, expect=expect).stderr


def hashes(name, env):
    lines = probe("tools/remote_read", "hash", name, env=env).stdout.splitlines()
    return dict(line.split("\t") for line in lines)


def local_hashes(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): file_hash(path) for path in paths}


def on_nth(number, host, action):
    """An `on_request` that answers the host's request of that number, from 1, with `action()`."""
    seen = []

    def on_request(request):
        if request.host != host:
            return None
        seen.append(request)
        return action() if len(seen) == number else None

    return on_request


def requests_to(hub, host):
    return [request for request in hub.requests if request.host == host]
