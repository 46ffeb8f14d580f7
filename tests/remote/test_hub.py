"""Names, revisions, listings, tokens and the cache."""

import json
import shutil

import pytest
from huggingface_hub import hf_hub_download

from tests.remote.reading import (
    REPO,
    WEIGHTS,
    WEIGHTS_NAME,
    copy,
    hashes,
    listing,
    local_hashes,
    on_hub_and_mirror,
    on_nth,
    refusal,
)
from tests.support import real_models
from tests.support.loopback_hub import TOKEN, LoopbackHub, Reply


@pytest.fixture
def other_folder(folder, tmp_path):
    other = shutil.copytree(folder, tmp_path / "other")
    (other / WEIGHTS).write_bytes((folder / WEIGHTS).read_bytes()[::-1])
    return other


def answer_listing_with(hub, reply):
    hub.on_request = lambda request: reply if "/tree/" in request.path else None


@on_hub_and_mirror
def test_every_file_of_a_paged_listing_is_read(hub, folder):
    hub.page_size = 2
    assert hashes(REPO, hub.env) == local_hashes(folder)
    assert listing(REPO, hub.env) == ["model", REPO, *sorted(local_hashes(folder))]


@on_hub_and_mirror
def test_a_repo_without_a_config_is_pinned_too(hub, folder):
    (folder / "config.json").unlink()
    hub.publish("org/bare", folder)
    assert hashes("org/bare", hub.env) == local_hashes(folder)


def test_each_spelling_of_a_folder_names_it(hub, folder, other_folder):
    commit = hub.publish(REPO, other_folder, revision="refs/pr/1")
    hub.publish(REPO, other_folder, revision="team/v2")
    hub.publish("lone", other_folder)
    hub.publish(f"datasets/{REPO}", other_folder)
    spellings = {
        folder: [
            f"hf://{REPO}/",
            f"hf://models/{REPO}",
            f"{hub.url}/{REPO}",
            f"https://huggingface.co/{REPO}?x=1#top",
        ],
        folder / "text encoder": [f"{REPO}/text encoder", f"hf.co/{REPO}/tree/main/text%20encoder"],
        other_folder: [
            f"{REPO}@refs/pr/1",
            f"{REPO}@team%2Fv2",
            f"{REPO}@{commit}",
            f"huggingface.co/{REPO}/tree/refs%2Fpr%2F1",
            f"hf://datasets/{REPO}",
            "lone",
        ],
    }
    for expected, names in spellings.items():
        for name in names:
            assert hashes(name, hub.env) == local_hashes(expected), name


@pytest.mark.parametrize("view", ["blob/main/{}", "resolve/main/{}?download=true"])
def test_a_pasted_file_link_names_the_file(hub, weights, view):
    for host in (hub.url, "https://huggingface.co"):
        assert copy(f"{host}/{REPO}/{view.format(WEIGHTS)}", hub.env).content == weights


def test_a_renamed_repo_is_followed(hub, folder):
    def redirect(request):
        moved = request.path.replace("/old/name/", f"/{REPO}/")
        return Reply(307, {"Location": moved}) if moved != request.path else None

    hub.on_request = redirect
    assert hashes("old/name", hub.env) == local_hashes(folder)


@pytest.mark.parametrize(
    "name", ["", "org/../x", "org/model/../x", "org/model@", "org/model@..", "org/mo del", "a/b/\n"]
)
def test_a_malformed_name_is_refused_without_a_request(hub, name):
    assert "not a name on the Hub" in refusal(name, hub.env, expect=2)
    assert hub.requests == []


@on_hub_and_mirror
def test_a_branch_that_moves_mid_run_changes_nothing(hub, weights, other_folder):
    def move(request):
        if len(hub.requests) in (2, 8):
            hub.publish(REPO, other_folder)
            hub.expire_links()

    hub.on_request = move
    before = copy(WEIGHTS_NAME, hub.env)
    after = copy(WEIGHTS_NAME, hub.env)
    assert (before.content, after.content) == (weights, weights[::-1])
    assert before.stdout != after.stdout, "a resumed run must see the change"


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("org/absent", "no such repo, or it is private"),
        (f"{REPO}@absent", "no such branch, tag or commit"),
        (f"{REPO}/absent", "no such folder"),
        (f"{REPO}/config.json", "give the folder that holds it"),
    ],
)
def test_what_is_missing_is_named(hub, name, words):
    assert f"hf://{name}: " in (said := refusal(name, hub.env))
    assert words in said


def test_a_missing_file_gets_suggestions(hub):
    assert f"Did you mean {WEIGHTS}?" in copy(WEIGHTS_NAME[:-1], hub.env, expect=1).stderr
    assert "text encoder/model.gguf" in copy(f"hf://{REPO}", hub.env, expect=1).stderr


@pytest.mark.parametrize("path", ["../up", "/etc/passwd", "a/../../up", "a\\b", "a\x1b[2J", "a\0b"])
def test_a_listed_path_cannot_leave_the_repo(hub, path):
    page = json.dumps([{"type": "file", "path": path, "size": 1}])
    answer_listing_with(hub, Reply(200, {}, page.encode()))
    said = refusal(REPO, hub.env)
    assert "inside a repo" in said
    assert "\x1b" not in said


@pytest.mark.parametrize(
    ("reply", "code", "words"),
    [
        (Reply(200, {}, b"<html>Log in to the Wi-Fi</html>"), 3, "not a list of files"),
        (Reply(200, {"Link": '<?again>; rel="next"'}, b"[]"), 1, "more than 1000 pages"),
        (Reply(200, {"Link": f'<?{"x" * 9000}>; rel="next"'}, b"[]"), 3, "too long"),
        (Reply(200, {f"X-{n}": "x" * 9000 for n in range(8)}, b"[]"), 3, "of headers"),
        (Reply(200, {}, b" " * (9 << 20)), 1, "is over 8"),
        (Reply(302, {"Location": "?again"}), 3, "more than 10 redirects"),
        (Reply(302, {"Location": "file:///dev/null"}), 3, "no HTTP URL"),
    ],
)
def test_a_senseless_listing_is_refused(hub, reply, code, words):
    answer_listing_with(hub, reply)
    assert words in refusal(REPO, hub.env, expect=code)


@pytest.mark.parametrize("access", ["gated", "private"])
def test_the_token_opens_a_closed_repo_and_goes_nowhere_else(hub, folder, weights, access):
    hub.publish("org/closed", folder, access=access)
    said = refusal("org/closed", hub.env)
    assert access in said
    assert "set HF_TOKEN" in said
    hub.requests.clear()
    hub.on_request = on_nth(2, "storage", lambda: "503")
    result = copy(f"hf://org/closed/{WEIGHTS}", hub.env | {"HF_TOKEN": TOKEN})
    assert result.content == weights
    assert {(each.host, each.token) for each in hub.requests} == {("hub", TOKEN), ("storage", None)}
    assert "trying again" in result.stderr
    assert TOKEN not in result.stderr
    assert "secret" not in result.stderr, "a signed URL is as good as a token"


def test_a_next_page_on_another_port_gets_no_token(hub):
    with LoopbackHub() as other:
        answer_listing_with(hub, Reply(200, {"Link": f'<{other.url}/x>; rel="next"'}, b"[]"))
        refusal(REPO, hub.env | {"HF_TOKEN": TOKEN})
        assert [request.token for request in other.requests] == [None]


def test_the_token_is_found_where_the_python_client_keeps_it(hub, tmp_path):
    (hub.home / "token").write_text("from-home\n")
    (tmp_path / "saved").write_text("from-path\r\n", encoding="utf-16")
    (tmp_path / "huggingface").mkdir()
    (tmp_path / "huggingface/token").write_text("from-xdg")
    cases = [
        ({}, "from-home"),
        ({"HF_HOME": "", "XDG_CACHE_HOME": str(tmp_path)}, "from-xdg"),
        ({"HF_TOKEN_PATH": "~/${NAME}", "HOME": str(tmp_path), "NAME": "saved"}, "from-path"),
        ({"HUGGING_FACE_HUB_TOKEN": "old", "HF_TOKEN": " "}, "old"),
        ({"HUGGING_FACE_HUB_TOKEN": "old", "HF_TOKEN": " new\n"}, "new"),
        ({"HF_TOKEN": "new", "HF_HUB_DISABLE_IMPLICIT_TOKEN": "Yes"}, None),
    ]
    for env, token in cases:
        refusal("org/absent", hub.env | {"HF_TOKEN_PATH": ""} | env)
        assert hub.requests[-1].token == token


def test_an_expired_login_says_how_to_renew_it(hub):
    (hub.home / "token").write_text("hf_oauth_old")
    assert "run `hf auth login --force`" in refusal(REPO, hub.env)
    hub.on_request = lambda request: Reply(401, {"X-Error-Message": "The token has expired"})
    said = refusal(REPO, hub.env)
    assert "run `hf auth login --force`" in said
    assert "no such repo" not in said


def test_the_token_never_leaves_the_machine_in_the_clear(hub, folder):
    """The loopback Hub plays the proxy, so no other machine is asked."""
    hub.mirror = True
    hub.publish("org/closed", folder, access="gated")
    env = hub.env | {"HF_TOKEN": TOKEN, "http_proxy": hub.url}
    for host in ("hub.invalid", "localhost.invalid", "127.0.0.1.invalid"):
        elsewhere = env | {"HF_ENDPOINT": f"http://{host}"}
        assert hashes(REPO, elsewhere) == local_hashes(folder)
        assert "token was not sent, since HF_ENDPOINT is plain HTTP" in refusal(
            "org/closed", elsewhere
        )
    assert {request.token for request in hub.requests} == {None}
    with LoopbackHub() as proxy:
        assert hashes("org/closed", env | {"http_proxy": proxy.url}) == local_hashes(folder)
        assert proxy.requests == []


def test_a_bad_token_is_named_by_its_source_alone(hub):
    said = refusal(REPO, hub.env | {"HF_TOKEN": "hf_stale"})
    assert "wrong or has expired" in said
    assert "came from HF_TOKEN" in said
    hub.on_request = lambda request: Reply(401, {"X-Error-Message": f"Bad: {request.token}"})
    said += refusal(REPO, hub.env | {"HF_TOKEN": "hf_stale"})
    said += refusal(REPO, hub.env | {"HF_TOKEN": "hf_stale\r\nX-More: 1"})
    assert "does not hold a token" in said
    assert "hf_stale" not in said


def test_the_cache_that_the_python_client_fills_is_used(hub, folder):
    for name in (WEIGHTS, "config.json"):
        hf_hub_download(REPO, name, endpoint=hub.url, cache_dir=hub.home / "cache", token=False)
    env = hub.env | {"HF_HUB_CACHE": str(hub.home / "cache")}
    expected = local_hashes(folder)
    cached = {name: expected[name] for name in (WEIGHTS, "config.json")}

    hub.requests.clear()
    offline = env | {"HF_HUB_OFFLINE": "1"}
    assert hashes(REPO, offline) == hashes(f"{REPO}@{hub.commit}", offline) == cached
    assert copy(WEIGHTS_NAME, offline).content == (folder / WEIGHTS).read_bytes()
    assert "offline mode is on" in refusal("org/other", offline)
    assert hub.requests == []

    assert hashes(REPO, env) == expected
    assert not any(WEIGHTS in request.path for request in hub.requests)

    edited = hub.home / f"cache/models--org--model/snapshots/{hub.commit}/config.json"
    edited.chmod(0o644)
    edited.write_text(edited.read_text().upper())
    assert hashes(REPO, env) == expected

    (folder / "new.txt").write_text("a later commit keeps the weights")
    hub.publish(REPO, folder)
    assert hashes(REPO, env) == local_hashes(folder)
    assert not any(WEIGHTS in request.path for request in hub.requests)

    hub.on_request = lambda request: "503"
    assert "set HF_HUB_OFFLINE=1" in refusal(REPO, env | {"INGOT_HTTP_RETRIES": "0"}, expect=3)


def test_a_real_repo_reads_as_the_python_client_downloads_it(tmp_path):
    local = real_models.checkpoint(real_models.SMOLLM)
    env = {"HF_HUB_CACHE": str(tmp_path)}
    name = f"hf://{real_models.SMOLLM}"
    assert {path.name for path in local.iterdir()} <= set(listing(name, env))
    tokenizer = copy(f"{name}/tokenizer.json", env, step=1 << 24)
    assert tokenizer.content == (local / "tokenizer.json").read_bytes()
    with open(local / WEIGHTS, "rb") as file:
        file.seek(200_000_001)
        assert copy(f"{name}/{WEIGHTS}", env, part=(file.tell(), 10**6)).content == file.read(10**6)
