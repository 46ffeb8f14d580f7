"""`--upload` through the real `hf`, against a mock of the Hub on loopback."""

import base64
import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.run.publish.test_folder import QUICK, listed, publish
from tests.support.loopback_hub import TOKEN, isolated_env
from tests.support.programs import ORACLES

REPO = "me/tiny-GGUF"


class Handler(BaseHTTPRequestHandler):
    def answer(self, body):
        hub = self.server
        if self.path == "/api/repos/create":
            if hub.is_private is None:
                hub.is_private = json.loads(body).get("visibility") == "private"
            return {"url": f"{hub.url}/{REPO}"}
        if "/preupload/" in self.path:
            mode = {"uploadMode": "regular", "shouldIgnore": False}
            return {"files": [{"path": file["path"]} | mode for file in json.loads(body)["files"]]}
        if "/commit/" in self.path:
            for line in map(json.loads, body.splitlines()):
                if line["key"] != "header":
                    hub.files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
            return {"commitUrl": f"{hub.url}/{REPO}/commit/{'0' * 40}", "commitOid": "0" * 40}
        return {"id": REPO, "private": hub.is_private, "name": "me", "orgs": []}

    def do_POST(self):
        reply = json.dumps(self.answer(self.rfile.read(int(self.headers["Content-Length"] or 0))))
        self.send_response(200)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply.encode())

    def do_GET(self):
        self.do_POST()


@pytest.fixture
def hub(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.is_private = None  # until the repo exists
        server.files = {}
        off = ("XET", "TELEMETRY", "UPDATE_CHECK")
        server.env = isolated_env(tmp_path / "home") | {
            "HF_ENDPOINT": server.url,
            "HF_TOKEN": TOKEN,
            "PATH": f"{ORACLES / 'bin'}:{os.environ['PATH']}",
            **{f"HF_HUB_DISABLE_{name}": "1" for name in off},
        }
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("flags", [(), ("--public",)])
def test_only_its_own_files_go_and_the_repo_is_private_by_default(model, tmp_path, hub, flags):
    out = tmp_path / "out"
    (out / "notes").mkdir(parents=True)
    for name in ("notes.txt", "notes/README.md", "other.gguf"):
        (out / name).write_text("mine")
    publish(model, out, *QUICK, "--upload", REPO, *flags, env=hub.env)
    assert hub.is_private == (not flags)
    assert hub.files == {name: (out / name).read_bytes() for name in listed(out) | {"SHA256SUMS"}}
    assert b"mine" not in hub.files.values()


def test_nothing_goes_to_a_public_repo_without_the_flag(model, tmp_path, hub):
    hub.is_private = False
    result = publish(model, tmp_path / "out", *QUICK, "--upload", REPO, env=hub.env, expect=2)
    assert "is a public repo; add --public" in result.stderr
    assert hub.files == {}


def test_a_missing_hf_is_reported_before_the_work(model, tmp_path, hub):
    env = hub.env | {"PATH": str(tmp_path)}
    result = publish(model, tmp_path / "out", "--upload", REPO, env=env, expect=2)
    assert "pip install huggingface_hub" in result.stderr
    assert not (tmp_path / "out").exists()
