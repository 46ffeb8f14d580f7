import pytest

from tests.support.synthetic_gguf import DENSE, write_model


@pytest.fixture(scope="session")
def dense(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("dense") / "dense.gguf", DENSE)
