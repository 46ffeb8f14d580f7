"""Three texts that share no source: one to calibrate on, one to tune on, one to report on.

Prose comes from Debian's `fortunes` package and code from the oracles' Python library.
"""

import sysconfig
from pathlib import Path

FORTUNES = Path("/usr/share/games/fortunes")
LIBRARY = Path(sysconfig.get_path("stdlib"))

SOURCES = {
    "calibration": (
        ["cookie", "computers", "people", "work", "art", "songs-poems"],
        ["argparse.py", "tarfile.py"],
    ),
    "tuning": (["politics", "law", "humorists"], ["difflib.py"]),
    "reporting": (["science", "literature", "education"], ["mailbox.py"]),
}
PASSAGE_CHARACTERS = 1000
ROUNDS = 24


def text(purpose: str) -> str:
    """Passages from each source in turn, so that even the first few chunks are a mixture."""
    prose, code = SOURCES[purpose]
    sources = [
        (FORTUNES / name).read_text(errors="ignore").replace("\n%\n", "\n\n") for name in prose
    ]
    sources += [(LIBRARY / name).read_text() for name in code]
    passages = []
    for round_index in range(1, ROUNDS + 1):
        for source in sources:
            start = source.index("\n\n", len(source) * round_index // (ROUNDS + 2))
            passages.append(source[start : start + PASSAGE_CHARACTERS].rpartition("\n")[0])
    return "".join(passages)
