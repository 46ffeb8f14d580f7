"""Calibration files made and read by NumPy and the `gguf` package, from docs/calibrate.md alone."""

from dataclasses import dataclass

import gguf
import numpy as np

from tests.support.synthetic_gguf import write_all

PANEL = 32
BF16 = gguf.GGMLQuantizationType.BF16


@dataclass
class Factor:
    squares: np.ndarray  # the Hessian's diagonal
    order: np.ndarray
    panels: np.ndarray  # BF16, as bytes
    pivots: np.ndarray | None = None


def correlated_hessian(random, columns):
    """A few strong directions, and columns of very different sizes, as real inputs have."""
    directions = random.standard_normal((columns, columns // 8))
    sizes = random.lognormal(size=columns)
    return (directions @ directions.T / (columns // 8) + 0.1 * np.eye(columns)) * np.outer(
        sizes, sizes
    )


def exact_coefficients(hessian, order):
    """[earlier, later], from H = U D U' with ones on U's diagonal."""
    backward = order[::-1]
    lower = np.linalg.cholesky(hessian[np.ix_(backward, backward)])
    return np.triu((lower / np.diag(lower))[::-1, ::-1], 1)


def factor_of(hessian, has_pivots=False):
    """With pivots, the order keeps panels whole; without, it is that of older files."""
    run = PANEL if has_pivots else 1
    firsts = run * np.argsort(-np.diag(hessian).reshape(-1, run).sum(axis=1), kind="stable")
    order = (firsts[:, None] + np.arange(run)).ravel()
    roots = np.diag(np.linalg.cholesky(hessian[np.ix_(order[::-1], order[::-1])]))
    pivots = roots[::-1] ** 2 if has_pivots else None
    coefficients = exact_coefficients(hessian, order).astype("f4")
    ends = range(PANEL, len(order) + 1, PANEL)
    panels = np.concatenate([coefficients[:end, end - PANEL : end].ravel() for end in ends])
    return Factor(np.diag(hessian), order, gguf.quantize(panels, BF16), pivots)


def coefficients_of(factor):
    values = gguf.dequantize(factor.panels, BF16)
    coefficients = np.zeros((len(factor.order),) * 2, "f4")
    for end in range(PANEL, len(factor.order) + 1, PANEL):
        panel, values = values[: end * PANEL], values[end * PANEL :]
        coefficients[:end, end - PANEL : end] = panel.reshape(end, PANEL)
    return coefficients


def write_calibration(path, factors, shared=None, costs=None, version=1):
    """`factors` gives a tensor's one Factor; `shared` the tensor whose input another has; `costs`
    a tensor's {type name: divergence}."""
    writer = gguf.GGUFWriter(path, "")
    writer.add_type("calibration")
    writer.add_uint32("calibration.version", version)
    for name, owner in ({name: name for name in factors} | (shared or {})).items():
        factor = factors[owner]
        writer.add_tensor(f"{name}.in_sum2", factor.squares.astype("f4")[None])
        writer.add_tensor(f"{name}.counts", np.ones((1, 1), "f4"))
        if name != owner:
            writer.add_string(f"calibration.input_of.{name}", owner)
            continue
        writer.add_tensor(f"{name}.which", np.zeros(1, "i4"))
        writer.add_tensor(f"{name}.order", factor.order.astype("i4")[None])
        writer.add_tensor(f"{name}.factor", factor.panels[None], raw_dtype=BF16)
        if factor.pivots is not None:
            writer.add_tensor(f"{name}.pivots", factor.pivots.astype("f4")[None])
    for name, by_type in (costs or {}).items():
        table = np.full(64, -1, "f4")
        for type_name, cost in by_type.items():
            table[gguf.GGMLQuantizationType[type_name]] = cost
        writer.add_tensor(f"{name}.costs", table)
    write_all(writer)
    return path


def read_tensors(path):
    return {tensor.name: tensor.data for tensor in gguf.GGUFReader(path).tensors}


def read_factors(path, name):
    """{matrix number: Factor}."""
    tensors = read_tensors(path)
    parts = (tensors.get(f"{name}.{part}", np.zeros((0, 0))) for part in ("order", "factor"))
    numbers = np.ravel(tensors.get(f"{name}.which", []))
    return {
        int(number): Factor(tensors[f"{name}.in_sum2"][number], order, panels)
        for number, order, panels in zip(numbers, *parts, strict=True)
    }
