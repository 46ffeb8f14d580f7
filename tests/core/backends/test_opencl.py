"""The OpenCL back end on PoCL, a driver for CPUs, with nothing in its cache."""

import pytest

from tests.core.backends.test_devices import hashes
from tests.support import synthetic_gguf
from tests.support.programs import file_hash, ingot, probe

pytestmark = pytest.mark.ordinary_build


@pytest.fixture(scope="module")
def pocl(tmp_path_factory):
    return {
        "OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd",
        "POCL_CACHE_DIR": str(tmp_path_factory.mktemp("pocl")),
    }


def test_every_type_gives_the_same_bytes(pocl):
    expected = next(iter(hashes(probe("tools/kernel_check", "cpu")).values()))
    assert hashes(probe("tools/kernel_check", "opencl", env=pocl)) == {"opencl:0": expected}


def test_a_file_is_the_same_as_from_the_cpu(pocl, tmp_path):
    source = synthetic_gguf.write_model(tmp_path / "in.gguf")
    means = synthetic_gguf.importance(synthetic_gguf.DENSE)
    imatrix = synthetic_gguf.write_importance(tmp_path / "imatrix.gguf", means)
    for device in ["cpu", "opencl:0"]:
        arguments = ["--device", device, "--imatrix", imatrix, source, tmp_path / f"{device}.gguf"]
        result = ingot("quantize", *arguments, "Q4_K_M", 3, env=pocl)
    assert "opencl:0 (" in result.stdout
    assert file_hash(tmp_path / "cpu.gguf") == file_hash(tmp_path / "opencl:0.gguf")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("-Dstatic=broken", "cannot compile a kernel (clBuildProgram, error -11): error:"),
        ("-D_cl_fmax=_cl_fmin", "blocks differ from the CPU's"),
    ],
)
def test_a_driver_that_compiles_wrongly_leaves_no_file(pocl, tmp_path, flags, words):
    source = synthetic_gguf.write_model(tmp_path / "in.gguf")
    output = tmp_path / "out.gguf"
    env = {**pocl, "POCL_EXTRA_BUILD_FLAGS": flags}
    result = ingot("quantize", "--device", "opencl", source, output, "Q4_1", env=env, expect=3)
    assert words in result.stderr
    assert not output.exists()


def test_a_device_beyond_the_last_is_refused(pocl):
    result = probe("tools/kernel_check", "opencl:7", env=pocl, expect=1)
    assert "there is no device opencl:7 here; the last is opencl:0" in result.stderr
