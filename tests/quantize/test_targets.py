"""--target-size and --target-bpw."""

import json
import re
from dataclasses import replace

import gguf
import numpy as np
import pytest

from tests.support import synthetic_gguf
from tests.support.programs import file_hash, ingot, llama
from tests.support.synthetic_calibration import factor_of, write_calibration

DESIGN = replace(synthetic_gguf.DENSE, layers=4)
MATRICES = {
    name: shape
    for name, shape in synthetic_gguf.tensor_shapes(DESIGN).items()
    if synthetic_gguf.is_matrix(name, shape)
}
TYPES = ["Q2_K", "Q3_K", "IQ4_XS", "Q4_K", "Q5_K", "Q6_K", "Q8_0"]
UNMEASURED = "blk.2.ffn_up.weight"


def size_of(name, type_name):
    values, size = gguf.GGML_QUANT_SIZES[gguf.GGMLQuantizationType[type_name]]
    return int(np.prod(MATRICES[name])) // values * size


@pytest.fixture(scope="module")
def costs():
    """Each further bit quarters the cost, from a sensitivity of the tensor's own."""
    random = np.random.default_rng(0)
    found = {}
    for name, shape in MATRICES.items():
        sensitivity = random.lognormal(sigma=1.5)
        found[name] = {
            t: sensitivity * 4 ** (-8 * size_of(name, t) / np.prod(shape)) for t in TYPES
        }
    return found


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, costs):
    folder = tmp_path_factory.mktemp("targets")
    plain = {columns: factor_of(np.eye(columns)) for columns in (256, 512)}
    factors = {name: plain[shape[1]] for name, shape in MATRICES.items()}
    measured = {name: table for name, table in costs.items() if name != UNMEASURED}
    file = write_calibration(folder / "in.calib", factors, costs=measured)
    return "--imatrix", file, synthetic_gguf.write_model(folder / "in.gguf", DESIGN)


def planned(*arguments):
    return json.loads(ingot("quantize", "--json", *arguments).stdout)["outputs"][0]


def types_of(output):
    return {tensor["name"]: tensor["type"] for tensor in output["tensors"]}


def stored_types(path):
    return {tensor.name: tensor.tensor_type.name for tensor in gguf.GGUFReader(path).tensors}


def test_a_target_is_never_exceeded_and_is_met_within_a_hundredth(inputs):
    for bits in np.random.default_rng(1).uniform(2.8, 12, 20):
        output = planned("--dry-run", "--target-bpw", bits, *inputs)
        assert 0.99 * bits <= output["bits_per_weight"] <= bits
        size = int(output["weights"] * bits / 8)
        assert 0.99 * size <= planned("--dry-run", "--target-size", size, *inputs)["bytes"] <= size


def test_the_files_on_the_disk_meet_it_split_or_not(inputs, tmp_path):
    for name, flags in {"whole": [], "split": ["--split-max-size", "200K"]}.items():
        ingot("quantize", "--target-size", "1.5M", *flags, *inputs, tmp_path / f"{name}.gguf")
        paths = sorted(tmp_path.glob(f"{name}*"))
        assert 0.99 * 1.5e6 <= sum(path.stat().st_size for path in paths) <= 1.5e6
        assert (len(paths) > 1) == bool(flags) and np.isfinite(synthetic_gguf.perplexity(paths[0]))


@pytest.mark.parametrize("bits", [3.2, 4.5, 6])
def test_the_choice_is_near_the_best_possible(inputs, costs, bits):
    chosen = types_of(planned("--dry-run", "--target-bpw", bits, *inputs))
    names = [name for name in MATRICES if name != UNMEASURED]
    budget = sum(size_of(name, chosen[name]) for name in names) // 8
    least = np.zeros(budget + 1)
    for name in names:
        before, least = least, np.full(budget + 1, np.inf)
        for type_name, cost in costs[name].items():
            size = size_of(name, type_name) // 8
            least[size:] = np.minimum(least[size:], before[:-size] + cost)
    assert sum(costs[name][chosen[name]] for name in names) <= 1.02 * least[-1]


def test_a_tensor_that_was_not_measured_gets_a_middling_type(inputs):
    chosen = types_of(planned("--dry-run", "--target-bpw", 4.5, *inputs))
    assert chosen[UNMEASURED] in {"IQ4_XS", "Q4_K", "Q5_K"}


def test_the_users_types_stand(inputs):
    flags = (
        "--tensor-type",
        "attn_v=f16",
        "--token-embedding-type",
        "q2_k",
        "--leave-output-tensor",
    )
    output = planned("--dry-run", "--target-bpw", 5, *flags, *inputs)
    names = ["blk.3.attn_v.weight", "token_embd.weight", "output.weight"]
    assert [types_of(output)[name] for name in names] == ["F16", "Q2_K", "BF16"]
    assert 4.95 <= output["bits_per_weight"] <= 5


def test_the_saved_choice_replays_here_and_in_llama_quantize(inputs, tmp_path):
    first, again, theirs, saved = (
        tmp_path / name for name in ("first", "again", "theirs", "types")
    )
    output = planned("--target-bpw", 6.5, "--save-tensor-types", saved, *inputs, first)
    assert len(set(types_of(output).values())) > 3
    ingot("quantize", "--tensor-type-file", saved, *inputs, again, output["type"])
    assert file_hash(again) == file_hash(first)
    llama("quantize", "--tensor-type-file", saved, inputs[-1], theirs, output["type"], 1)
    assert stored_types(theirs) == stored_types(first)


def test_too_small_a_target_names_the_least_that_works(inputs):
    for flag in ("--target-size", "--target-bpw"):
        said = ingot("quantize", "--dry-run", flag, 1, *inputs, expect=1).stderr
        least = re.search(r"cannot be made smaller than ([\d.]+)", said)[1]
        assert "Q2_K" in types_of(planned("--dry-run", flag, least, *inputs)).values()


def test_too_large_a_target_loses_nothing_and_says_so(inputs):
    result = ingot("quantize", "--dry-run", "--json", "--target-size", "1G", *inputs)
    assert set(types_of(json.loads(result.stdout)["outputs"][0]).values()) == {"F32", "BF16"}
    assert "no finer type fits" in result.stderr


def test_without_measured_costs_a_target_is_met_by_priors(inputs, tmp_path):
    plain = synthetic_gguf.write_importance(tmp_path / "i.gguf", synthetic_gguf.importance(DESIGN))
    factors = {"blk.3.attn_q.weight": factor_of(np.eye(256))}
    bare = write_calibration(tmp_path / "bare.calib", factors)
    targets = sorted(np.random.default_rng(2).uniform(3, 14, 6).round(2))
    for flags in [[], ["--calibrate", "off"], ["--imatrix", plain], ["--imatrix", bare]]:
        words = ("--dry-run", "--json", "--target-bpw", ",".join(map(str, targets)), *flags)
        result = ingot("quantize", *words, inputs[-1])
        assert "divergence" not in result.stderr + result.stdout
        for bits, output in zip(targets, json.loads(result.stdout)["outputs"], strict=True):
            assert 0.99 * bits <= output["bits_per_weight"] <= bits


def test_priors_favour_values_and_the_ends_and_spare_experts(tmp_path):
    def bits(design):
        source = synthetic_gguf.write_model(tmp_path / "in.gguf", design)
        tensors = planned("--dry-run", "--target-bpw", 3.5, source)["tensors"]
        return {t["name"].removesuffix(".weight"): t["bits_per_weight"] for t in tensors}

    dense = bits(replace(DESIGN, layers=8))
    assert dense["blk.4.attn_v"] > dense["blk.4.attn_q"]
    assert min(dense["blk.0.ffn_down"], dense["blk.7.ffn_down"]) > dense["blk.4.ffn_down"]
    assert dense["output"] > dense["token_embd"]
    sparse = bits(replace(DESIGN, experts=8))
    assert sparse["blk.2.attn_output"] > sparse["blk.2.ffn_down_exps"]


def test_types_that_need_importance_go_only_to_tensors_that_get_it(inputs):
    for flags in ([], ["--calibrate", "off"]):
        output = planned("--dry-run", "--target-bpw", 2.9, *flags, inputs[-1])
        needy = [t for t in output["tensors"] if re.match("IQ[12]|IQ3_XXS", t["type"])]
        assert all(tensor["has_importance"] for tensor in needy) and bool(needy) != bool(flags)


def test_targets_and_types_share_a_run_and_give_the_bytes_of_their_own(inputs, tmp_path):
    source, alone = inputs[-1], tmp_path / "alone"
    targets = ("--target-size", "1.5M", "--target-bpw", "4.5,10")
    result = ingot("quantize", "--json", *targets, source, tmp_path / "{FTYPE}", "Q4_K_M,Q8_0")
    outputs = json.loads(result.stdout)["outputs"]
    assert [output["calibration"] for output in outputs] == [
        "quick",
        "off",
        "quick",
        "quick",
        "off",
    ]
    words = [["Q4_K_M"], ["Q8_0"], targets[:2], ["--target-bpw", 4.5], ["--target-bpw", 10]]
    for output, own in zip(outputs, words, strict=True):
        ingot("quantize", source, alone, *own)
        assert file_hash(alone) == file_hash(output["files"][0]["path"])


def test_wrong_targets_are_explained(inputs, tmp_path):
    several = (inputs[-1], tmp_path / "{ftype}.gguf")
    for words, expected in [
        (["--target-bpw", 4, "--pure", *several], "leave out --pure"),
        (["--target-bpw", "4,,5", *several], "needs a number"),
        (["--target-bpw", "nan", *several], "needs a number"),
        (["--target-size", "0", *several], "needs a size"),
        (["--target-bpw", "40,50", *several], "both come to BF16"),
        (["--target-bpw", "4,5", inputs[-1], tmp_path / "out.gguf"], "{ftype}"),
    ]:
        assert expected in ingot("quantize", *words, expect=2).stderr
    assert not list(tmp_path.iterdir())


def test_each_target_gets_a_true_name_of_its_own(inputs, tmp_path):
    for bits in (4.45, 4.55, 40):
        ingot("quantize", "--target-bpw", bits, *inputs, tmp_path / "{FTYPE}.gguf")
    assert len(list(tmp_path.iterdir())) == 3
    (largest,) = tmp_path.glob("BF16-16.0?bpw.gguf")
    assert set(stored_types(largest).values()) == {"BF16", "F32"}
    file_type = gguf.GGUFReader(largest).fields["general.file_type"].contents()
    assert file_type == gguf.LlamaFileType.MOSTLY_BF16
