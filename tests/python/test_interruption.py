"""Ctrl-C, in a real Jupyter kernel and in a terminal, while the network stalls."""

import os
import re
import signal
import subprocess
import sys
import threading

import pytest
from jupyter_client import KernelManager

from tests.support import programs
from tests.support.loopback_hub import LoopbackHub
from tests.support.programs import file_hash
from tests.support.synthetic_gguf import Design, write_model

CALL = "import ingot; ingot.quantize('hf://org/model/in.gguf', 'Q8_0', 'out.gguf', threads=1)"
BAR = r"Q8_0: +\d+%\|"
PATIENCE = 600


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repo")
    write_model(folder / "in.gguf", Design(layers=4, width=512, hidden=2048))
    programs.ingot("quantize", folder / "in.gguf", folder / "right.gguf", "Q8_0")
    return folder


@pytest.fixture
def hub(repo, site):
    """It keeps back the file's last bytes until `released` is set, so no run can finish."""
    size = (repo / "in.gguf").stat().st_size

    def stall(request):
        if request.host == "storage" and (request.range or "").endswith(f"-{size - 1}"):
            hub.released.wait()

    with LoopbackHub() as hub:
        hub.publish("org/model", repo)
        hub.released, hub.on_request = threading.Event(), stall
        hub.env = os.environ | hub.env | {"PYTHONPATH": str(site), "INGOT_HTTP_TIMEOUT": "3600"}
        try:
            yield hub
        finally:
            hub.released.set()


@pytest.fixture
def kernel(hub, tmp_path):
    manager = KernelManager(transport="ipc", ip="kernel")
    manager.start_kernel(env=hub.env | {"IPYTHONDIR": str(tmp_path / "ipython")})
    client = manager.client()
    client.start_channels()
    try:
        client.wait_for_ready(PATIENCE)
        yield manager, client
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def test_a_notebook_shows_progress_and_resumes_after_an_interrupt(kernel, hub, repo):
    manager, client = kernel

    def run_cell(code, on_bar=lambda: None):
        shown = []

        def take(message):
            had_bar = re.search(BAR, "".join(shown))
            shown.append(message["content"].get("text", ""))
            if not had_bar and re.search(BAR, "".join(shown)):
                on_bar()

        reply = client.execute_interactive(
            code, output_hook=take, stop_on_error=False, timeout=PATIENCE
        )
        return reply["content"].get("ename"), "".join(shown)

    assert run_cell(f"kept = 42; {CALL}", manager.interrupt_kernel)[0] == "KeyboardInterrupt"
    assert not os.path.exists("out.gguf")
    hub.released.set()
    failure, shown = run_cell(f"{CALL}; print(kept)")
    assert failure is None
    assert "resuming" in shown and "Q8_0: 100%|" in shown and "42\n" in shown
    assert file_hash("out.gguf") == file_hash(repo / "right.gguf")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_script_that_is_stopped_leaves_no_worker_and_resumes(hub, repo, number):
    script = subprocess.Popen(
        [sys.executable, "-c", CALL], env=hub.env, stderr=subprocess.PIPE, start_new_session=True
    )
    shown = ""
    while not re.search(BAR, shown):
        more = os.read(script.stderr.fileno(), 4096)
        assert more, shown
        shown += more.decode(errors="replace")
    os.killpg(script.pid, number)
    # The worker holds this pipe too, so its end is the worker's.
    script.communicate(timeout=PATIENCE)
    assert script.returncode == -number
    hub.released.set()
    assert "resuming" in programs.run(sys.executable, "-c", CALL, env=hub.env).stderr
    assert file_hash("out.gguf") == file_hash(repo / "right.gguf")
