import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

from tests.support import synthetic_gguf
from tests.support.programs import ingot

CHUNK = 128
ONE_LAYER = replace(synthetic_gguf.DENSE, layers=1)


@dataclass
class Calibrated:
    model: Path
    text: Path
    file: Path
    plain: Path
    report: dict
    said: str


def write_text(path, characters, seed=0):
    """Each character is one token of a synthetic model, and some are far commoner than others."""
    random = np.random.default_rng(seed)
    letters = [chr(code) for code in range(ord("A"), ord("z") + 1) if chr(code).isalpha()]
    odds = 1 / np.arange(1, len(letters) + 1)
    path.write_text("".join(random.choice(letters, characters, p=odds / odds.sum())))
    return path


def calibrate(folder, design, *flags, chunks=8):
    model = synthetic_gguf.write_model(folder / "model.gguf", design, dtype="F32")
    text = write_text(folder / "text.txt", (chunks + 2) * CHUNK)
    file, plain = folder / "model.calib", folder / "model.imatrix.gguf"
    sizes = ("-c", CHUNK, "--chunks", chunks, "-t", 1, "--device", "cpu")
    outputs = ("-o", file, "--save-imatrix", plain, "--json", "--verbose")
    result = ingot("calibrate", model, "-f", text, *sizes, *outputs, *flags)
    return Calibrated(model, text, file, plain, json.loads(result.stdout), result.stderr)


@pytest.fixture(scope="session")
def dense(tmp_path_factory):
    return calibrate(tmp_path_factory.mktemp("dense"), ONE_LAYER)
