"""Error feedback in `quantize`, from calibration files that NumPy makes."""

import json
import os
from dataclasses import replace
from pathlib import Path

import gguf
import numpy as np
import pytest

from tests.core.backends.test_devices import LAVAPIPE, VALIDATION
from tests.support import synthetic_gguf
from tests.support.programs import file_hash, ingot
from tests.support.synthetic_calibration import (
    BF16,
    Factor,
    coefficients_of,
    correlated_hessian,
    factor_of,
    read_tensors,
    write_calibration,
)

TYPES = ["Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K", "IQ4_NL", "IQ4_XS"]
NAME = "blk.0.ffn_down.weight"
# More rows than one sweep takes, and no whole number of strips.
ROWS, COLUMNS = 301, 512


class Case:
    def __init__(self, folder, weights, factor):
        self.folder, self.weights, self.factor = folder, weights, factor
        self.model = synthetic_gguf.write_model(
            folder / "in.gguf", dtype="F32", tensors={NAME: weights}
        )
        self.file = write_calibration(folder / "in.calib", {NAME: factor})

    def quantize(self, types, *flags, **options):
        """Returns the run, and each type's file."""
        name = "-".join(["{FTYPE}", *map(str, flags)])
        arguments = ("--imatrix", self.file, "--pure", *flags, self.model, self.folder / name)
        result = ingot("quantize", *arguments, ",".join(types), "--json", "--ignore=*", **options)
        outputs = json.loads(result.stdout)["outputs"] if result.returncode == 0 else []
        return result, [Path(output["files"][0]["path"]) for output in outputs]


def decoded(path):
    tensor = gguf.GGUFReader(path).tensors[0]
    return gguf.dequantize(tensor.data, tensor.tensor_type)


@pytest.fixture(scope="module")
def hessian():
    return correlated_hessian(np.random.default_rng(1), COLUMNS)


@pytest.fixture(scope="module")
def case(tmp_path_factory, hessian):
    weights = np.random.default_rng(2).standard_normal((ROWS, COLUMNS), "f4") / 50
    weights[1], weights[2, :256], weights[3], weights[4] = 0, 0, 1e-40, weights[4] * 1e5
    return Case(tmp_path_factory.mktemp("feedback"), weights, factor_of(hessian))


@pytest.fixture(scope="module")
def files(case):
    """{type: (with feedback, without)}."""
    pairs = zip(case.quantize(TYPES)[1], case.quantize(TYPES, "--no-feedback")[1], strict=True)
    return dict(zip(TYPES, pairs, strict=True))


def loss(case, hessian, values):
    errors = (values - case.weights)[5:]
    return np.sum(errors @ hessian * errors)


@pytest.mark.parametrize("name", TYPES)
def test_feedback_lowers_the_error_in_the_output(case, hessian, files, name):
    fed, plain = map(decoded, files[name])
    assert loss(case, hessian, fed) < 0.4 * loss(case, hessian, plain)
    assert np.isfinite(fed).all() and not fed[1].any() and not fed[2, :256].any()


def test_pivots_lower_it_further_and_serve_the_codebooks(case, hessian, tmp_path_factory):
    factor = factor_of(hessian, has_pivots=True)
    (searched, codebook), (unsearched, plain) = (
        Case(tmp_path_factory.mktemp("pivots"), case.weights, each).quantize(["Q4_K", "IQ2_XS"])[1]
        for each in (factor, replace(factor, pivots=None))
    )
    assert loss(case, hessian, decoded(searched)) < 0.97 * loss(case, hessian, decoded(unsearched))
    assert loss(case, hessian, decoded(codebook)) < 0.5 * loss(case, hessian, decoded(plain))
    assert "quantize.feedback" in gguf.GGUFReader(codebook).fields
    assert "quantize.feedback" not in gguf.GGUFReader(plain).fields


def test_it_rounds_as_gptq_does(case, hessian, files):
    """The published algorithm, which inverts the Hessian, on the same steps and order."""
    fed, plain = (read_tensors(path)[NAME].reshape(ROWS, -1, 18)[..., :2] for path in files["Q4_0"])
    assert np.array_equal(fed, plain)
    order = case.factor.order
    steps = np.repeat(fed.copy().view("f2")[..., 0], 32, axis=1).astype("f8")[:, order]
    upper = np.linalg.cholesky(np.linalg.inv(hessian[np.ix_(order, order)])).T
    targets, rounded = case.weights[:, order].astype("f8"), np.zeros((ROWS, COLUMNS))
    for k, column in enumerate(order):
        levels = np.divide(targets[:, k], steps[:, k], where=steps[:, k] != 0, out=np.zeros(ROWS))
        rounded[:, column] = steps[:, k] * np.clip(np.rint(levels), -8, 7)
        targets[:, k:] -= np.outer(targets[:, k] - rounded[:, column], upper[k, k:] / upper[k, k])
    ours = decoded(files["Q4_0"][0])
    assert np.mean(ours[:, order[:64]] == rounded[:, order[:64]]) > 0.99
    assert loss(case, hessian, ours) == pytest.approx(loss(case, hessian, rounded), rel=0.02)


def test_coefficients_of_zero_change_nothing(case, files, tmp_path):
    idle = Case(tmp_path, case.weights, replace(case.factor, panels=0 * case.factor.panels))
    assert not coefficients_of(idle.factor).any()
    for path, name in zip(idle.quantize(TYPES)[1], TYPES, strict=True):
        assert np.mean(decoded(path) == decoded(files[name][1])) > 0.9999, name


def test_every_instruction_set_and_thread_count_gives_the_same_bytes(case, files):
    listing = ingot("quantize", "--version", env={"VK_ICD_FILENAMES": os.devnull}).stdout
    devices = [word for word in listing.split() if word.startswith("cpu:")]
    assert devices
    for threads, device in enumerate(devices, 3):
        paths = case.quantize(TYPES, "--device", device, "-t", threads)[1]
        assert list(map(file_hash, paths)) == [file_hash(files[name][0]) for name in TYPES]


@pytest.mark.ordinary_build
def test_vulkan_gives_the_same_bytes(case, files):
    """Levels around zero, levels from an offset, and uneven ones."""
    types = ["Q4_0", "Q4_1", "IQ4_NL"]
    result, paths = case.quantize(types, "--device", "vulkan", env=LAVAPIPE | VALIDATION)
    assert "llvmpipe" in result.stdout and "Validation" not in result.stdout + result.stderr
    assert list(map(file_hash, paths)) == [file_hash(files[name][0]) for name in types]


@pytest.mark.ordinary_build
def test_vulkan_takes_a_factor_that_is_larger_than_its_buffer(tmp_path):
    random, columns = np.random.default_rng(3), 3072
    coefficients = random.standard_normal(columns * (columns + 32) // 2, "f4") / 100
    factor = Factor(
        np.ones(columns), random.permutation(columns), gguf.quantize(coefficients, BF16)
    )
    wide = Case(tmp_path, random.standard_normal((9, columns), "f4"), factor)
    paths = [
        wide.quantize(["Q4_0"], "--device", name, env=LAVAPIPE)[1] for name in ("cpu", "vulkan")
    ]
    assert file_hash(*paths[0]) == file_hash(*paths[1])


@pytest.mark.parametrize("has_pivots", [False, True])
def test_validate_raises_no_false_alarm(tmp_path, has_pivots):
    """With a few inputs that are hundreds of times the rest, as real models have."""
    design, random = replace(synthetic_gguf.DENSE, layers=1), np.random.default_rng(4)
    model = synthetic_gguf.write_model(tmp_path / "in.gguf", design)
    factors = {}
    for name, shape in synthetic_gguf.tensor_shapes(design).items():
        if synthetic_gguf.is_matrix(name, shape):
            sizes = np.where(np.arange(shape[1]) % 100 == 7, 300, 1)
            hessian = correlated_hessian(random, shape[1]) * np.outer(sizes, sizes)
            diagonal = np.diag(hessian)
            factors[name] = factor_of(
                0.9 * hessian + np.diag(0.1 * diagonal + 1e-4 * diagonal.mean()), has_pivots
            )
    flags = ("--imatrix", write_calibration(tmp_path / "in.calib", factors), "--pure", "--validate")
    types = TYPES + ["IQ1_S", "IQ2_XXS", "IQ3_XXS"] * has_pivots
    ingot("quantize", *flags, model, tmp_path / "out-{ftype}.gguf", ",".join(types))
    ingot("validate", *tmp_path.glob("out-*"), "--against", model)
    other = synthetic_gguf.write_model(
        tmp_path / "other.gguf", design, tensors=synthetic_gguf.weights(design, 1)
    )
    said = ingot("validate", *tmp_path.glob("out-*"), "--against", other, "--json", expect=1).stdout
    for file in json.loads(said)["files"]:
        assert {finding["subject"] for finding in file["findings"]} >= set(factors)


def repeated(factor):
    return replace(factor, order=np.append(factor.order[:-1], factor.order[0]))


def with_nan(factor):
    return replace(factor, panels=np.append(factor.panels[:-2], np.full(2, 255, "u1")))


@pytest.mark.parametrize(
    "damage",
    [
        repeated,
        with_nan,
        lambda factor: replace(factor, order=factor.order + 1),
        lambda factor: replace(factor, panels=factor.panels[:-64]),
        lambda factor: replace(factor, pivots=np.full(COLUMNS, np.nan)),
        lambda factor: replace(factor, pivots=np.ones(COLUMNS - 32)),
    ],
)
def test_a_damaged_factor_is_refused(case, tmp_path, damage):
    said = Case(tmp_path, case.weights, damage(case.factor)).quantize(["Q4_K"], expect=1)[0].stderr
    assert "in.calib" in said and NAME in said and "is damaged" in said
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.calib", "in.gguf"]


def test_a_later_version_is_refused(case, tmp_path):
    file = write_calibration(tmp_path / "new.calib", {NAME: case.factor}, version=2)
    result = ingot("quantize", "--imatrix", file, case.model, tmp_path / "q", "Q4_0", expect=1)
    assert "version 2" in result.stderr and "update Ingot" in result.stderr
