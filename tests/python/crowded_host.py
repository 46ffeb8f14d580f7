"""crowded_host.py LIBLLAMA SOURCE OUTPUT calls the C library in this very process, where torch's
OpenMP and another llama.cpp are global, as llama-cpp-python makes it."""

import ctypes
import re
import sys
from pathlib import Path

import torch

llama = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
llama.ggml_set_abort_callback.restype = ctypes.c_void_p
heard = []
on_log = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_char_p, ctypes.c_void_p)(
    lambda level, text, user: heard.append(text)
)
llama.llama_log_set(on_log, None)
llama.llama_backend_init()
torch.set_num_threads(3)
matrix = torch.rand(256, 256)


def state():
    masks = re.findall(r"Sig(?:Blk|Ign|Cgt):\s(\w+)", Path("/proc/self/status").read_text())
    return (
        [int(mask, 16) % 2**31 for mask in masks],
        (matrix @ matrix).sum().item(),
        torch.get_num_threads(),
        llama.ggml_set_abort_callback(None),
        llama.ggml_backend_reg_count(),
    )


before = state()
heard.clear()
torch.set_flush_denormal(True)

from ingot import _library  # noqa: E402

for function, fields in [
    ("write", {"source": sys.argv[2], "output": sys.argv[3], "type": "Q4_K_M"}),
    ("validate", {"source": sys.argv[3], "options": ["--against", sys.argv[2]]}),
]:
    result = _library.call(function, fields | {"threads": 2}, lambda *_: None, lambda: False)
    assert result == (0, ""), result

assert state() == before
assert heard == []
