"""One split set made by several runs."""

import math
import os
import re
import shutil
import signal
from dataclasses import replace

import pytest
import yaml

from tests.convert.families import plain_llama
from tests.support.loopback_hub import LoopbackHub
from tests.support.programs import BIN, ROOT, failing_disk, file_hash, ingot, run
from tests.support.slurm import TASKS, slurm_cluster, wait_until
from tests.support.synthetic_gguf import DENSE, perplexity, weights, write_model


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    design = replace(DENSE, layers=8, width=512, hidden=1024)
    return write_model(tmp_path_factory.mktemp("source") / "in.gguf", design)


@pytest.fixture(scope="module")
def one_machine(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    imatrix = ("--imatrix", folder / "m.imatrix.gguf")
    ingot("calibrate", source, "-o", imatrix[1])
    ingot("quantize", *imatrix, "--split-count", TASKS, source, folder / "m.gguf", "Q4_K_M")
    return folder


def hashes_in(folder):
    return {path.name: file_hash(path) for path in folder.glob("m-*.gguf")}


def test_each_part_reads_an_even_fraction_and_only_that(source, one_machine, tmp_path):
    with LoopbackHub() as hub:
        hub.publish("org/model", source.parent)
        for part in range(1, TASKS + 1):
            before = hub.bytes_sent
            words = ("hf://org/model/in.gguf", tmp_path / "m.gguf", "Q4_K_M")
            imatrix = ("--imatrix", one_machine / "m.imatrix.gguf")
            ingot("quantize", *imatrix, "--part", f"{part}/{TASKS}", *words, env=hub.env)
            fraction = (hub.bytes_sent - before) / source.stat().st_size
            assert fraction == pytest.approx(1 / TASKS, rel=0.1)
    first = f"m-00001-of-{TASKS:05}.gguf"
    ingot("gguf", "diff", tmp_path / first, one_machine / first)


def make_part(source, folder, part, *flags, recipe="Q8_0", **options):
    ingot("quantize", "--part", f"{part}/2", *flags, source, folder / "m.gguf", recipe, **options)


def verdict_on_parts(folder, **options):
    return ingot("validate", folder / "m-00001-of-00002.gguf", expect=None, **options).stdout


@pytest.mark.parametrize(
    ("recipe", "flags"),
    [("Q4_0", []), ("Q8_0", ["--effort", "best"]), ("Q8_0", ["--tensor-type", "blk.1.ffn_up=F16"])],
)
def test_parts_of_different_plans_are_no_set(tmp_path, recipe, flags):
    source = write_model(tmp_path / "in.gguf")
    make_part(source, tmp_path, 1)
    make_part(source, tmp_path, 2, *flags, recipe=recipe)
    assert "with other types, importance or options" in verdict_on_parts(tmp_path)
    make_part(shutil.copy(source, tmp_path / "elsewhere.gguf"), tmp_path, 2)
    assert "passed" in verdict_on_parts(tmp_path)


@pytest.mark.parametrize("is_remote", [False, True])
def test_parts_of_different_weights_are_no_set(tmp_path, is_remote):
    (tmp_path / "repo").mkdir()
    tensors = weights(DENSE)
    with LoopbackHub() as hub:
        for part in (1, 2):
            tensors["blk.1.ffn_up.weight"] *= 2
            source = write_model(tmp_path / "repo/in.gguf", tensors=tensors)
            hub.publish("org/model", source.parent)
            make_part(
                "hf://org/model/in.gguf" if is_remote else source, tmp_path, part, env=hub.env
            )
        assert "from other weights" in verdict_on_parts(tmp_path, env=hub.env)


@pytest.mark.parametrize("count", [1, 74, 75])
def test_any_count_up_to_the_tensors_gives_a_whole_set(source, tmp_path, count):
    ingot("quantize", "--split-count", count, source, tmp_path / "m.gguf", "Q8_0")
    assert len(list(tmp_path.iterdir())) == count
    ingot("validate", tmp_path / f"m-00001-of-{count:05}.gguf", "--against", source)


@pytest.mark.parametrize("part", ["0/4", "5/4", "-1/4", "3", "1/x", "1/76"])
def test_an_impossible_part_is_refused(source, tmp_path, part):
    ingot("quantize", "--part", part, source, tmp_path / "m.gguf", "Q8_0", expect=2)
    assert list(tmp_path.iterdir()) == []


def test_the_kubernetes_example_counts_parts_from_one():
    job = yaml.safe_load((ROOT / "docs/examples/kubernetes.yml").read_text())["spec"]
    (container,) = job["template"]["spec"]["containers"]
    script = container["args"][0].replace("ingot-convert", "echo")
    said = run(*container["command"], script, env={"JOB_COMPLETION_INDEX": "0"}).stdout
    assert said.split()[-2:] == ["--part", f"1/{job['completions']}"]


@pytest.mark.parametrize("file", ["", "/in.gguf"])
def test_every_slurm_job_gets_the_commit_that_was_planned(tmp_path, file):
    write_model(plain_llama.write(tmp_path / "repo") / "in.gguf")
    (tmp_path / "sbatch").write_text(f'#!/bin/sh\necho "$@" >>{tmp_path}/jobs; echo 1\n')
    (tmp_path / "sbatch").chmod(0o755)
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "INGOT_PROGRAMS": f"{BIN}/"}
    with LoopbackHub() as hub:
        commit = hub.publish("org/model", tmp_path / "repo")
        words = (2, f"hf://org/model{file}", tmp_path / "m.gguf", "Q4_0")
        run(ROOT / "scripts/slurm/submit.sh", *words, env=hub.env | env)
    sources = re.findall(r"hf://\S+", (tmp_path / "jobs").read_text())
    assert len(sources) >= 2 and set(sources) == {f"hf://org/model@{commit}{file}"}


def test_slurm_tasks_make_the_same_splits_though_one_is_killed(source, one_machine, tmp_path):
    fault = " ".join(
        f"{name}={value}" for name, value in failing_disk("pwrite", 20, signal.SIGKILL).items()
    )
    (tmp_path / "validate").symlink_to(BIN / "validate")
    (tmp_path / "quantize").write_text(f"""#!/bin/sh
        if [ "$SLURM_ARRAY_TASK_ID" = 3 ] && [ -z "$SLURM_RESTART_COUNT" ]; then export {fault}; fi
        exec {BIN}/quantize "$@"
    """)
    (tmp_path / "quantize").chmod(0o755)
    with slurm_cluster() as env:
        env["INGOT_PROGRAMS"] = f"{tmp_path}/"
        words = (TASKS, source, tmp_path / "m.gguf", "Q4_K_M")
        last = run(ROOT / "scripts/slurm/submit.sh", *words, env=env).stdout.split()[1]
        wait_until(lambda: run("squeue", "-h", env=env).stdout == "")
        assert "JobState=COMPLETED" in run("scontrol", "show", "job", last, env=env).stdout
    assert "resuming" in (tmp_path / "m-3.log").read_text()
    assert "passed" in (tmp_path / "m-validate.log").read_text()
    assert hashes_in(tmp_path) == hashes_in(one_machine)
    assert math.isfinite(perplexity(tmp_path / f"m-00001-of-{TASKS:05}.gguf"))
