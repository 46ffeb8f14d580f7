"""Runs Ingot's programs and the oracles."""

import hashlib
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BIN = ROOT / os.environ.get("INGOT_BIN", "bin")
BUILD = ROOT / os.environ.get("INGOT_BUILD", "build")
ORACLES = Path(os.environ.get("INGOT_ORACLES", Path.home() / ".cache/ingot/oracles"))
LLAMA_CPP_SOURCE = ORACLES / "llama.cpp"
PEER = ORACLES / "peer/bin"  # llama.cpp 1.0's programs and libraries
FROM_B9222 = {"gguf-hash"}  # the peer is built without it


def run(*command, expect=0, env=None, **options):
    """Runs a command and checks its exit code; `expect=None` accepts any. `env` is added."""
    result = subprocess.run(
        [str(word) for word in command],
        capture_output=True,
        text=True,
        errors="replace",
        stdin=None if "input" in options else subprocess.DEVNULL,
        env={**os.environ, **(env or {})},
        **{"timeout": 900, **options},
    )
    assert expect is None or result.returncode == expect, (
        f"{' '.join(result.args)} exited with {result.returncode}, not {expect}:\n"
        f"{result.stdout[-2000:]}{result.stderr[-4000:]}"
    )
    return result


def ingot(program, *arguments, **options):
    """One of our programs: `ingot("quantize", source, target, "Q4_0")`."""
    return run(BIN / program, *arguments, **options)


def llama(program, *arguments, **options):
    """One of llama.cpp 1.0's programs: `llama("quantize", ...)` runs llama-quantize."""
    folder = ORACLES / "bin" if program in FROM_B9222 else PEER
    return run(folder / f"llama-{program}", *arguments, **options)


def llama_converter(*arguments, script="convert_hf_to_gguf.py", **options):
    return run(ORACLES / "bin/python", LLAMA_CPP_SOURCE / script, *arguments, **options)


def probe(name, *arguments, **options):
    """A program of tests/tools or tests/oracles: `probe("oracles/llama_logits", ...)`."""
    return run(BUILD / "tests" / name, *arguments, **options)


def file_hash(path):
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def failing_disk(call, after, with_signal=0):
    """An environment in which that call fails, as tests/shims/failing_disk.c describes."""
    return {
        "LD_PRELOAD": str(BUILD / "tests/shims/failing_disk.so"),
        "FAIL_CALL": call,
        "FAIL_AFTER": str(after),
        "FAIL_SIGNAL": str(int(with_signal)),
    }
