"""What reading costs, and what a bad network does to it."""

import signal
import subprocess
import threading
import time

import pytest

from tests.remote.reading import (
    REPO,
    WEIGHTS,
    WEIGHTS_NAME,
    WEIGHTS_SIZE,
    copy,
    hashes,
    local_hashes,
    on_hub_and_mirror,
    on_nth,
    refusal,
    requests_to,
)
from tests.support.loopback_hub import WAYS, MadeUp, Reply
from tests.support.programs import BUILD

HUGE = MadeUp(b"head", 5 << 40, is_hashed=False)
HUGE_NAME = "hf://org/huge/huge.gguf"


@pytest.fixture
def huge(hub, folder):
    hub.publish("org/huge", folder, made_up={"huge.gguf": HUGE})
    return hub


def test_many_threads_cost_three_hub_requests_and_no_spare_byte(hub, weights):
    assert copy(WEIGHTS_NAME, hub.env, threads=8, step=40_000).content == weights
    assert len(requests_to(hub, "hub")) == 3
    assert hub.bytes_sent == WEIGHTS_SIZE
    assert hub.connections <= 8 + 1


@pytest.mark.parametrize(
    "headers",
    [{"Content-Encoding": ""}, {"content-encoding": "Identity \t"}, {"X-Folded": "a\r\n b"}],
)
def test_headers_may_be_spelt_in_any_legal_way(hub, headers):
    hub.on_request = lambda request: Reply(200, headers, b"content")
    assert copy(f"{hub.url}/file", hub.env).content == b"content"


@pytest.mark.parametrize("step", [1000, 9000, 30_000])
def test_small_reads_from_many_threads_waste_little(hub, weights, step):
    assert copy(WEIGHTS_NAME, hub.env, threads=8, step=step).content == weights
    assert hub.bytes_sent <= 1.02 * WEIGHTS_SIZE


def test_a_header_read_in_tiny_steps_takes_few_requests(huge):
    size = 3_000_000
    result = copy(HUGE_NAME, huge.env, threads=1, step=100, part=(0, size))
    assert result.content == HUGE.read(0, size)
    assert len(requests_to(huge, "storage")) <= 8
    assert huge.bytes_sent <= size + (1 << 20)
    assert "not checked" not in result.stderr


def test_the_end_of_a_file_of_terabytes_is_read(huge):
    part = (HUGE.size - 300_001, 300_001)
    assert copy(HUGE_NAME, huge.env, part=part).content == HUGE.read(*part)
    assert huge.bytes_sent == part[1]


@pytest.mark.parametrize("way", [*WAYS, "gzip"])
def test_one_spoiled_reply_changes_nothing(hub, weights, way):
    hub.on_request = on_nth(3, "storage", lambda: way)
    assert copy(WEIGHTS_NAME, hub.env | {"INGOT_HTTP_TIMEOUT": "0.3"}, threads=1).content == weights
    assert len(requests_to(hub, "storage")) > 21


@pytest.mark.parametrize("way", ["drop", "stall", "short"])
def test_a_retry_starts_at_the_byte_where_the_reply_stopped(hub, way):
    hub.on_request = on_nth(1, "storage", lambda: way)
    copy(WEIGHTS_NAME, hub.env | {"INGOT_HTTP_TIMEOUT": "0.3"}, part=(1000, 100_000))
    ranges = [request.range for request in requests_to(hub, "storage")]
    assert (ranges[0], ranges[-1]) == ("bytes=1000-100999", "bytes=51000-100999")


def test_progress_renews_the_retries(hub, weights):
    def drop_large(request):
        first, _, last = (request.range or "bytes=0-0").removeprefix("bytes=").partition("-")
        return "drop" if int(last) - int(first) > 100 else None

    hub.on_request = drop_large
    env = hub.env | {"INGOT_HTTP_RETRIES": "1"}
    assert copy(WEIGHTS_NAME, env, step=WEIGHTS_SIZE).content == weights


@on_hub_and_mirror
@pytest.mark.parametrize("seed", range(3))
def test_one_request_in_five_spoiled_changes_nothing(hub, folder, weights, seed):
    hub.page_size = 3
    hub.spoil(seed=seed)
    assert copy(WEIGHTS_NAME, hub.env, threads=8, step=40_000).content == weights
    assert hashes(REPO, hub.env) == local_hashes(folder)


@pytest.mark.parametrize("number", range(1, 7))
def test_a_429_is_never_taken_for_an_absent_file(hub, folder, number):
    hub.on_request = on_nth(number, "hub", lambda: "429")
    assert hashes(REPO, hub.env) == local_hashes(folder)


def test_an_expired_link_is_renewed_once_for_all_threads(hub, weights):
    hub.on_request = on_nth(10, "storage", hub.expire_links)
    assert copy(WEIGHTS_NAME, hub.env, threads=8, step=40_000).content == weights
    resolved = [request.path for request in requests_to(hub, "hub")[2:]]
    assert resolved == [f"/{REPO}/resolve/{hub.commit}/{WEIGHTS}"] * 2


@pytest.mark.parametrize("headers", [{"RateLimit": '"resolvers";r=0;t=0'}, {"Retry-After": 1}])
def test_the_wait_that_a_server_asks_for_is_kept(hub, weights, headers):
    hub.on_request = on_nth(3, "hub", lambda: Reply(429, headers))
    began = time.monotonic()
    result = copy(WEIGHTS_NAME, hub.env)
    assert time.monotonic() - began >= 1
    assert "too many requests (HTTP 429); trying again in 1 s" in result.stderr
    assert result.content == weights
    assert len(requests_to(hub, "hub")) == 4, "the other threads wait too"


@pytest.mark.parametrize(
    ("way", "code", "words"),
    [
        ("503", 3, "(HTTP 503); gave up after 4 tries"),
        ("reset", 3, "the connection was dropped"),
        ("expired", 3, "refused its signed link"),
        ("shifted", 3, "the wrong range"),
        ("gzip", 3, "compressed its reply"),
        ("unranged", 1, "ignores range requests"),
        (Reply(429, {"Retry-After": 86400}), 3, "asks for a wait of 86400 s"),
        (Reply(200, {}, b"<html>Log in</html>"), 3, "another size than the file"),
        (Reply(206, {"Content-Range": "bytes 5-5/6"}, b"x"), 3, "the file changed"),
        (Reply(206, {"Content-Range": f"bytes 5-5/{HUGE.size}"}, b"xx"), 3, "more bytes"),
        (Reply(206, {}, b"x"), 3, "the wrong range"),
    ],
)
def test_a_lasting_fault_ends_in_a_clear_error(huge, way, code, words):
    huge.on_request = lambda request: way if request.host == "storage" else None
    env = huge.env | {"INGOT_HTTP_RETRIES": "3"}
    said = copy(HUGE_NAME, env, part=(5, 100), expect=code).stderr.splitlines()[-1]
    assert said.startswith(f"error: {HUGE_NAME}: ")
    assert words in said


@pytest.mark.parametrize("retries", ["0", "10"])
def test_a_small_file_is_fetched_whole_if_ranges_are_ignored(hub, weights, retries):
    hub.on_request = lambda request: "unranged"
    assert copy(WEIGHTS_NAME, hub.env | {"INGOT_HTTP_RETRIES": retries}).content == weights


@pytest.mark.parametrize("name", [WEIGHTS, "config.json"])
def test_a_file_read_whole_must_match_its_published_hash(hub, folder, name):
    def read(expect):
        return copy(f"hf://{REPO}/{name}", hub.env, step=WEIGHTS_SIZE, expect=expect)

    hub.on_request = lambda request: "corrupt"
    assert "does not match its published hash" in read(expect=3).stderr
    sent = hub.bytes_sent
    hub.on_request = lambda request: "corrupt" if hub.bytes_sent == sent else None
    result = read(expect=0)
    assert result.content == (folder / name).read_bytes()
    assert "not checked" not in result.stderr


@pytest.mark.parametrize("way", ["stall", Reply(429, {"Retry-After": 600})])
def test_a_stop_ends_every_wait(hub, tmp_path, way):
    is_waiting = threading.Event()
    hub.on_request = lambda request: is_waiting.set() or way if request.host == "storage" else None
    command = [BUILD / "tests/tools/remote_read", "copy", WEIGHTS_NAME, tmp_path / "out"]
    env = hub.env | {"INGOT_HTTP_TIMEOUT": "600"}
    process = subprocess.Popen([*command, "4", "100000"], env=env)
    try:
        assert is_waiting.wait(30)
        time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        assert process.wait(10) == 4
    finally:
        process.kill()


@pytest.mark.parametrize("name", ["INGOT_HTTP_RETRIES", "INGOT_HTTP_TIMEOUT", "HF_ENDPOINT"])
def test_a_senseless_setting_is_named(hub, name):
    assert f"{name} is 'many'" in refusal(REPO, hub.env | {name: "many"}, expect=2)
