"""For `make wheel`: make_wheel.py BUILD packs BUILD/python as a wheel in BUILD/wheels.

auditwheel copies in the shared libraries that it needs, under names of their own. Their licences
must go with them, and are taken from Debian's packages.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def licences_of(library: Path) -> str:
    """Debian's copyright file for each library that this one loads, and the texts they refer to."""
    # dpkg knows a file under /lib or under /usr/lib, but not both.
    patterns = [
        "*" + os.path.realpath(path).removeprefix("/usr")
        for path in re.findall(r"=> (/\S+)", output_of("ldd", str(library)))
    ]
    packages = set(re.findall(r"^([^:\s]+):", output_of("dpkg-query", "-S", *patterns), re.M))
    text = "The libraries in ingot.libs are unchanged builds of these packages, with their source\n"
    text += "in the distribution's archive. Those that every Linux has are listed but not copied.\n"
    for package in sorted(packages):
        source = output_of("dpkg-query", "-Wf", "${source:Package} ${source:Version}\n", package)
        text += f"\n===== {package}, from {source.splitlines()[0]}\n\n"
        text += Path("/usr/share/doc", package, "copyright").read_text(errors="replace")
    for licence in sorted(Path("/usr/share/common-licenses").iterdir()):
        if str(licence) in text and not licence.is_symlink():
            text += f"\n===== {licence}\n\n{licence.read_text()}"
    return text


def main(build: Path) -> None:
    shutil.rmtree(build / "wheels", ignore_errors=True)
    with tempfile.TemporaryDirectory() as scratch:
        parts = Path(shutil.copytree(build / "python", Path(scratch, "parts")))
        (parts / "LICENSE.libraries").write_text(licences_of(parts / "libingot.so"))
        subprocess.run(
            [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", scratch],
            env=os.environ | {"INGOT_PYTHON_LIBRARY": str(parts)},
            check=True,
        )
        (plain,) = Path(scratch).glob("*.whl")
        repair = [sys.executable, "-m", "auditwheel", "repair", "-w", str(build / "wheels")]
        subprocess.run([*repair, str(plain)], check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
