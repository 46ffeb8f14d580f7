"""Reads what our quantize and llama-quantize plan and write."""

import functools
import json
import re

import gguf
import numpy as np

from tests.support.programs import ingot, llama

# llama-quantize neither calibrates nor checks, and some of these models are only outlines.
LIKE_THEIRS = ("--calibrate=off", "--ignore=*")
LOGGED_TENSOR = re.compile(r"^\[ *\d+/ *\d+\] (\S+) .*type = +(\w+), [^(\n]*(?:\((\w+)\))?$", re.M)


@functools.cache
def their_recipes():
    """Each name that llama-quantize's help lists with a number."""
    listed = re.findall(r"^ *(\d+)  or  (\w+)", llama("quantize", expect=1).stdout, re.M)
    assert len(listed) > 30
    return {name: int(number) for number, name in listed}


def logged_types(log):
    return [(name, (new or old).upper()) for name, old, new in LOGGED_TENSOR.findall(log)]


def report(*arguments):
    return json.loads(ingot("quantize", "--json", *LIKE_THEIRS, *arguments).stdout)


def planned(*arguments):
    """A dry run's only output."""
    [output] = report("--dry-run", *arguments)["outputs"]
    return output


def types_of(output):
    return [(tensor["name"], tensor["type"]) for tensor in output["tensors"]]


def keys_of(path):
    fields = gguf.GGUFReader(path).fields
    return {key: (field.types, field.contents()) for key, field in fields.items()}


def outline(path):
    """All of a file but its tensors' data and the order of its keys."""
    tensors = gguf.GGUFReader(path).tensors
    shapes = [(tensor.name, tensor.tensor_type.name, list(tensor.shape)) for tensor in tensors]
    return {"size": path.stat().st_size, "keys": keys_of(path), "tensors": shapes}


def decoded(path):
    return {
        tensor.name: np.array(gguf.dequantize(tensor.data, tensor.tensor_type))
        for tensor in gguf.GGUFReader(path).tensors
    }


def quantize_with_both(folder, source, recipe, *flags):
    """Runs in `folder`, where flags may name files. Returns our file and theirs."""
    ingot("quantize", *LIKE_THEIRS, *flags, source, "ours.gguf", recipe, cwd=folder)
    llama("quantize", *flags, source, "theirs.gguf", recipe, 1, cwd=folder)
    return folder / "ours.gguf", folder / "theirs.gguf"


def refusal(folder, *arguments, expect=1):
    """The message of a run that must fail and leave `folder` as it was."""
    before = sorted(folder.iterdir())
    result = ingot("quantize", *arguments, expect=expect, cwd=folder)
    assert sorted(folder.iterdir()) == before
    assert result.stdout == ""
    return result.stderr
