"""A Hugging Face Hub on loopback that serves folders as repos.

    with LoopbackHub() as hub:
        hub.publish("org/model", folder)
        hub.spoil(seed=1)
        ingot("convert", "--remote", "org/model", env=hub.env)
        assert hub.bytes_sent < ...

Like the real one, it redirects large files to a second host by signed URLs that expire, signs a
ranged request's URL for that range alone, pages its listing, and gives the same errors. With
`mirror=True` it serves ranges itself, describes a file only to HEAD, and gives bare errors.
With `xet=True` its listing has Xet hashes, which the Hub's own client works out.
"""

import hashlib
import json
import os
import random
import socket
import tempfile
import threading
import time
from collections import namedtuple
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, quote, unquote, urlsplit

import hf_xet

from tests.support.programs import file_hash

TOKEN = "hf_loopbackToken"
LARGE_SUFFIXES = {".safetensors", ".gguf", ".bin", ".pt", ".pth", ".onnx", ".model"}
BLOCK = 256 << 10

# Ways to spoil a reply that a client must survive. "corrupt" and "gzip" can be asked for too.
WAYS = ("reset", "429", "500", "503", "drop", "stall", "short", "shifted", "unranged", "expired")

# `source` is a path or a MadeUp.
File = namedtuple("File", "source size hash is_large xet_hash", defaults=(None,))
Repo = namedtuple("Repo", "access revisions commits")
# `host` is "hub" or "storage"; `range` is the header's text or None.
Request = namedtuple("Request", "host method path range token")
Reply = namedtuple("Reply", "status headers body", defaults=({}, b""))


@dataclass
class Damage:
    """Other bytes, sent in place of a file's own by the first so many replies that hold them.
    Without `data`, those replies break off there, as though the file ended."""

    source: Path
    offset: int
    data: bytes | None
    times: float = 1

    def strikes(self, source, start, end):
        return (
            self.times > 0
            and source == self.source
            and start < self.offset + len(self.data or b"?")
            and self.offset < end
        )

    def apply(self, block, offset):
        first, end = (
            max(offset, self.offset),
            min(offset + len(block), self.offset + len(self.data)),
        )
        if first < end:
            block[first - offset : end - offset] = self.data[
                first - self.offset : end - self.offset
            ]


def isolated_env(home):
    """Keeps a program from the user's token, cache and proxies, and makes its retries quick."""
    unset = """HF_TOKEN HUGGING_FACE_HUB_TOKEN HF_HUB_OFFLINE TRANSFORMERS_OFFLINE
        HF_HUB_DISABLE_IMPLICIT_TOKEN http_proxy https_proxy HTTPS_PROXY all_proxy ALL_PROXY
        no_proxy NO_PROXY"""
    return dict.fromkeys(unset.split(), "") | {
        "HF_HOME": str(home),
        "HF_TOKEN_PATH": f"{home}/token",
        "HF_HUB_CACHE": f"{home}/hub",
        "INGOT_HTTP_BACKOFF": "0.002",
    }


class MadeUp:
    """A file of any size that takes no disk: `head`, then a repeating run of small weights, which
    are finite as FP8, BF16, F16 and F32 if the head's length is even. Unless it
    `is_hashed`, its hash is made up too, and only a part of it can be converted."""

    PERIOD = 4 * 262147

    def __init__(self, head, size, is_hashed=True):
        self.head, self.size, self.is_hashed = head, size, is_hashed
        run = bytearray(random.Random(0).randbytes(self.PERIOD))
        run[1::2] = run[1::2].translate(bytes(byte & 0x81 | 0x3C for byte in range(256)))
        self._run = memoryview(bytes(run).replace(b"\x7f", b"\x3e").replace(b"\xff", b"\xbe"))

    def read(self, offset, size):
        parts, end = [self.head[offset : offset + size]], offset + size
        offset += len(parts[0])
        while offset < end:
            start = (offset - len(self.head)) % self.PERIOD
            parts.append(self._run[start : start + end - offset])
            offset += len(parts[-1])
        return b"".join(parts)


def describe(path, xet):
    if isinstance(path, MadeUp):
        digest = hashlib.sha256(b"" if path.is_hashed else b"%d" % path.size + path.head)
        for offset in range(0, path.size if path.is_hashed else 0, BLOCK):
            digest.update(path.read(offset, min(BLOCK, path.size - offset)))
        return File(path, path.size, digest.hexdigest(), True)
    size = path.stat().st_size
    if path.suffix in LARGE_SUFFIXES or size > 10 << 20:
        xet_hash = hf_xet.hash_files([str(path)])[0].hash if xet else None
        return File(path, size, file_hash(path), True, xet_hash)
    return File(
        path, size, hashlib.sha1(b"blob %d\0" % size + path.read_bytes()).hexdigest(), False
    )


class LoopbackHub:
    """
    url, env          the endpoint, and the environment for a program that uses it
    requests          every Request so far
    bytes_sent        of files' contents
    connections       how many were opened
    latency           seconds added to each request
    bytes_per_second  the cap on each connection
    link_speed        the cap on all of them together
    hides_hashes      lists asterisks for large files' hashes, so that nothing is checked
    damages           any Damage to do
    on_request        called with each Request; may return a way to spoil it, or a Reply to send
    """

    def __init__(self, mirror=False, latency=0.0, bytes_per_second=None, page_size=1000, xet=False):
        self.mirror, self.page_size, self.xet = mirror, page_size, xet
        self.damages, self.hides_hashes = [], False
        self.link_speed, self._link_is_free = None, 0.0
        self.latency, self.bytes_per_second = latency, bytes_per_second
        self.requests, self.bytes_sent, self.connections = [], 0, 0
        self.on_request = lambda request: None
        self._repos, self._blobs, self._epoch = {}, {}, 0
        self._lock = threading.RLock()
        self._home = tempfile.TemporaryDirectory()
        self._servers = [_Server(self, "hub"), _Server(self, "storage")]
        self.url, self.storage_url = (server.url for server in self._servers)
        self.home = Path(self._home.name)
        self.env = isolated_env(self.home) | {"HF_ENDPOINT": self.url}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for server in self._servers:
            server.shutdown()
            server.server_close()
        self._home.cleanup()

    def publish(self, repo, folder, revision="main", access="public", made_up=None):
        """Points a revision at the folder's files, which must then stay as they are, and returns
        the commit. `access` may be "gated" or "private"; TOKEN opens both. `made_up` adds
        files, as {name: MadeUp}."""
        paths = sorted(path for path in Path(folder).rglob("*") if path.is_file())
        files = {path.relative_to(folder).as_posix(): describe(path, self.xet) for path in paths}
        files |= {name: describe(source, False) for name, source in (made_up or {}).items()}
        commit = hashlib.sha1(repr([(n, f.hash) for n, f in files.items()]).encode()).hexdigest()
        entry = self._repos.setdefault(repo, Repo(access, {}, {}))
        entry.commits[commit] = files
        entry.revisions[revision] = commit
        self._blobs.update({file.hash: file for file in files.values()})
        return commit

    def spoil(self, ways=WAYS, rate=0.2, seed=0):
        """Spoils that share of the requests, each in one of the ways."""
        dice = random.Random(seed)
        self.on_request = lambda request: dice.choice(ways) if dice.random() < rate else None
        if "stall" in ways:
            self.env["INGOT_HTTP_TIMEOUT"] = "0.5"

    def expire_links(self):
        """Makes every signed URL so far useless."""
        self._epoch += 1

    def _book_link(self, size):
        """The seconds until so many more bytes have passed."""
        if not self.link_speed:
            return 0
        now = time.monotonic()
        self._link_is_free = max(self._link_is_free, now) + size / self.link_speed
        return self._link_is_free - now

    def _error(self, status, code, message, headers=None):
        if self.mirror:
            return Reply(403 if status == 401 else status)
        named = {"X-Error-Code": code} if code else {}
        return Reply(status, named | {"X-Error-Message": message} | (headers or {}))

    def _answer_hub(self, request):
        url = urlsplit(request.path)
        path = url.path.removeprefix("/api/resolve-cache")
        is_listing = path.startswith("/api/")
        path = path.removeprefix("/api/models").removeprefix("/api")
        view = "/resolve/" if not is_listing else "/tree/" if "/tree/" in path else "/revision/"
        name, _, rest = path[1:].partition(view)
        revision, _, file_name = map(unquote, rest.partition("/"))
        repo = self._repos.get(name)
        if request.token not in (None, TOKEN):
            return self._error(401, None, "Invalid credentials in Authorization header")
        if repo is None or (repo.access == "private" and not request.token):
            if request.token:
                return self._error(404, "RepoNotFound", "Repository not found")
            return self._error(401, None, "Invalid username or password.")
        commit = repo.revisions.get(revision, revision)
        if commit not in repo.commits:
            return self._error(404, "RevisionNotFound", f"Invalid rev id: {quote(revision)}")
        if view == "/revision/":
            return Reply(200, {}, json.dumps({"id": name, "sha": commit}).encode())
        if is_listing:
            start = int(parse_qs(url.query).get("cursor", ["0"])[0])
            return self._list(repo.commits[commit], url.path, start)
        if repo.access == "gated" and not request.token:
            return self._error(401, "GatedRepo", f"Access to model {name} is restricted.")
        file = repo.commits[commit].get(file_name)
        if file is None:
            return self._error(404, "EntryNotFound", "Entry not found", {"X-Repo-Commit": commit})
        return self._resolve(request, f"{name}/resolve/{commit}/{quote(file_name)}", commit, file)

    def _list(self, files, path, start):
        folders = sorted({name.rpartition("/")[0] for name in files} - {""})
        entries = [{"type": "directory", "path": name, "size": 0} for name in folders]
        for name, file in files.items():
            hashes = {"oid": file.hash}
            if file.is_large:
                oid = "*" * 64 if self.hides_hashes else file.hash
                large = {"oid": oid, "size": file.size, "pointerSize": 134}
                hashes = {"oid": "0" * 40, "lfs": large}
            if file.xet_hash:
                hashes["xetHash"] = file.xet_hash
            entries.append({"type": "file", "path": name, "size": file.size} | hashes)
        end = start + self.page_size
        link = {"Link": f'<{self.url}{path}?recursive=true&cursor={end}>; rel="next"'}
        return Reply(
            200, link if end < len(entries) else {}, json.dumps(entries[start:end]).encode()
        )

    def _resolve(self, request, pinned_path, commit, file):
        described = {"X-Repo-Commit": commit, "ETag": f'"{file.hash}"'}
        if self.mirror:
            return Reply(200, described if request.method == "HEAD" else {}, file)
        if request.path.startswith("/api/resolve-cache/"):
            return Reply(200, described, file)
        linked = {"X-Repo-Commit": commit, "X-Linked-ETag": f'"{file.hash}"'}
        if not file.is_large:
            return Reply(307, linked | {"Location": f"/api/resolve-cache/{pinned_path}"})
        query = f"Signature=secret%2B{self._epoch}&range={request.range or ''}"
        location = f"{self.storage_url}/{file.hash}?{query}"
        return Reply(302, linked | {"X-Linked-Size": file.size, "Location": location})

    def _answer_storage(self, request):
        url = urlsplit(request.path)
        query = parse_qs(url.query)
        is_signed = query.get("Signature") == [f"secret+{self._epoch}"] and request.method == "GET"
        if not is_signed or query.get("range", [request.range]) != [request.range]:
            return Reply(403, {}, b"Auth failed")
        file = self._blobs[url.path[1:]]
        return Reply(200, {"ETag": f'"{file.hash[::-1]}"'}, file)

    def _answer(self, request):
        """The reply, and the way to spoil its body or None."""
        with self._lock:
            self.requests.append(request)
            way = self.on_request(request)
        if isinstance(way, Reply):
            return way, None
        if way in ("429", "500", "503"):
            return Reply(int(way), {"Retry-After": 0}, b"<html>Try later</html>"), None
        if request.host == "hub":
            return self._answer_hub(request), way
        return Reply(403) if way == "expired" else self._answer_storage(request), way


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, hub, host):
        address = "127.0.0.1" if host == "hub" else "127.0.0.2"
        super().__init__((address, 0), _Handler)
        self.hub, self.host = hub, host
        self.url = f"http://{address}:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with self.server.hub._lock:
            self.server.hub.connections += 1
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        hub = self.server.hub
        token = self.headers.get("Authorization", "").removeprefix("Bearer ") or None
        request = Request(self.server.host, self.command, self.path, self.headers["Range"], token)
        time.sleep(hub.latency)
        reply, way = hub._answer(request)
        if way == "reset":
            self.close_connection = True
        elif isinstance(reply.body, File):
            self.send_file(reply, request.range, way)
        else:
            self.send_head(reply.status, {"Content-Length": len(reply.body)} | reply.headers)
            if self.command == "GET":
                size = len(reply.body)
                self.wfile.write(reply.body[: size // 2 if way in ("drop", "stall") else size])
                self.break_off(way if size else None)

    do_HEAD = do_GET

    def send_head(self, status, headers):
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def break_off(self, way):
        if way == "stall":
            self.connection.recv(1, socket.MSG_PEEK)  # until the client hangs up
        self.close_connection |= way in ("drop", "stall")

    def send_file(self, reply, wanted, way):
        file, status, headers = reply.body, 200, dict(reply.headers)
        start, end = 0, file.size
        if wanted and way != "unranged":
            first, last = map(int, wanted.removeprefix("bytes=").split("-"))
            if first >= file.size:
                self.send_head(416, {"Content-Range": f"bytes */{file.size}", "Content-Length": 0})
                return
            start, end = first, min(last + 1, file.size)
            if way == "short":
                end = (start + end + 1) // 2
            if way == "shifted" and start > 0:
                start, end = start - 1, end - 1
            status, headers["Content-Range"] = 206, f"bytes {start}-{end - 1}/{file.size}"
        if way == "gzip":
            headers["Content-Encoding"] = "gzip"
        self.send_head(status, headers | {"Content-Length": end - start})
        if self.command == "GET":
            cut = (start + end) // 2 if way in ("drop", "stall") else end
            self.send_range(file.source, start, cut, way == "corrupt")
            self.break_off(way)

    def send_range(self, source, start, end, corrupt):
        hub, began = self.server.hub, time.monotonic()
        with hub._lock:
            damages = [each for each in hub.damages if each.strikes(source, start, end)]
            for damage in damages:
                damage.times -= 1
        if cuts := [each.offset for each in damages if each.data is None]:
            end, damages, self.close_connection = min(cuts), [], True
        with nullcontext() if isinstance(source, MadeUp) else open(source, "rb") as opened:
            for offset in range(start, end, BLOCK):
                size = min(BLOCK, end - offset)
                if hub.bytes_per_second:
                    due = began + (offset + size - start) / hub.bytes_per_second
                    time.sleep(max(0.0, due - time.monotonic()))
                with hub._lock:
                    hub.bytes_sent += size
                    wait = hub._book_link(size)
                if wait > 0:
                    time.sleep(wait)
                if damages:
                    block = bytearray(os.pread(opened.fileno(), size, offset))
                    for damage in damages:
                        damage.apply(block, offset)
                    self.wfile.write(block)
                elif opened and not corrupt:
                    self.connection.sendfile(opened, offset, size)
                else:
                    self.wfile.write(b"?" * size if corrupt else source.read(offset, size))
