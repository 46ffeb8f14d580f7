"""Packs the build that is under test."""

from tests.support.programs import BIN, BUILD, ROOT, run

PROGRAMS = ("calibrate", "convert", "gguf", "publish", "quantize", "validate")


def make(*words):
    """Packs the programs that are under test, as they are."""
    built = [BUILD / "libingot.a", *(BIN / name for name in PROGRAMS)]
    flags = [f"--old-file={path.relative_to(ROOT)}" for path in built]
    places = (f"BUILD={BUILD.relative_to(ROOT)}", f"BIN={BIN.relative_to(ROOT)}")
    return run("make", *flags, *places, *words, cwd=ROOT, env={"MAKEFLAGS": ""})
