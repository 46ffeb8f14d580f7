"""Saves the cases that need the newer transformers, each in its own folder under the given one."""

import sys
from pathlib import Path

from tests.convert.families.projector_cases import PROJECTORS

for projector in PROJECTORS:
    if projector.case.is_newer:
        projector.save(Path(sys.argv[1]) / str(projector))
