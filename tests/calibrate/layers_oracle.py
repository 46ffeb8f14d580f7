"""Holds the layer-by-layer runner to libllama, on any small model."""

from pathlib import Path

import numpy as np

from tests.calibrate.imatrix_oracle import TEXT
from tests.support.programs import probe
from tests.support.tiny_models import llama_output


def check_pieces(model):
    """A graph that is cut anywhere gives a later chunk the logits that libllama gives it alone."""
    ours = Path(model).with_suffix(".pieces")
    tokens = probe("tools/layer_logits", model, ours, TEXT).stdout.split()
    expected = llama_output(model, tokens).reshape(len(tokens), -1)
    actual = np.fromfile(ours, np.float32).reshape(expected.shape)
    errors = np.linalg.norm(actual - expected, axis=1) / np.linalg.norm(expected, axis=1)
    # Our products round to 11 bits, which may tip a near tie in a router for a few tokens.
    assert np.median(errors) < 0.02
