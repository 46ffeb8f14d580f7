"""What `make deb` installs, used from outside the checkout."""

import re
import tarfile

import pytest

from tests.support.packaging import PROGRAMS, make
from tests.support.programs import BUILD, file_hash, ingot, run
from tests.support.synthetic_gguf import write_model


@pytest.fixture(scope="module")
def usr(tmp_path_factory):
    root = tmp_path_factory.mktemp("installed")
    make("deb")
    (package,) = BUILD.glob("ingot_*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends").stdout
    assert "libcurl" in depends
    assert not re.search("cuda|vulkan|llama|blas", depends)
    run("dpkg-deb", "--extract", package, root)
    return root / "usr"


@pytest.mark.ordinary_build
def test_the_programs_and_the_library_write_the_same_file(usr, tmp_path):
    source = write_model(tmp_path / "in.gguf")
    ingot("quantize", source, tmp_path / "built.gguf", "Q4_K_M")
    run(usr / "bin/ingot-quantize", source, "installed.gguf", "Q4_K_M", cwd=tmp_path)
    flags = run("pkg-config", "--cflags", "--libs", usr / "lib/pkgconfig/ingot.pc").stdout.split()
    run(
        "cc",
        "-Wall",
        "-Werror",
        usr / "share/doc/ingot/docs/examples/quantize.c",
        *flags,
        cwd=tmp_path,
    )
    assert "100%" in run("./a.out", source, "library.gguf", "Q4_K_M", cwd=tmp_path).stderr
    assert (
        len({file_hash(tmp_path / f"{name}.gguf") for name in ("built", "installed", "library")})
        == 1
    )
    assert "Q4_K_M" in run("./a.out", source, "x.gguf", "Q4_KM", cwd=tmp_path, expect=2).stderr


def test_the_library_exports_only_its_own_names(usr):
    names = run(
        "nm", "--defined-only", "--extern-only", "-j", usr / "lib/libingot.a"
    ).stdout.split()
    assert names == [
        f"ingot_{name}" for name in ("calibrate", "publish", "validate", "version", "write")
    ]


@pytest.mark.parametrize("name", PROGRAMS)
def test_each_program_has_a_version_and_a_manual_page(usr, name):
    assert re.match(
        r"Ingot \d.*\nDevices: cpu:", run(usr / f"bin/ingot-{name}", "--version").stdout
    )
    page = run("man", "--warnings", "-l", usr / f"share/man/man1/ingot-{name}.1.gz")
    assert page.stderr == ""
    assert f"Usage: ingot-{name}" in page.stdout
    assert "--threads" in page.stdout


@pytest.mark.parametrize(
    ("line", "completed"),
    [
        ("quantize --allow-", ["--allow-requantize"]),
        ("quantize in.gguf Q4_K_", ["Q4_K_L", "Q4_K_M", "Q4_K_S"]),
        ("convert --outtype BF", ["BF16"]),
        ("validate --device au", ["auto"]),
        ("gguf s", ["set", "show", "split"]),
        ("gguf hash --sha", ["--sha1", "--sha256"]),
    ],
)
def test_bash_completes(usr, line, completed):
    name, *words = line.split()
    script = """source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _ingot "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    completion = usr / f"share/bash-completion/completions/ingot-{name}"
    said = run("bash", "-c", script, "bash", completion, usr / f"bin/ingot-{name}", *words).stdout
    assert sorted(said.split()) == completed


def test_bare_names_install_and_uninstall(tmp_path):
    variables = (f"DESTDIR={tmp_path}/a root", "PREFIX=/opt/ingot", "PROGRAM_PREFIX=")
    make("install", *variables)
    assert (
        tuple(sorted(path.name for path in (tmp_path / "a root/opt/ingot/bin").iterdir()))
        == PROGRAMS
    )
    make("uninstall", *variables)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_the_tarball_holds_all_that_an_install_needs(tmp_path):
    make("dist")
    (tarball,) = BUILD.glob("ingot-*.tar.gz")
    with tarfile.open(tarball) as archive:
        archive.extractall(tmp_path, filter="data")
    (source,) = tmp_path.iterdir()
    assert (
        "scripts/install.sh"
        in run("make", "-n", "install", cwd=source, env={"MAKEFLAGS": ""}).stdout
    )
