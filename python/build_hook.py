"""Builds the C library when pip builds the package."""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# What the build runs or links, and the Debian package that has it.
TOOLS = {"make": "make", "cc": "gcc", "c++": "g++", "pkg-config": "pkg-config"}
TOOL_VARIABLES = {"cc": "CC", "c++": "CXX", "pkg-config": "PKG_CONFIG"}
LIBRARIES = {
    "libcurl": "libcurl4-openssl-dev",
    "libcjson": "libcjson-dev",
    "libxxhash": "libxxhash-dev",
    "zlib": "zlib1g-dev",
    "yaml-0.1": "libyaml-dev",
    "libpcre2-8": "libpcre2-dev",
    "libutf8proc": "libutf8proc-dev",
    "libcrypto": "libssl-dev",
}


def command_of(tool: str) -> list[str]:
    return os.environ.get(TOOL_VARIABLES.get(tool, ""), "").split() or [tool]


def missing_requirements() -> dict[str, str]:
    """Without pkg-config, every library counts as missing."""
    missing = {
        tool: package for tool, package in TOOLS.items() if not shutil.which(command_of(tool)[0])
    }
    can_ask = "pkg-config" not in missing
    return missing | {
        library: package
        for library, package in LIBRARIES.items()
        if not can_ask or subprocess.call([*command_of("pkg-config"), "--exists", library]) != 0
    }


def build_library(root: str) -> Path:
    if missing := missing_requirements():
        sys.exit(
            f"Ingot is compiled from C here, and cannot find: {', '.join(missing)}.\n"
            "On Debian or Ubuntu, run this and then pip again:\n\n"
            f"    apt-get install {' '.join(dict.fromkeys(missing.values()))}\n\n"
            "Or install a wheel of Ingot, which needs none of them."
        )
    # The build fetches llama.cpp with `python3 -m pip`, and this Python has pip.
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    jobs = f"-j{len(os.sched_getaffinity(0))}"
    command = ["make", "-s", jobs, "BUILD=build", "python-library"]
    if subprocess.call(command, cwd=root, env=os.environ | {"PATH": path}) != 0:
        sys.exit("Ingot could not be compiled; the cause is above.")
    return Path(root, "build/python")


class BuildHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if sys.platform != "linux":
            sys.exit("Ingot's Python package is for Linux. Elsewhere, use `make install`.")
        # `make wheel` has built it already.
        folder = Path(os.environ.get("INGOT_PYTHON_LIBRARY") or build_library(self.root))
        platform = sysconfig.get_platform().replace("-", "_")
        build_data.update(pure_python=False, tag=f"py3-none-{platform}")
        build_data["force_include"][str(folder / "libingot.so")] = "ingot/libingot.so"
        for licence in folder.glob("LICENSE.*"):
            build_data["extra_metadata"][str(licence)] = licence.name
