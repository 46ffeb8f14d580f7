"""Makes one call of the library, in a process of its own.

A notebook may hold the only copy of a trained model. The library returns every failure that a
library can, but not the kernel's killing it for memory, or a crash in a GPU driver. In a worker
those are exceptions too, all memory comes back, and nothing is loaded beside torch.
"""

import contextlib
import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ingot import _library
from ingot._display import Display
from ingot._errors import IngotError, InputError, SystemFailure, UsageError
from ingot._results import Report

FAILURES = {1: InputError, 2: UsageError}
# Where the wheel's libcurl, which is Debian's, looks for certificate authorities.
SYSTEM_CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"
CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


@dataclass
class Outcome:
    report: Report | None = None
    failure: IngotError | None = None

    def checked_report(self) -> Report:
        if self.failure is not None:
            raise self.failure
        assert self.report is not None
        return self.report


def environment() -> dict[str, str]:
    variables = dict(os.environ)
    # `hf` is installed beside Python, which a notebook's PATH may lack.
    variables["PATH"] = os.pathsep.join([*os.get_exec_path(), os.path.dirname(sys.executable)])
    is_chosen = any(variables.get(name) for name in CERTIFICATE_VARIABLES)
    if not is_chosen and not os.path.exists(SYSTEM_CERTIFICATES):
        import certifi

        variables["SSL_CERT_FILE"] = certifi.where()
    return variables


@contextlib.contextmanager
def started_worker(request: object) -> Iterator["subprocess.Popen[bytes]"]:
    """However the block is left, the worker has ended afterwards."""
    # In a session of its own, it hears of Ctrl-C only from here.
    worker = subprocess.Popen(
        [sys.executable, "-S", _library.__file__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment(),
        start_new_session=True,
    )
    try:
        assert worker.stdin is not None
        worker.stdin.write(json.dumps(request).encode() + b"\n")
        worker.stdin.flush()
        yield worker
    finally:
        try:
            worker.communicate(b"stop\n")
        except KeyboardInterrupt:  # a second one does not wait
            os.killpg(worker.pid, signal.SIGKILL)
            worker.wait()
            raise


def explain_death(code: int) -> SystemFailure:
    if code == -signal.SIGKILL:
        cause = "was killed, perhaps for want of memory"
    elif code < 0:
        cause = f"ended with: {signal.strsignal(-code)}"
    else:
        cause = f"ended with status {code}; its message is on standard error"
    return SystemFailure(f"Ingot's worker process {cause}. The same call will resume")


def call(function: str, fields: dict[str, Any], display: Display) -> Outcome:
    outcome = Outcome()
    with contextlib.closing(display), started_worker([function, fields]) as worker:
        assert worker.stdout is not None
        for line in worker.stdout:
            if not line.endswith(b"\n"):
                break
            match json.loads(line):
                case ["end", 0, _]:
                    return outcome
                case ["end", status, message]:
                    outcome.failure = FAILURES.get(status, SystemFailure)(message)
                    return outcome
                case ["report", text]:
                    outcome.report = json.loads(text)
                case [name, *values]:
                    getattr(display, name)(*values)
    raise explain_death(worker.returncode)
