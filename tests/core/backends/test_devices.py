"""Every back end that runs here gives the same bytes: x86's instruction sets, NEON under
emulation, and the GPU code on lavapipe, Mesa's Vulkan driver for CPUs."""

import os
import re
from collections import defaultdict
from pathlib import Path

import pytest

from tests.support import synthetic_gguf
from tests.support.programs import BIN, BUILD, ROOT, file_hash, ingot, probe, run

pytestmark = pytest.mark.ordinary_build

TYPES = {path.stem.upper() for path in (ROOT / "core/kernels/types").glob("*.h")}
FLOAT_TYPES = {"F32", "F16", "BF16"}
ICD = next(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"), "no lavapipe")
# Narrow and unoptimised, it compiles five times sooner.
LAVAPIPE = {"VK_ICD_FILENAMES": str(ICD), "LP_NATIVE_VECTOR_WIDTH": "128", "GALLIVM_PERF": "nopt"}
NO_GPU = {"VK_ICD_FILENAMES": os.devnull, "OCL_ICD_VENDORS": os.devnull, "CUDA_VISIBLE_DEVICES": ""}
VALIDATION = {
    "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
    "VK_LAYER_ENABLES": "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT",
}
# A block of whole words, and one that a GPU pads.
SOME_TYPES = ["Q4_1", "Q5_0"]
# CUDA reserves a stack for every thread that a GPU can hold: 270,336 on an H100.
MOST_STACK_BYTES = 6 << 10


def hashes(result):
    """{device: {type: hash}} from kernel_check, which must have printed nothing else."""
    found = defaultdict(dict)
    for line in result.stdout.splitlines():
        assert line.endswith("\tok"), result.stdout
        device, name, digest, _ = line.split("\t")
        found[device.split()[0]][name] = digest
    return dict(found)


def make(*arguments):
    return run("make", "-s", "-C", ROOT, *arguments, env={"MAKEFLAGS": ""})


@pytest.fixture(scope="module")
def expected():
    return next(iter(hashes(probe("tools/kernel_check", "cpu")).values()))


@pytest.fixture(scope="module")
def lavapipe(tmp_path_factory):
    """Every type under the validation layers, and the folder of the shaders that Mesa was given."""
    shaders = tmp_path_factory.mktemp("shaders")
    env = {
        **LAVAPIPE,
        **VALIDATION,
        "LD_LIBRARY_PATH": str(BUILD / "tests/core/backends/mocks"),
        "MOCK_SHADER_FOLDER": str(shaders),
        "VK_LOADER_DEBUG": "layer",
    }
    return probe("tools/kernel_check", "vulkan", env=env), shaders


def test_every_instruction_set_gives_the_same_bytes(expected):
    found = hashes(probe("tools/kernel_check", "all", env=NO_GPU))
    flags = Path("/proc/cpuinfo").read_text().split()
    sets = {"sse2": "sse2", "avx2": "avx2", "avx512": "avx512vl", "neon": "asimd"}
    assert set(expected) == TYPES | FLOAT_TYPES
    assert found == {f"cpu:{name}": expected for name, flag in sets.items() if flag in flags}


def test_vulkan_gives_the_same_bytes_and_passes_validation(expected, lavapipe):
    result, _ = lavapipe
    assert hashes(result) == {"vulkan:0": expected}
    assert re.search("Insert.* layer.*VK_LAYER_KHRONOS_validation", result.stderr)


def test_no_shader_lets_the_driver_fuse_arithmetic_or_choose_its_rounding(lavapipe):
    shaders = list(lavapipe[1].iterdir())
    assert len(shaders) == 2 * len(TYPES)
    for shader in shaders:
        text = run("spirv-dis", "--raw-id", shader).stdout
        arithmetic = set(re.findall(r"(%\d+) = OpF(?:Add|Sub|Mul|Div) ", text))
        assert arithmetic == set(re.findall(r"OpDecorate (%\d+) NoContraction", text)) != set()
        assert re.search(r"OpExecutionMode %\d+ RoundingModeRTE 32", text)
        assert not re.search(r"OpDot|TimesScalar|OpFMod|OpFRem| (Fma|FMix|Sqrt|InverseSqrt) ", text)


def test_cuda_kernels_suit_old_drivers_and_neither_fuse_nor_approximate():
    if "has no cuda back end" in probe("tools/kernel_check", "cuda", env=NO_GPU, expect=1).stderr:
        pytest.skip("this build has no nvcc, and so no PTX to inspect")
    for name in TYPES:
        text = (BUILD / f"kernels/cuda/{name.lower()}.ptx").read_text()
        assert "\n.version 6.0\n.target sm_50\n" in text
        stacks = [int(size) for size in re.findall(r"__local_depot\d+\[(\d+)\]", text)]
        assert 0 < max(stacks) <= MOST_STACK_BYTES
        assert re.search(r"\bmul\.rn\.ftz\.f32", text)
        # Without a rounding mode, the driver may fuse a product with a sum.
        assert not re.findall(r"\bfma\.|\b(?:add|sub|mul)(?:\.ftz)?\.f32|\.approx|div\.full", text)


def test_vulkan_subgroups_may_be_wider_and_shaders_optimised(expected):
    env = {**LAVAPIPE, "LP_NATIVE_VECTOR_WIDTH": "256", "GALLIVM_PERF": ""}
    result = probe("tools/kernel_check", "vulkan", *SOME_TYPES, env=env)
    assert "256 bits" in result.stdout
    assert hashes(result) == {"vulkan:0": {name: expected[name] for name in SOME_TYPES}}


def test_neon_built_without_gpu_back_ends_gives_the_same_bytes(expected):
    build = BUILD / "aarch64"
    program = build / "kernel_check"
    settings = ["CC=aarch64-linux-gnu-gcc", "CFLAGS=-O1", "LDFLAGS=-static", "NATIVE=1"]
    make(f"BUILD={build}", "PACKAGES=libxxhash", *settings, program)
    assert hashes(run("qemu-aarch64", program, "all")) == {"cpu:neon": expected}
    for name in ["cuda", "vulkan", "opencl"]:
        assert f"no {name} back end" in run("qemu-aarch64", program, name, expect=1).stderr


def test_no_program_needs_a_gpu_library_to_start():
    assert not re.search("cuda|vulkan|OpenCL", run("readelf", "--dynamic", BIN / "quantize").stdout)


def test_a_file_is_the_same_from_the_cpu_and_from_vulkan(tmp_path):
    source = synthetic_gguf.write_model(tmp_path / "in.gguf")
    means = synthetic_gguf.importance(synthetic_gguf.DENSE)
    imatrix = synthetic_gguf.write_importance(tmp_path / "imatrix.gguf", means)
    for device, threads in [("cpu", 1), ("vulkan", 3)]:
        files = [source, tmp_path / f"{device}.gguf"]
        ingot(
            "quantize",
            "--device",
            device,
            "--imatrix",
            imatrix,
            *files,
            "Q4_0",
            threads,
            env=LAVAPIPE,
        )
    assert file_hash(tmp_path / "cpu.gguf") == file_hash(tmp_path / "vulkan.gguf")


@pytest.mark.parametrize("device", ["cuda", "vulkan:0", "opencl"])
def test_a_missing_gpu_is_refused_before_anything_is_written(tmp_path, device):
    source = synthetic_gguf.write_model(tmp_path / "in.gguf")
    result = ingot("quantize", "--device", device, source, "Q4_0", env=NO_GPU, expect=3)
    assert f"there is no device {device} here" in result.stderr
    assert list(tmp_path.iterdir()) == [source]
