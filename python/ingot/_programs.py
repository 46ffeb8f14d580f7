"""The ingot-* programs, whose mains are in the library."""

import os
import signal
import sys
from functools import partial

from ingot import _library
from ingot._worker import environment


def run(name: str) -> int:
    os.environ.update(environment())
    # Undoes what Python set up. The program sets its own handlers.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    main = _library.load()[f"ingot_main_{name}"]
    return int(main(len(sys.argv), _library.c_strings(sys.argv)))


calibrate = partial(run, "calibrate")
convert = partial(run, "convert")
gguf = partial(run, "gguf")
publish = partial(run, "publish")
quantize = partial(run, "quantize")
validate = partial(run, "validate")
