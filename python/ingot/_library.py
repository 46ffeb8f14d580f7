"""ingot.h through ctypes. Run as a script, it is the worker that _worker.py starts.

The worker reads one request as a line of JSON, and writes each callback as a line too. Anything
more on its input, or the end of it, stops the run. It imports only the standard library.
"""

import contextlib
import ctypes
import json
import os
import resource
import select
import sys
from collections.abc import Callable
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from typing import Any

MESSAGE_BYTES = 8192

OnProgress = CFUNCTYPE(c_int, c_void_p, c_uint64, c_uint64)
OnText = CFUNCTYPE(None, c_void_p, c_char_p)
ShouldStop = CFUNCTYPE(c_int, c_void_p)


class Request(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("source", c_char_p),
        ("output", c_char_p),
        ("type", c_char_p),
        ("importance", c_char_p),
        ("device", c_char_p),
        ("threads", c_int),
        ("validate", c_int),
        ("progress", OnProgress),
        ("notice", OnText),
        ("user", c_void_p),
        ("options", POINTER(c_char_p)),
        ("report", OnText),
        ("warning", OnText),
        ("task", OnText),
        ("should_stop", ShouldStop),
    )


def load() -> ctypes.CDLL:
    return ctypes.CDLL(os.path.join(os.path.dirname(os.path.abspath(__file__)), "libingot.so"))


def c_strings(words: list[str]) -> "ctypes.Array[c_char_p]":
    return (c_char_p * (len(words) + 1))(*map(os.fsencode, words), None)


def call(
    function: str,
    fields: dict[str, Any],
    send: Callable[..., None],
    should_stop: Callable[[], bool],
) -> tuple[int, str]:
    """Calls ingot_FUNCTION for its status and message. Each callback becomes `send(name, ...)`."""

    def sending(name: str) -> Any:
        return OnText(lambda _, text: send(name, text and text.decode(errors="replace")))

    def send_progress(_: object, done: int, total: int) -> int:
        send("progress", done, total)
        return should_stop()

    request = Request(
        size=ctypes.sizeof(Request),
        threads=fields.get("threads") or 0,
        options=c_strings(fields.get("options", [])),
        progress=OnProgress(send_progress),
        should_stop=ShouldStop(lambda _: should_stop()),
        **{name: sending(name) for name in ("notice", "report", "warning", "task")},
    )
    for name in ("source", "output", "type", "device"):
        if fields.get(name) is not None:
            setattr(request, name, os.fsencode(fields[name]))
    message = ctypes.create_string_buffer(MESSAGE_BYTES)
    status = load()[f"ingot_{function}"](ctypes.byref(request), message, c_size_t(MESSAGE_BYTES))
    return status, message.value.decode(errors="replace")


def prepare_worker() -> None:
    # Every shard of the source and every split of the output stays open.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    # If the machine runs out of memory, the kernel should end this process, and not the larger one
    # that holds a trained model.
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")


def serve() -> None:
    prepare_worker()
    # Nothing that a driver or a child prints may get among the events.
    events = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def send(*event: object) -> None:
        # Once the caller has gone, so has the input, and the run stops.
        with contextlib.suppress(BrokenPipeError), open(events, "w", closefd=False) as stream:
            print(json.dumps(event), file=stream)

    function, fields = json.loads(sys.stdin.readline())
    send("end", *call(function, fields, send, lambda: bool(select.select([0], [], [], 0)[0])))


if __name__ == "__main__":
    serve()
