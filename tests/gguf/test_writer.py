"""No failure leaves a wrong file or harms a good one, and the same command goes on."""

import os
import random
import resource
import shutil
import signal
import struct
import subprocess
import time
from dataclasses import replace

import gguf
import numpy as np
import pytest
import xxhash

from tests.support.loopback_hub import LoopbackHub
from tests.support.programs import (
    BIN,
    LLAMA_CPP_SOURCE,
    ORACLES,
    failing_disk,
    file_hash,
    ingot,
    run,
)
from tests.support.synthetic_gguf import DENSE, weights, write_hollow_model, write_model

DESIGN = replace(DENSE, layers=6, width=512, hidden=1024)
EARLIER = b"an earlier output"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("source") / "in.gguf", DESIGN)


@pytest.fixture(scope="module")
def right_hash(source):
    ingot("quantize", source, source.with_name("right.gguf"), "Q4_K_M")
    return file_hash(source.with_name("right.gguf"))


@pytest.fixture
def output(tmp_path):
    (tmp_path / "out.gguf").write_bytes(EARLIER)
    return tmp_path / "out.gguf"


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def interrupt(source, output, *flags):
    command = ("quantize", *flags, source, output, "Q4_K_M")
    ingot(*command, env=failing_disk("pwrite", 60, signal.SIGKILL), expect=-signal.SIGKILL)


@pytest.mark.parametrize(
    ("fault", "exit_code", "said"),
    [
        (failing_disk("pwrite", 60), 3, "No space left on device; free some space"),
        (failing_disk("fsync", 0), 3, "Input/output error"),
        (failing_disk("rename", 0), 3, "cannot be given its final name"),
        (failing_disk("pwrite", 60, signal.SIGINT), -signal.SIGINT, "The same command will resume"),
        (failing_disk("pwrite", 60, signal.SIGTERM), -signal.SIGTERM, "out.gguf.journal"),
        (failing_disk("pwrite", 60, signal.SIGKILL), -signal.SIGKILL, ""),
    ],
)
def test_a_stopped_run_keeps_the_old_output_and_resumes(
    source, right_hash, output, fault, exit_code, said
):
    result = ingot("quantize", source, output, "Q4_K_M", env=fault, expect=exit_code)
    assert said in result.stderr
    assert output.read_bytes() == EARLIER
    assert names_in(output.parent) == ["out.gguf", "out.gguf.journal", "out.gguf.partial"]
    result = ingot("quantize", "--device", "cpu", source, output, "Q4_K_M", 1)
    assert "resuming" in result.stderr
    assert file_hash(output) == right_hash
    assert names_in(output.parent) == ["out.gguf"]


def test_a_sync_that_fails_on_the_way_fails_the_run_though_the_last_one_passes(source, output):
    right = output.with_name("right.gguf")
    ingot("quantize", source, right, "F32")
    assert right.stat().st_size > 32 << 20, "too small to be synced on the way"
    result = ingot("quantize", source, output, "F32", env=failing_disk("fdatasync", 0), expect=3)
    assert "out.gguf.partial: cannot write: Input/output error" in result.stderr
    assert output.read_bytes() == EARLIER
    assert "resuming" in ingot("quantize", source, output, "F32").stderr
    assert file_hash(output) == file_hash(right)


def test_a_partial_file_is_not_taken_for_a_model(source, output):
    interrupt(source, output)
    assert "not a GGUF file" in ingot("validate", f"{output}.partial", expect=1).stdout


@pytest.mark.parametrize("damaged", ["partial", "journal"])
@pytest.mark.parametrize("damage", ["scribbled", "cut", "removed"])
def test_what_a_crash_does_to_leftovers_does_not_reach_the_result(
    source, right_hash, output, damaged, damage
):
    interrupt(source, output)
    leftover = output.with_name(f"out.gguf.{damaged}")
    content = bytearray(leftover.read_bytes())
    if damage == "scribbled":
        content[40 :: len(content) // 37] = b"\xaa" * len(content[40 :: len(content) // 37])
    leftover.write_bytes(content[: len(content) // 3] if damage == "cut" else content)
    if damage == "removed":
        leftover.unlink()
    ingot("quantize", source, output, "Q4_K_M")
    assert file_hash(output) == right_hash


def test_the_journal_has_the_documented_layout(source, output):
    interrupt(source, output)
    journal = output.with_name("out.gguf.journal").read_bytes()
    partial = output.with_name("out.gguf.partial").read_bytes()
    assert journal[:16] == b"INGOTJNL" + struct.pack("<II", 1, 0)
    ingot("quantize", source, output, "Q4_K_M")
    tensors = gguf.GGUFReader(output).tensors
    records = [record for record in struct.iter_unpack("<4Q", journal[32:]) if any(record)]
    assert len(records) > 20
    for index, first, rows, checksum in records:
        row_bytes = tensors[index].data.strides[-1] * tensors[index].data.shape[-1]
        data = partial[tensors[index].data_offset + first * row_bytes :][: rows * row_bytes]
        place = struct.pack("<3Q", index, first, rows)
        assert checksum == xxhash.xxh3_64_intdigest(data) ^ xxhash.xxh3_64_intdigest(place)


def test_other_options_start_afresh(source, right_hash, output):
    interrupt(source, output, "--effort", "quickest")
    assert "starting afresh" in ingot("quantize", source, output, "Q4_K_M").stderr
    assert file_hash(output) == right_hash


def test_a_source_rewritten_with_its_old_time_starts_afresh(source, right_hash, output):
    own = write_model(output.with_name("own.gguf"), DESIGN, tensors=weights(DESIGN, seed=1))
    before = own.stat()
    interrupt(own, output)
    own.write_bytes(source.read_bytes())
    os.utime(own, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "starting afresh" in ingot("quantize", own, output, "Q4_K_M").stderr
    assert file_hash(output) == right_hash


def start_and_pause(source, output):
    process = subprocess.Popen(
        [BIN / "quantize", source, output, "Q4_K_M", "1"],
        env=os.environ | failing_disk("pwrite", 20, signal.SIGSTOP),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    return process


def test_two_runs_do_not_mix(source, right_hash, output):
    first = start_and_pause(source, output)
    second = ingot("quantize", source, output, "Q8_0", expect=None)
    first.send_signal(signal.SIGCONT)
    first.communicate()
    assert (first.returncode, second.returncode) == (0, 3)
    assert "another run is writing it" in second.stderr
    assert file_hash(output) == right_hash


def test_a_source_that_changes_midway_is_an_error(source, output):
    own = shutil.copy(source, output.with_name("own.gguf"))
    process = start_and_pause(own, output)
    with open(own, "r+b") as file:
        file.seek(-4096, os.SEEK_END)
        file.write(bytes(4096))
    process.send_signal(signal.SIGCONT)
    assert "changed while it was being read" in process.communicate()[1]
    assert process.returncode == 3
    assert output.read_bytes() == EARLIER


def kill_until_done(command, output, right_hash, kills, env):
    """Kills runs at random moments; each run that gets to its end must give the right file."""
    generator = random.Random(1)
    start = time.monotonic()
    run(*command, env=env)
    whole = time.monotonic() - start
    while kills > 0:
        assert file_hash(output) == right_hash
        process = subprocess.Popen(
            command, env=os.environ | env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        time.sleep(generator.random() * whole * 0.7)
        process.kill()
        assert process.wait() in (0, -signal.SIGKILL)
        kills -= process.returncode != 0
    run(*command, env=env)
    assert file_hash(output) == right_hash
    assert names_in(output.parent) == ["out.gguf"]


def test_200_kills_end_in_the_same_bytes(source, right_hash, output):
    kill_until_done([BIN / "quantize", source, output, "Q4_K_M"], output, right_hash, 200, {})


def test_kills_and_a_spoiling_server_end_in_the_same_bytes(source, right_hash, output):
    with LoopbackHub() as hub:
        hub.publish("org/model", source.parent)
        hub.spoil(seed=1)
        command = [BIN / "quantize", "hf://org/model/in.gguf", output, "Q4_K_M"]
        kill_until_done(command, output, right_hash, 15, hub.env)


@pytest.mark.parametrize("with_signal", [0, signal.SIGKILL])
def test_a_set_is_never_a_mix_of_old_and_new(source, tmp_path, with_signal):
    command = ("quantize", "--split-max-tensors", 20, source, tmp_path / "m.gguf")
    ingot(*command, "Q4_0")
    files = sorted(tmp_path.iterdir())
    new = [file_hash(file) for file in files]
    assert len(files) == 3
    for renames in range(2 * len(files)):
        ingot(*command, "Q8_0")
        old = [file_hash(file) for file in files]
        result = ingot(
            *command, "Q4_0", env=failing_disk("rename", renames, with_signal), expect=None
        )
        assert result.returncode != 0
        if files[0].exists() or not with_signal:
            assert [file_hash(file) for file in files] == old
        ingot(*command, "Q4_0")
        assert [file_hash(file) for file in files] == new
        assert sorted(tmp_path.iterdir()) == files


def with_value(value):
    tensors = weights(DENSE)
    tensors["blk.1.ffn_up.weight"][100, 7] = value
    return tensors


@pytest.mark.parametrize("recipe", ["BF16", "F32", "Q8_0", "Q4_K_M", "COPY"])
@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_a_value_that_is_not_finite_is_refused_by_its_tensor(output, recipe, value):
    damaged = write_model(output.with_name("in.gguf"), tensors=with_value(value))
    said = ingot("quantize", damaged, output, recipe, expect=1).stderr
    assert "in.gguf: tensor blk.1.ffn_up.weight: holds NaN or infinity" in said
    assert output.read_bytes() == EARLIER
    assert names_in(output.parent) == ["in.gguf", "out.gguf"]


def test_overflow_in_one_type_suggests_bf16_and_writes_neither(tmp_path):
    large = write_model(tmp_path / "in.gguf", tensors=with_value(1e5))
    said = ingot("quantize", large, tmp_path / "{ftype}.gguf", "F32,F16", expect=1).stderr
    assert "blk.1.ffn_up.weight" in said
    assert "use BF16" in said
    assert names_in(tmp_path) == ["in.gguf"]


@pytest.mark.parametrize("route", ["itself", "dots", "symlink", "hard link", "partial"])
def test_an_input_is_never_the_output(tmp_path, route):
    own = write_model(tmp_path / ("out.gguf.partial" if route == "partial" else "in.gguf"))
    before = file_hash(own)
    target = {"itself": own, "dots": tmp_path / ".." / tmp_path.name / own.name}.get(
        route, tmp_path / "out.gguf"
    )
    if route == "symlink":
        target.symlink_to(own)
    if route == "hard link":
        target.hardlink_to(own)
    assert "never overwritten" in ingot("quantize", own, target, "Q8_0", expect=1).stderr
    assert file_hash(own) == before


def test_an_output_that_is_no_ordinary_file_is_refused(source, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for target, said in [
        (tmp_path / "pipe", "is a pipe or a device"),
        (tmp_path / "pipe/out.gguf", "name an output in a folder that you can write to"),
    ]:
        assert said in ingot("quantize", source, target, "Q8_0", expect=1).stderr
    assert names_in(tmp_path) == ["pipe"]


def test_free_space_is_checked_first(output):
    layer_bytes = 3 * 2 * 65536**2
    layers = shutil.disk_usage(output.parent).free // layer_bytes + 1
    design = replace(DENSE, layers=layers, width=65536, hidden=65536)
    huge = write_hollow_model(output.with_name("in.gguf"), design)
    said = ingot("quantize", huge, output, "F32", expect=3, timeout=60).stderr
    assert "the output needs" in said
    assert names_in(output.parent) == ["in.gguf", "out.gguf"]
    huge.unlink()


def test_a_limit_on_file_size_is_an_error_and_no_crash(source, output):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    said = ingot("quantize", source, output, "Q8_0", expect=3, preexec_fn=limit).stderr
    assert "File too large" in said
    assert output.read_bytes() == EARLIER


def test_a_private_output_stays_private(source, output):
    output.chmod(0o600)
    ingot("quantize", source, output, "Q8_0")
    assert output.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("recipe", ["F16", "Q4_0", "Q4_K_M"])
def test_big_endian_output_equals_what_llama_cpp_makes_of_the_ordinary_one(tmp_path, recipe):
    small = write_model(tmp_path / "in.gguf")
    ingot("quantize", small, tmp_path / "theirs.gguf", recipe)
    script = LLAMA_CPP_SOURCE / "gguf-py/gguf/scripts/gguf_convert_endian.py"
    run(ORACLES / "bin/python", script, tmp_path / "theirs.gguf", "big", input="YES\n")
    ingot("quantize", "--bigendian", small, tmp_path / "ours.gguf", recipe)
    assert file_hash(tmp_path / "ours.gguf") == file_hash(tmp_path / "theirs.gguf")


def test_leftovers_are_no_more_readable_than_the_output(source, output):
    output.chmod(0o600)
    interrupt(source, output)
    assert {path.stat().st_mode & 0o777 for path in output.parent.iterdir()} == {0o600}


def test_a_run_publishes_only_the_file_that_it_locked(source, right_hash, output):
    first = start_and_pause(source, output)
    output.with_name("out.gguf.partial").unlink()
    interrupt(source, output)
    first.send_signal(signal.SIGCONT)
    assert "was deleted while it was being written" in first.communicate()[1]
    assert (first.returncode, output.read_bytes()) == (3, EARLIER)
    assert "resuming" in ingot("quantize", source, output, "Q4_K_M").stderr
    assert file_hash(output) == right_hash
