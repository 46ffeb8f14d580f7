"""Holds quick calibration to llama-imatrix, on any small model."""

import json
import re
from pathlib import Path

import numpy as np
from gguf import GGUFReader

from tests.support.programs import ingot, llama

TOKENS = 128
# Below this many vectors, a matrix's importance is made up from a prior.
LEAST_VECTORS = 32
TEXT = " ".join(f"the {n} old tales, {n * n % 97} in total, are here;" for n in range(60))
# Matrices that llama-imatrix gives no entry.
PASSED_OVER = r"token_embd|output_hc_|cca_conv_grp|indexer\.attn_k|_norm_ada_"


def read_importance(path):
    """Each entry's sums of squares, [matrices, columns], and their counts, [matrices, 1]."""
    tensors = {
        tensor.name: np.array(tensor.data, np.float64) for tensor in GGUFReader(path).tensors
    }
    entries = {}
    for name, sums in tensors.items():
        if name.endswith(".in_sum2"):
            counts = tensors[name.replace(".in_sum2", ".counts")].reshape(-1, 1)
            entries[name.removesuffix(".in_sum2")] = (sums.reshape(len(counts), -1), counts)
    return entries


def measure(model, *flags):
    """Our importance of a GGUF file, and the matrices that its plan would quantize without any."""
    saved = Path(model).with_suffix(".ours.imatrix")
    arguments = ("--dry-run", "--json", "--save-imatrix", saved, "--allow-requantize", *flags)
    report = json.loads(ingot("quantize", *arguments, model, "Q4_0", 1).stdout)
    bare = [
        tensor["name"]
        for tensor in report["outputs"][0]["tensors"]
        if tensor["type"].startswith("Q") and not tensor["has_importance"]
    ]
    return read_importance(saved), bare


def disagreement(ours, theirs):
    """The largest relative error among one entry's matrices."""
    (sums, counts), (their_sums, their_counts) = ours, theirs
    if their_sums.size > sums.size:  # the runtime splits the matrix into groups of rows
        their_sums, their_counts = their_sums.reshape(-1, *sums.shape).mean(0), their_counts[:1]
        their_sums *= counts / their_counts
    their_counts = np.broadcast_to(their_counts, counts.shape)
    their_sums = their_sums.reshape(sums.shape)
    assert (sums.sum(axis=1) > 0).all()
    # Where the prior came in, theirs is a part of ours.
    difference = np.where(
        their_counts < LEAST_VECTORS, np.minimum(sums - their_sums, 0), sums - their_sums
    )
    return (np.linalg.norm(difference, axis=1) / np.linalg.norm(sums, axis=1)).max()


def idle_pattern(keys):
    """Matrices that a text is not multiplied with: tables, those for images, prediction layers,
    and the keys and values of layers that share another's cache."""
    layers = keys["block_count"]
    predicting = range(layers - keys.get("nextn_predict_layers", 0), layers)
    sharing = range(layers - keys.get("attention.shared_kv_layers", 0), layers)
    return "|".join(
        [
            "token_embd|_ape\\.|\\.vis_",
            *(rf"^blk\.{layer}\." for layer in predicting),
            *(rf"^blk\.{layer}\.attn_[kv]\." for layer in sharing),
        ]
    )


def compare(model, text, keys, has_logits):
    """Each matrix's disagreement with llama-imatrix on the text."""
    text_file, theirs = Path(model).with_suffix(".txt"), Path(model).with_suffix(".imatrix.gguf")
    text_file.write_text(text)
    ours, bare = measure(model, "--calibration-text", text_file, "--calibration-tokens", TOKENS)
    bare = [name for name in bare if not re.search(idle_pattern(keys), name)]
    assert ours and not bare, f"no importance for {bare}"
    if not has_logits:
        return {}
    settings = ("-c", TOKENS, "-b", TOKENS, "--chunks", 1, "-t", 1, "--no-ppl", "--process-output")
    exact = ("-ctk", "f32", "-ctv", "f32", "-fa", "off", "-fit", "off", "--parse-special")
    llama("imatrix", "-m", model, "-f", text_file, "-o", theirs, *settings, *exact)
    given = read_importance(theirs)
    assert not [name for name in ours if name not in given and not re.search(PASSED_OVER, name)]
    return {name: disagreement(ours[name], given[name]) for name in ours if name in given}


def check_quick_calibration(model, has_logits=True):
    """Every matrix gets importance, and it is llama-imatrix's wherever that tool gives one."""
    reader = GGUFReader(model)
    prefix = reader.fields["general.architecture"].contents() + "."
    keys = {
        name.removeprefix(prefix): field.contents()
        for name, field in reader.fields.items()
        if name.startswith(prefix)
    }
    is_partial = not any("blk.0." in tensor.name for tensor in reader.tensors)
    if is_partial or prefix.endswith("-assistant.") or "target_layers" in keys:
        said = ingot("quantize", "--dry-run", "--allow-requantize", model, "Q4_0").stderr
        assert "is not calibrated: it lacks layers" in said
        return
    # llama-imatrix itself rounds the activations that meet quantized weights.
    most = 0.1 if any(tensor.data.dtype == np.uint8 for tensor in reader.tensors) else 0.01
    # Our products round to 11 bits. That may tip a near tie in a router or an indexer and move a
    # token, but not on every text, as a fault would.
    for start in range(0, 400, 100):
        # llama-imatrix runs neither encoders nor T5.
        errors = compare(model, TEXT[start:], keys, has_logits and prefix != "t5.")
        wrong = {name: float(error) for name, error in errors.items() if error > most}
        if not wrong:
            return
    raise AssertionError(wrong)
