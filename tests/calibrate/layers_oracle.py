"""Holds the layer-by-layer runner to libllama, and runs full calibration, on any small model."""

from pathlib import Path

import numpy as np
from gguf import GGUFReader

from tests.calibrate.imatrix_oracle import TEXT
from tests.support.programs import ingot, probe
from tests.support.tiny_models import llama_output


def check_pieces(model):
    """A graph that is cut anywhere gives a later chunk the logits that libllama gives it alone."""
    ours = Path(model).with_suffix(".pieces")
    tokens = probe("tools/layer_logits", model, ours, TEXT).stdout.split()
    expected = llama_output(model, tokens).reshape(len(tokens), -1)
    actual = np.fromfile(ours, np.float32).reshape(expected.shape)
    wrong = (actual - expected).astype(np.float64)
    errors = np.linalg.norm(wrong, axis=1) / np.linalg.norm(expected.astype(np.float64), axis=1)
    # Our products round to 11 bits, which may tip a near tie in a router for a few tokens.
    assert np.median(errors) < 0.02


def check_full_calibration(model, has_logits):
    """Full calibration writes a file that passes validation."""
    target = Path(model).with_suffix(".full.gguf")
    flags = ("--calibrate=full", "--calibration-tokens=512", "--allow-requantize", "--validate")
    ingot("quantize", *flags, model, target, "Q4_0", 1)
    reader = GGUFReader(target)
    # The oracle gives T5's decoder other tokens than calibration does.
    if has_logits and reader.fields["general.architecture"].contents() != "t5":
        assert reader.fields["quantize.calibration"].contents() == "full"
        check_pieces(model)
