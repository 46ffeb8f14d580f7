"""The wheel as a package. tests/run/clean_installs.sh tries it in a bare system."""

import os
import re
import signal
import sys
import zipfile
from pathlib import Path

from tests.support import programs
from tests.support.packaging import PROGRAMS
from tests.support.programs import PEER, ROOT, failing_disk, file_hash, run
from tests.support.synthetic_gguf import write_model

# What the manylinux standard lets a wheel count on.
EVERYWHERE = r"lib(c|m|z|dl|resolv|gcc_s|stdc\+\+)\.so"


def test_it_brings_its_libraries_and_their_licences(wheel, site):
    assert re.fullmatch(r"ingot-[\d.]+-py3-none-manylinux_\w+\.whl", wheel.name)
    library = site / "ingot/libingot.so"
    needed = dict(re.findall(r"(\S+) => (\S+)", run("ldd", library).stdout))
    outside = [name for name, path in needed.items() if not path.startswith(str(site))]
    assert [name for name in outside if not re.match(EVERYWHERE, name)] == []
    names = run("nm", "-D", "--defined-only", "-j", library).stdout.split()
    assert names and all(name.startswith("ingot_") for name in names)
    with zipfile.ZipFile(wheel) as archive:
        files = {Path(name).name: name for name in archive.namelist()}
        assert {"py.typed", "LICENSE", "LICENSE.llama.cpp"} <= files.keys()
        licences = archive.read(files["LICENSE.libraries"]).decode()
    assert "===== libcjson" in licences and "GNU LESSER GENERAL PUBLIC LICENSE" in licences


def test_the_programs_are_the_built_ones(site):
    env = {"PYTHONPATH": str(site)}
    assert set(PROGRAMS) == {path.stem for path in ROOT.glob("cli/programs/*.c")}
    for name in PROGRAMS:
        said = run(site / f"bin/ingot-{name}", "--help", env=env).stdout
        assert said == programs.ingot(name, "--help").stdout
    quantize = site / "bin/ingot-quantize"
    assert run(quantize, "--version", env=env).stdout.startswith("Ingot 0")
    words = (write_model(Path("in.gguf")), os.fsdecode(b"\xff.gguf"), "Q4_K_M", "-t", 1)
    run(quantize, "in.gguf", env=env, expect=2)
    stopping = env | failing_disk("pwrite", 12, signal.SIGINT)
    assert "Traceback" not in run(quantize, *words, env=stopping, expect=-signal.SIGINT).stderr
    assert "resuming" in run(quantize, *words, env=env).stderr
    programs.ingot("quantize", "in.gguf", "right.gguf", "Q4_K_M")
    assert file_hash(words[1]) == file_hash("right.gguf")


def test_the_library_lives_beside_torch_and_another_llama_cpp(site):
    source = write_model(Path("in.gguf"))
    host = Path(__file__).with_name("crowded_host.py")
    env = {"PYTHONPATH": str(site)}
    run(sys.executable, host, PEER / "libllama.so", source, "out.gguf", env=env)
    programs.ingot("quantize", source, "right.gguf", "Q4_K_M")
    assert file_hash("out.gguf") == file_hash("right.gguf")


def test_a_missing_build_dependency_is_named(wheel, tmp_path):
    """With no library in sight, it names each one that the Makefile asks for."""
    (packages,) = re.findall(r"^PACKAGES := (.*)", (ROOT / "Makefile").read_text(), re.M)
    env = {"PKG_CONFIG_LIBDIR": str(tmp_path), "PKG_CONFIG_PATH": "", "CXX": "no-such-compiler"}
    pip = (sys.executable, "-m", "pip", "wheel", "--no-build-isolation", "--no-deps", "--no-index")
    said = run(*pip, ROOT, env=env, expect=1).stderr
    (missing,) = re.findall(r"cannot find: (.*)\.", said)
    assert missing.split(", ") == ["c++", *packages.split()]
    assert "apt-get install g++ libcurl4-openssl-dev libcjson-dev" in said
    assert "Traceback" not in said


def test_a_callers_types_are_checked(site):
    Path("caller.py").write_text(
        "import ingot\n"
        "size: int = ingot.convert('org/model', ['q4_0'], split_max_size='2G').outputs[0].size\n"
        "ingot.validate(ingot.quantize('a.gguf', 'q4_0'), threads='2')\n"
    )
    env = {"PYTHONPATH": str(site)}
    said = run(sys.executable, "-m", "mypy", "--strict", "caller.py", env=env, expect=1).stdout
    assert re.findall(r"(\S+): error: Argument (\S+)", said) == [("caller.py:3", '"threads"')]
    assert "Found 1 error" in said
