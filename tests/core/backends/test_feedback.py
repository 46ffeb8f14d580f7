"""Error feedback gives the CPU's bytes on the GPU interfaces that run without a GPU."""

import pytest

from tests.core.backends.test_devices import LAVAPIPE, VALIDATION
from tests.support.programs import probe

pytestmark = pytest.mark.ordinary_build


def compare(device, env):
    result = probe("core/backends/feedback_test", device, env=env)
    assert "[  PASSED  ] 2 test(s)" in result.stdout + result.stderr
    return result.stdout + result.stderr


def test_vulkan_gives_the_same_bytes():
    said = compare("vulkan", LAVAPIPE | VALIDATION)
    assert "llvmpipe" in said and "Validation" not in said


def test_opencl_gives_the_same_bytes(tmp_path):
    env = {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd", "POCL_CACHE_DIR": str(tmp_path)}
    assert "opencl:0 (" in compare("opencl", env)
