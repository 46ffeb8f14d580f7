"""Turns Python's arguments into the programs' words."""

import os
import re
from collections.abc import Iterable, Mapping

from ingot._errors import UsageError

Name = str | os.PathLike[str]
Value = Name | int | float
Option = Value | bool | Iterable[Value] | Mapping[str, Value] | None
Types = str | Iterable[str]

# Options that name a model, and so may name a Hub repo.
MODEL_OPTIONS = ("against", "base", "lora")
# These take several values as one word with commas; any other option is repeated.
SIZE_TARGETS = ("target_size", "target_bpw", "fit")


def word(value: object) -> str:
    if not isinstance(value, str | os.PathLike | int | float):
        raise TypeError(f"expected a path, a string or a number, not {type(value).__name__}")
    text = os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)
    if "\0" in text:
        raise UsageError(f"{text!r} holds a NUL")
    return text


def path_word(value: Name | None) -> str | None:
    return None if value is None else os.path.expanduser(word(value))


def model_word(model: object) -> str:
    """The string org/name is a Hub repo unless org is a folder here, so that a slip in a local
    name never fetches a stranger's model."""
    name = os.path.expanduser(word(model))
    match = re.fullmatch(r"(\w[\w.-]*)/[\w.-]+(@.+)?", name)
    is_repo = match and not os.path.lexists(match[1]) and not name.endswith(".gguf")
    return f"hf://{name}" if is_repo and isinstance(model, str) else name


def types_word(types: Types | None) -> str | None:
    return None if types is None else word(types if isinstance(types, str) else ",".join(types))


def option_words(options: Mapping[str, Option]) -> list[str]:
    words = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is None or isinstance(value, bool):
            words += [flag] if value else []
        elif name in MODEL_OPTIONS:
            words.append(f"{flag}={model_word(value)}")
        elif isinstance(value, Mapping):
            words += [f"{flag}={word(key)}={word(item)}" for key, item in value.items()]
        elif isinstance(value, Iterable) and not isinstance(value, str | bytes):
            items = [word(item) for item in value]
            if name in SIZE_TARGETS and items:
                items = [",".join(items)]
            words += [f"{flag}={item}" for item in items]
        else:
            words.append(f"{flag}={word(value)}")
    return words
