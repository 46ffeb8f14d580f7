import importlib
import sys
import warnings

import pytest

from tests.support.packaging import make
from tests.support.programs import BUILD, run


def pytest_collection_modifyitems(items):
    for item in items:
        if "wheel" in item.fixturenames:
            item.add_marker(pytest.mark.ordinary_build)


@pytest.fixture(scope="session")
def wheel():
    """`make test` has made it already."""
    make("wheel")
    (path,) = BUILD.glob("wheels/*.whl")
    return path


@pytest.fixture(scope="session")
def site(wheel, tmp_path_factory):
    """A folder that the wheel is installed in; the programs are in its bin."""
    folder = tmp_path_factory.mktemp("site")
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "-t", folder, wheel)
    return folder


@pytest.fixture(scope="session")
def ingot(site):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        return importlib.import_module("ingot")


@pytest.fixture(autouse=True)
def outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def without_stray_warnings(request):
    """xdist's first process would import a warning's class, but lacks the wheel."""
    with warnings.catch_warnings():
        if "ingot" in request.fixturenames:
            warnings.simplefilter("ignore", request.getfixturevalue("ingot").IngotWarning)
        yield


@pytest.fixture
def set_env(monkeypatch):
    def set_all(variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    return set_all
