"""No output gets its name unless the bytes that it was made from match their published hashes."""

import os
import random
import signal
import subprocess
from math import inf

import hf_xet
import numpy as np
import pytest
from safetensors.numpy import load_file

from tests.remote import damage
from tests.remote.damage import REPO, TYPES, convert, fill_cache, flipped, serving
from tests.support.loopback_hub import Damage, LoopbackHub
from tests.support.programs import BIN, BUILD, failing_disk, file_hash, ingot, probe

SOURCE = f"hf://{REPO}"
# Only a run that calibrates takes the Xet hash.
WAYS = [("mirror", "q8_0"), ("mirror", "q4_0"), ("xet", "q4_0")]
MISMATCH = "does not match its published hash"


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return damage.tiny_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    return damage.large_model(tmp_path_factory.mktemp("large"))


@pytest.fixture
def output(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out/m.gguf"


def weight_at(shard, fraction):
    """The offset of a weight's lowest byte, that far through the file."""
    return int(shard.stat().st_size * fraction) // 4 * 4


def slight(shard, fraction, times=1):
    """Damage that nothing but a hash can see."""
    offset = weight_at(shard, fraction) + 2
    return Damage(shard, offset, flipped(shard, offset), times)


def left_beside(output):
    return sorted(path.name.removeprefix(output.name) for path in output.parent.iterdir())


def cut_off(hub, model, output, outtype):
    """A run that loses its server for good late in the file."""
    shard = model.shards[-1]
    cut = Damage(shard, weight_at(shard, 0.9), None, inf)
    hub.damages.append(cut)
    env = hub.env | {"INGOT_HTTP_RETRIES": "3", "INGOT_HTTP_BACKOFF": "0.06"}
    said = convert(SOURCE, output, outtype, env=env, expect=3).stderr
    hub.damages.remove(cut)
    assert f"Delete {output}.ledger with them" in said


def test_the_xet_hash_is_that_of_the_hubs_client(tmp_path):
    dice = random.Random(0)
    edges = [unit + more for unit in (64, 1024, 3072, 8192, 17 << 10) for more in (-1, 0, 1)]
    contents = [dice.randbytes(size) for size in (1, *edges, *dice.sample(range(2 << 20), 30))]
    contents += [bytes(size) for size in (128 << 10, (128 << 10) + 1, 9 << 17, 10 << 17)]
    paths = [str(tmp_path / str(number)) for number in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        with open(path, "wb") as file:
            file.write(content)
    ours = [probe("tools/remote_read", "xet", path).stdout.strip() for path in paths]
    assert ours == [each.hash for each in hf_xet.hash_files(paths)]


@pytest.mark.parametrize(("server", "outtype"), [("hub", "q8_0"), *WAYS])
def test_a_sound_download_is_checked_and_fetched_once(large, output, server, outtype):
    with serving(large, server) as hub:
        said = convert(SOURCE, output, outtype, "--verbose", env=hub.env).stderr
    kind = "Xet hash" if (server, outtype) == ("xet", "q4_0") else "hash"
    assert f"{large.shards[0].name} matches its published {kind}" in said
    assert "not checked" not in said
    assert hub.bytes_sent < 1.1 * large.shards[0].stat().st_size
    assert file_hash(output) == large.hashes[outtype]
    assert left_beside(output) == [""]


@pytest.mark.parametrize(("server", "outtype"), WAYS)
def test_a_flipped_bit_is_read_again_once(large, output, server, outtype):
    with serving(large, server) as hub:
        hub.damages = [slight(large.shards[0], 0.56, inf)]
        said = convert(SOURCE, output, outtype, env=hub.env, expect=3).stderr
        assert said.count(MISMATCH) == 2
        assert 2 <= hub.bytes_sent / large.shards[0].stat().st_size < 2.2
        assert left_beside(output) == []
        hub.damages = [slight(large.shards[0], 0.56)]
        assert convert(SOURCE, output, outtype, env=hub.env).stderr.count(MISMATCH) == 1
    assert file_hash(output) == large.hashes[outtype]


@pytest.mark.parametrize("value", [np.nan, 3e38])
@pytest.mark.parametrize("outtype", TYPES)
def test_a_wild_weight_is_blamed_on_the_download_only_if_it_came_from_there(
    tiny, output, value, outtype
):
    shard = tiny.shards[1]
    wild = (weight_at(shard, 0.5), np.float32(value).tobytes())
    with serving(tiny) as hub:
        hub.damages = [Damage(shard, *wild, inf)]
        said = convert(SOURCE, output, outtype, env=hub.env, expect=3).stderr
    assert MISMATCH in said
    assert "blk." not in said
    with damage.damaged(shard, *wild), serving(tiny) as hub:
        said = convert(SOURCE, output, outtype, env=hub.env, expect=1).stderr
    assert MISMATCH not in said
    assert left_beside(output) == []


def test_a_damaged_header_is_blamed_on_the_download(large, output):
    with serving(large) as hub:
        hub.damages = [Damage(large.shards[0], 8, b"?")]
        assert MISMATCH in convert(SOURCE, output, "q8_0", env=hub.env).stderr
    assert file_hash(output) == large.hashes["q8_0"]


@pytest.mark.parametrize("server", ["mirror", "xet"])
def test_rows_that_calibration_reads_early_are_held_to_the_hash_too(large, output, server):
    """The embedding comes right when it is read whole, and wrong when a few rows are."""
    shard = large.shards[0]
    size = load_file(shard)["model.embed_tokens.weight"].nbytes
    start = 1 << 16
    other = np.frombuffer(shard.read_bytes()[start:size], np.float32) * 2
    with serving(large, server) as hub:
        hub.damages = [Damage(shard, start, other.tobytes())]
        # If a sound reading of the same block wins the race, the damaged one is quietly repeated.
        convert(SOURCE, output, "q4_0", env=hub.env)
    assert hub.damages[0].times == 0
    assert file_hash(output) == large.hashes["q4_0"]


@pytest.mark.parametrize(("server", "outtype"), WAYS)
def test_the_check_goes_on_across_a_resume(large, output, server, outtype):
    shard = large.shards[0]
    with serving(large, server) as hub:
        cut_off(hub, large, output, outtype)
        said = convert(SOURCE, output, outtype, env=hub.env).stderr
        assert "resuming" in said
        assert MISMATCH not in said
        assert hub.bytes_sent < 2 * shard.stat().st_size
        assert file_hash(output) == large.hashes[outtype]

        hub.damages = [slight(shard, 0.3)]
        cut_off(hub, large, output, outtype)
        assert MISMATCH in convert(SOURCE, output, outtype, env=hub.env).stderr
    assert file_hash(output) == large.hashes[outtype]
    assert left_beside(output) == [""]


@pytest.mark.parametrize("outtype", TYPES)
def test_work_that_no_ledger_vouches_for_starts_afresh(large, output, outtype):
    """Such is the work of a release that checked nothing."""
    with serving(large) as hub:
        hub.damages = [slight(large.shards[0], 0.3)]
        cut_off(hub, large, output, outtype)
        output.with_name("m.gguf.ledger").unlink()
        assert "starting afresh" in convert(SOURCE, output, outtype, env=hub.env).stderr
    assert file_hash(output) == large.hashes[outtype]


def test_a_damaged_spool_is_fetched_again(large, output):
    ledger = output.with_name("m.gguf.ledger")
    with serving(large) as hub:
        cut_off(hub, large, output, "q4_0")
        assert ledger.stat().st_mode & 0o077 == 0
        with open(ledger, "r+b") as file:
            file.seek(1 << 20)
            file.write(b"?" * (ledger.stat().st_size - file.tell()))
        assert MISMATCH not in convert(SOURCE, output, "q4_0", env=hub.env).stderr
    assert file_hash(output) == large.hashes["q4_0"]


@pytest.mark.parametrize("server", ["mirror", "xet"])
def test_a_disk_that_cannot_spool_costs_a_second_download(large, output, server):
    shim = {"LD_PRELOAD": str(BUILD / "tests/shims/no_holes.so")}
    with serving(large, server) as hub:
        said = convert(SOURCE, output, "q4_0", "--verbose", env=hub.env | shim).stderr
    assert "matches its published" in said
    assert 1.9 < hub.bytes_sent / large.shards[0].stat().st_size < 2.2
    assert file_hash(output) == large.hashes["q4_0"]


def test_a_file_in_the_ledgers_place_is_left_alone(tiny, output):
    other = output.with_name("m.gguf.ledger")
    other.write_text("2026-01-01 rent")
    with serving(tiny) as hub:
        assert "is in the way" in convert(SOURCE, output, "q8_0", env=hub.env, expect=1).stderr
    assert other.read_text() == "2026-01-01 rent"


def test_a_zeroed_cache_is_passed_over_or_refused(large, tmp_path, output):
    with serving(large, "mirror") as hub:
        cached = fill_cache(hub, tmp_path / "cache") / large.shards[0].name
        env = hub.env | {"HF_HUB_CACHE": str(tmp_path / "cache")}
        offline = env | {"HF_HUB_OFFLINE": "1"}
        convert(SOURCE, output, "q4_0", env=env)
        assert hub.bytes_sent == 0
        output.unlink()
        with damage.damaged(cached, 20 << 20, bytes(1 << 20)):
            assert MISMATCH in convert(SOURCE, output, "q4_0", env=offline, expect=3).stderr
            for listing in (tmp_path / "cache").glob("*/trees/*.json"):
                listing.unlink()
            assert MISMATCH in convert(SOURCE, output, "q4_0", env=offline, expect=3).stderr
            assert left_beside(output) == []
            assert (
                f"{cached}: the cached copy {MISMATCH}"
                in convert(SOURCE, output, "q4_0", env=env).stderr
            )
    assert file_hash(output) == large.hashes["q4_0"]


def test_an_offline_snapshot_that_lacks_a_file_is_refused(tmp_path, output):
    folder = tmp_path / "model"
    damage.write_llama(folder, 1, 1, 1)
    (folder / "chat_template.jinja").write_text("{{ messages[0]['content'] }}")
    for name in ("README.md", "pytorch_model.bin", "logo.png"):
        (folder / name).write_text("not needed")
    with serving(damage.Model(folder, [], {}), "mirror") as hub:
        env = hub.env | {"HF_HUB_CACHE": str(tmp_path / "cache"), "HF_HUB_OFFLINE": "1"}
        fill_cache(hub, tmp_path / "cache", allow_patterns=["*.json", "*.safetensors"])
        said = convert(SOURCE, output, "q8_0", env=env, expect=1).stderr
        assert "chat_template.jinja: is part of the model but not in the cache" in said
        fill_cache(hub, tmp_path / "cache", allow_patterns=["*.jinja"])
        convert(SOURCE, output, "q8_0", env=env)
    assert b"messages[0]" in output.read_bytes()


@pytest.mark.parametrize("server", ["mirror", "xet"])
def test_what_the_run_never_reads_is_fetched_for_the_hash(tmp_path, output, server):
    """Zeros, and a pattern, in which cuts that start apart never meet."""
    unused = np.zeros(9 << 20, np.float32)
    unused[5 << 20 :] = 1
    name = "model.layers.0.self_attn.rotary_emb.inv_freq"
    shards = damage.write_llama(tmp_path / "model", 4, 2, 1, **{name: unused})
    with serving(damage.Model(tmp_path / "model", shards, {}), server) as hub:
        said = convert(SOURCE, output, "q4_0", "--verbose", env=hub.env).stderr
        assert "matches its published" in said
        assert MISMATCH not in said
        hub.damages = [slight(shards[0], 0.56, inf)]
        assert MISMATCH in convert(SOURCE, output, "q4_0", env=hub.env, expect=3).stderr


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_local_source_is_not_rewritten_unseen(tmp_path, output, is_replaced):
    """A new version that takes the file's name leaves the open one whole."""
    (shard,) = damage.write_llama(tmp_path / "model", 2, 2, 1)
    before, other = shard.stat(), shard.read_bytes()[:-4] + bytes(4)
    command = [BIN / "convert", shard.parent, "--outtype", "q8_0", "--outfile", output]
    env = os.environ | failing_disk("pwrite", 4, signal.SIGSTOP)
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as process:
        os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        if is_replaced:
            shard.unlink()
        shard.write_bytes(other)
        os.utime(shard, ns=(before.st_atime_ns, before.st_mtime_ns))
        process.send_signal(signal.SIGCONT)
        said = process.communicate()[1]
    assert process.returncode == (0 if is_replaced else 3), said
    assert ("changed while it was being read" in said) != is_replaced
    assert left_beside(output) == ([""] if is_replaced else [])


def test_a_signal_ends_the_wait_for_a_hash(tmp_path, output):
    unused = {"model.layers.0.self_attn.rotary_emb.inv_freq": np.ones(2 << 20, np.float32)}
    shards = damage.write_llama(tmp_path / "model", 2, 1, 1, **unused)
    command = [BIN / "convert", SOURCE, "--outtype", "q8_0", "--outfile", output]
    with serving(damage.Model(tmp_path / "model", shards, {})) as hub:
        env = os.environ | hub.env | {"INGOT_HTTP_TIMEOUT": "600"}
        process = subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True)

        def stall_the_gap(request):
            first, last = map(int, (request.range or "bytes=0-0")[6:].split("-"))
            if first <= 2 << 20 <= last:
                process.terminate()
                return "stall"
            return None

        hub.on_request = stall_the_gap
        assert "The same command will resume" in process.communicate(timeout=60)[1]
    assert process.returncode == -signal.SIGTERM
    assert left_beside(output) == [".journal", ".ledger", ".partial"]


def test_a_set_of_parts_is_checked_when_it_is_closed(large, output):
    first, second = (output.with_name(f"m-0000{n}-of-00002.gguf") for n in (1, 2))
    with serving(large) as hub:
        convert(SOURCE, output, "q8_0", "--part", "1/2", env=hub.env)
        assert hub.bytes_sent < 0.6 * large.shards[0].stat().st_size
        hub.damages = [slight(large.shards[0], 0.9)]
        convert(SOURCE, output, "q8_0", "--part", "2/2", env=hub.env)
        said = ingot("validate", first, env=hub.env, expect=3).stderr
        assert said.endswith(f"make them again:\n  {second}\n")
        ingot("gguf", "merge", first, output, env=hub.env, expect=3)
        convert(SOURCE, output, "q8_0", "--part", "2/2", env=hub.env)
        hub.damages = [slight(large.shards[0], 0.2)]
        assert "starting again" in ingot("validate", first, env=hub.env).stderr
        assert sorted(output.parent.iterdir()) == [first, second]
        convert(SOURCE, output, "q8_0", "--part", "2/2", env=hub.env)
    convert(large.folder, output, "q8_0", "--part", "2/2")
    assert sorted(output.parent.iterdir()) == [first, second], "a receipt outlived its part"


@pytest.mark.parametrize(
    "words",
    [
        ("quantize", "{source}", "{output}", "Q4_0", "--allow-requantize"),
        ("gguf", "split", "{source}", "{output}"),
        ("gguf", "set", "{source}", "general.name", "other", "-o", "{output}"),
        ("calibrate", "{source}", "-o", "{output}"),
    ],
    ids=lambda words: " ".join(words[:2]),
)
def test_every_program_that_writes_checks_its_source(tiny, output, words):
    source = tiny.folder.parent / "q8_0.gguf"
    command = [word.format(source=f"{SOURCE}/{source.name}", output=output) for word in words]
    with LoopbackHub() as hub:
        hub.publish(REPO, source.parent)
        hub.damages = [slight(source, 0.7, inf)]
        assert MISMATCH in ingot(*command, env=hub.env, expect=3).stderr
        assert left_beside(output) == []
        results = []
        for damages in ([], [slight(source, 0.7)]):
            hub.damages = damages
            ingot(*command, env=hub.env)
            (written,) = output.parent.iterdir()
            results.append(file_hash(written))
    assert results[0] == results[1]


@pytest.mark.parametrize(("name", "seeds"), [("tiny", range(40)), ("large", range(40, 50))])
def test_random_damage_gives_the_clean_file_or_none(request, name, seeds):
    model = request.getfixturevalue(name)
    with damage.trials_of(model.folder.parent, model) as trials:
        assert len({trials.run(seed) for seed in seeds}) >= 3
