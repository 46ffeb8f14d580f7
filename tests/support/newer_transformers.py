"""Cases whose class only a newer transformers has. It cannot share a process with the pinned one,
so a second process, started on first use, saves those models and runs them.
"""

import functools
import os
import pickle
import subprocess
import sys
import traceback
from pathlib import Path

from tests.support import tiny_models
from tests.support.programs import ORACLES, ROOT

PACKAGES = ORACLES / "newer"


@functools.cache
def worker():
    assert PACKAGES.is_dir(), "run scripts/setup.sh test"
    return subprocess.Popen(
        [sys.executable, "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        cwd=ROOT,
        env=os.environ | {"PYTHONPATH": str(PACKAGES)},
    )


def save_and_run(case, folder):
    """`tiny_models.save_and_run`, by whichever transformers has the case's class."""
    if not case.is_newer:
        return tiny_models.save_and_run(case, folder)
    pickle.dump((case.name, str(folder)), worker().stdin)
    worker().stdin.flush()
    output, failure = pickle.load(worker().stdout)
    assert not failure, failure
    return output


def serve():
    from tests.convert.families.cases import all_cases

    cases = {case.name: case for case in all_cases()}
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    while sys.stdin.buffer.peek():
        name, folder = pickle.load(sys.stdin.buffer)
        try:
            answer = tiny_models.save_and_run(cases[name], Path(folder)), None
        except Exception:
            answer = None, traceback.format_exc(limit=-2)
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    serve()
