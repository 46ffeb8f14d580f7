"""Plain URLs, TLS and proxies, against nginx and tinyproxy."""

import base64
import os
import shutil
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import pytest

from tests.remote.reading import REPO, WEIGHTS, WEIGHTS_NAME, copy, refusal
from tests.support.loopback_hub import Reply, isolated_env
from tests.support.programs import probe, run

NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log access.log;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
    uwsgi_temp_path .; scgi_temp_path .;
    gzip on; gzip_types *;
    server {{
        listen 127.0.0.1:{http}; listen 127.0.0.1:{https} ssl; listen 127.0.0.2:{https} ssl;
        ssl_certificate {home}/certificate.pem; ssl_certificate_key {home}/certificate.key;
        root {root};
        location /unranged/ {{ alias {root}/; max_ranges 0; }}
        location /dated/ {{ alias {root}/; etag off; }}
        location /closed/ {{ alias {root}/; auth_basic x; auth_basic_user_file {home}/users; }}
        location /moved {{ return 302 http://127.0.0.1:{http}/{weights}; }}
    }}
}}
"""
TINYPROXY = "Port {port}\nListen 127.0.0.1\nBasicAuth user sesame\nLogLevel Connect\n"


def free_ports(count):
    with ExitStack() as stack:
        servers = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in servers]


@contextmanager
def serving(port, program, *arguments, **options):
    path = shutil.which(program, path=os.environ["PATH"] + ":/usr/sbin")
    assert path, f"{program} is missing; run scripts/setup.sh test"
    with subprocess.Popen([path, *arguments], **options) as process:
        try:
            while process.poll() is None:
                with socket.socket() as client:
                    if client.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.01)
            assert process.poll() is None, f"{program} did not start"
            yield
        finally:
            process.kill()


def make_certificate(folder, name, host):
    request = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name}"
    files = f"-addext subjectAltName={host} -keyout {name}.key -out {name}.pem"
    run("openssl", *request.split(), *files.split(), cwd=folder)


@pytest.fixture
def nginx(folder, tmp_path):
    http, https = free_ports(2)
    make_certificate(tmp_path, "certificate", "IP:127.0.0.1")
    (tmp_path / "users").write_text("user:{PLAIN}sesame\n")
    text = NGINX.format(http=http, https=https, home=tmp_path, root=folder, weights=WEIGHTS)
    (tmp_path / "nginx.conf").write_text(text)
    unset = dict.fromkeys(["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"], "")
    with serving(https, "nginx", "-e", "stderr", "-p", tmp_path, "-c", "nginx.conf"):
        yield SimpleNamespace(
            http=f"http://127.0.0.1:{http}",
            https=f"https://127.0.0.1:{https}",
            env=isolated_env(tmp_path) | unset,
            certificate=str(tmp_path / "certificate.pem"),
        )


@pytest.fixture
def proxy(tmp_path):
    """Its address, without the password that it needs."""
    (port,) = free_ports(1)
    (tmp_path / "proxy.conf").write_text(TINYPROXY.format(port=port))
    with serving(port, "tinyproxy", "-d", "-c", tmp_path / "proxy.conf", stdout=subprocess.DEVNULL):
        yield f"127.0.0.1:{port}"


def test_nginx_serves_the_same_bytes_however_it_is_set_up(nginx, weights):
    for path in (WEIGHTS, f"unranged/{WEIGHTS}", f"dated/{WEIGHTS}", "moved"):
        assert copy(f"{nginx.http}/{path}", nginx.env).content == weights, path
    assert copy(f"{nginx.http}/text encoder/config.json", nginx.env).content == b"{}"
    assert copy(f"{nginx.http}/empty.txt", nginx.env).content == b""


def test_a_password_or_query_in_a_url_is_used_and_never_shown(nginx, weights):
    closed = nginx.http.replace("://", "://user:sesame@") + "/closed"
    found = copy(f"{closed}/{WEIGHTS}?key=sesame", nginx.env)
    missing = copy(f"{closed}/absent?key=sesame", nginx.env, expect=1)
    assert found.content == weights
    assert f"{nginx.http}/closed/absent: the server has no such file" in missing.stderr
    assert "sesame" not in found.stdout + found.stderr + missing.stderr


def test_a_password_does_not_follow_a_redirect_to_another_host(hub):
    hub.on_request = lambda request: (
        Reply(302, {"Location": f"{hub.storage_url}/x"}) if request.host == "hub" else Reply(404)
    )
    copy(hub.url.replace("://", "://user:sesame@") + "/file", hub.env, expect=1)
    password = "Basic " + base64.b64encode(b"user:sesame").decode()
    assert [request.token for request in hub.requests] == [password, None]


@pytest.mark.parametrize("prefix", ["", "dated/"])
def test_a_file_that_is_replaced_mid_run_is_an_error(nginx, folder, weights, prefix, tmp_path):
    url, pipe = f"{nginx.http}/{prefix}{WEIGHTS}", tmp_path / "pipe"
    identity = copy(url, nginx.env).stdout
    assert copy(url, nginx.env).stdout == identity
    # The probe opens the URL, then waits for a reader of its output.
    os.mkfifo(pipe)
    log = tmp_path / "access.log"
    log.write_text("")
    with ThreadPoolExecutor() as pool:
        words = ("tools/remote_read", "copy", url, pipe, 1, 100_000)
        reading = pool.submit(probe, *words, env=nginx.env, expect=3)
        while '" 206 1 ' not in log.read_text() and not reading.done():
            time.sleep(0.01)
        (folder / WEIGHTS).write_bytes(weights[::-1])
        os.utime(folder / WEIGHTS, (10**9, 10**9))
        with open(pipe, "r+b", buffering=0):
            assert "the file changed on the server" in reading.result().stderr
    assert copy(url, nginx.env).stdout != identity


def test_a_private_certificate_authority_must_be_named(nginx, weights):
    url = f"{nginx.https}/{WEIGHTS}"
    assert "set SSL_CERT_FILE" in copy(url, nginx.env, expect=3).stderr
    for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
        assert copy(url, nginx.env | {name: nginx.certificate}).content == weights


def test_certificates_are_checked_under_any_bundle(nginx, weights, tmp_path):
    url = f"{nginx.https}/{WEIGHTS}"
    absent = str(tmp_path / "absent.pem")
    assert absent in copy(url, nginx.env | {"SSL_CERT_FILE": absent}, expect=3).stderr
    make_certificate(tmp_path, "other", "IP:127.0.0.2")
    other = nginx.env | {"SSL_CERT_FILE": str(tmp_path / "other.pem")}
    assert "certificate problem" in copy(url, other, expect=3).stderr
    trusted = nginx.env | {"SSL_CERT_FILE": nginx.certificate}
    assert "host name" in copy(url.replace("127.0.0.1", "127.0.0.2"), trusted, expect=3).stderr
    (tmp_path / "trusted").mkdir()
    shutil.copy(nginx.certificate, tmp_path / "trusted")
    run("openssl", "rehash", tmp_path / "trusted")
    assert copy(url, other | {"SSL_CERT_DIR": str(tmp_path / "trusted")}).content == weights


def test_a_redirect_from_https_to_http_is_refused(nginx):
    env = nginx.env | {"SSL_CERT_FILE": nginx.certificate}
    assert "from HTTPS to plain HTTP" in copy(f"{nginx.https}/moved", env, expect=3).stderr


def test_https_goes_through_a_proxy(nginx, proxy, weights):
    url, env = f"{nginx.https}/{WEIGHTS}", nginx.env | {"SSL_CERT_FILE": nginx.certificate}
    assert copy(url, env | {"https_proxy": f"user:sesame@{proxy}"}).content == weights
    wrong = env | {"https_proxy": f"user:barley@{proxy}"}
    said = copy(url, wrong, expect=3).stderr
    assert "the proxy answered" in said
    assert "barley" not in said
    assert copy(url, wrong | {"no_proxy": "127.0.0.1"}).content == weights


def test_the_hub_is_reached_through_a_proxy(hub, proxy, weights):
    assert copy(WEIGHTS_NAME, hub.env | {"http_proxy": f"user:sesame@{proxy}"}).content == weights
    assert "the proxy wants a password" in refusal(REPO, hub.env | {"http_proxy": proxy}, expect=3)


def test_a_server_that_never_answers_is_given_up_early(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{closed.getsockname()[1]}"
        said = refusal(REPO, isolated_env(tmp_path) | {"HF_ENDPOINT": endpoint}, expect=3)
    assert endpoint in said
    assert "gave up after 3 tries" in said
