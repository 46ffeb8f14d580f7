"""Turns Hugging Face models into GGUF files, quantizes them, checks them and publishes them.

>>> ingot.convert("HuggingFaceTB/SmolLM2-135M-Instruct", outtype="q4_k_m", outfile="smol.gguf")

Each flag of a program is a keyword here: `split_max_size="2G"` is `--split-max-size 2G`.
True gives a bare flag, a list repeats it, and a dict repeats it as KEY=VALUE. After Ctrl-C or a
SystemFailure, the same call goes on where it stopped.
"""

from ingot._api import convert, publish, quantize, validate
from ingot._errors import (
    IngotError,
    IngotWarning,
    InputError,
    SystemFailure,
    UsageError,
    ValidationError,
)
from ingot._results import Conversion, Edition, Finding, Output, Progress, Publication, Validation

__all__ = [
    "Conversion",
    "Edition",
    "Finding",
    "IngotError",
    "IngotWarning",
    "InputError",
    "Output",
    "Progress",
    "Publication",
    "SystemFailure",
    "UsageError",
    "Validation",
    "ValidationError",
    "convert",
    "publish",
    "quantize",
    "validate",
]


def __getattr__(name: str) -> str:
    if name != "__version__":
        raise AttributeError(f"module 'ingot' has no attribute {name!r}")
    from importlib.metadata import version  # slow to import, and the programs start through here

    return version("ingot")
