"""The functions do what the programs do."""

import json
import os
import pickle
import signal
from pathlib import Path

import certifi
import pytest

from tests.convert.families import plain_llama
from tests.support import programs
from tests.support.loopback_hub import LoopbackHub
from tests.support.programs import failing_disk, file_hash
from tests.support.synthetic_gguf import write_model


@pytest.fixture
def source(tmp_path):
    return write_model(tmp_path / "in.gguf")


def hashes_in(folder):
    return {path.name: file_hash(path) for path in Path(folder).glob("*.gguf")}


def test_keywords_are_the_programs_flags(ingot, source, capfd):
    seen = []
    result = ingot.quantize(
        source,
        ["Q4_K_M", "Q8_0"],
        "é python/m-{ftype}.gguf",
        tensor_type={"attn_v": "q8_0", "ffn_up": "q5_0"},
        prune_layers=[1],
        split_max_tensors=9,
        validate=True,
        pure=False,
        imatrix=None,
        threads=1,
        progress=seen.append,
    )
    flags = """--tensor-type attn_v=q8_0 --tensor-type ffn_up=q5_0 --prune-layers 1
        --split-max-tensors 9"""
    programs.ingot("quantize", source, "program/m-{ftype}.gguf", "Q4_K_M,Q8_0", *flags.split())
    assert hashes_in("é python") == hashes_in("program")
    assert [output.type for output in result.outputs] == ["Q4_K_M", "Q8_0"]
    for output in result.outputs:
        assert len(output.files) == 2
        assert output.size == sum(path.stat().st_size for path in output.files)
    assert os.fspath(result) == str(Path.cwd() / "é python/m-q4_k_m-00001-of-00002.gguf")
    last = [step for step in seen if step.task == "Q4_K_M,Q8_0"][-1]
    assert last.done == last.total > 0
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("name", "values"), [("fit", ["8G"]), ("target_size", ["8G"]), ("target_bpw", [4.5, 6])]
)
def test_size_targets_need_no_type_and_may_be_lists(ingot, source, name, values):
    result = ingot.quantize(source, dry_run=True, **{name: values})
    flags = ("--dry-run", "--json", "--" + name.replace("_", "-"), ",".join(map(str, values)))
    report = json.loads(programs.ingot("quantize", source, *flags).stdout)
    assert len(result.outputs) == len(values)
    assert result.report["outputs"] == report["outputs"]


def test_a_hub_name_is_a_repo_unless_it_starts_with_a_folder(ingot, tmp_path, set_env):
    folder = plain_llama.write(tmp_path / "repo")
    with LoopbackHub() as hub:
        hub.publish("org/model", folder)
        set_env(hub.env)
        result = ingot.convert("org/model", outtype="q8_0")
        assert result.path == tmp_path / "org-model-q8_0.gguf"
        assert ingot.validate(result, against="org/model").error > 0
        programs.ingot("convert", "hf://org/model", "--outtype", "q8_0", "-o", "program.gguf")
        assert file_hash(result) == file_hash("program.gguf")
        hub.requests.clear()
        for local in (Path("org/model"), "repo/model"):
            with pytest.raises(ingot.InputError, match=str(local)):
                ingot.convert(local)
        assert not hub.requests


def test_a_file_that_fails_raises_with_its_findings(ingot, source):
    made = ingot.quantize(source, "Q4_0")
    assert made.path.name == "in-Q4_0.gguf"
    Path("text.txt").write_text("Some words to predict. " * 40)
    result = ingot.validate(made, against=source, kld="text.txt", kld_context=64, kld_chunks=1)
    assert result.passed and 0 < result.error < 0.2 and result.divergence > 0
    with pytest.raises(ingot.ValidationError, match=r"\.weight") as caught:
        ingot.validate(made, against=source, max_error=0.001)
    # As when it comes back from a pool of processes.
    failed = pickle.loads(pickle.dumps(caught.value)).result
    assert not failed.passed and "error" in [finding.severity for finding in failed.findings]


def test_it_publishes_the_programs_folder(ingot, source):
    result = ingot.publish(source, "python", ["q4_0", "q8_0"], kld_chunks=1)
    flags = ("--outtype", "q4_0,q8_0", "--kld-chunks", 1, "--json")
    report = json.loads(programs.ingot("publish", source, "-o", "program", *flags).stdout)
    assert hashes_in("python") == hashes_in("program")
    assert result.report["models"] == report["models"]
    assert [model.type for model in result.models] == ["Q4_0", "Q8_0"]
    assert result.models[0].divergence > result.models[1].divergence
    assert all(path.is_file() for path in (*result.files, result.models[0].path))
    assert (result.folder / "README.md").read_text() == Path("program/README.md").read_text()


@pytest.mark.parametrize(
    ("arguments", "kind", "said"),
    [
        ({"outtype": "Q4_KM"}, "UsageError", "Q4_K_M"),
        ({"outtype": "auto"}, "UsageError", "name a type"),
        ({"pur": True}, "UsageError", "did you mean --pure"),
        ({"threads": 2**32 + 1}, "UsageError", "threads"),
        ({"outfile": "a\0b"}, "UsageError", "NUL"),
        ({"file": "absent.gguf"}, "InputError", "absent.gguf"),
    ],
)
def test_errors_are_exceptions(ingot, source, arguments, kind, said):
    with pytest.raises(getattr(ingot, kind), match=said):
        ingot.quantize(**{"file": source, "outtype": "Q8_0"} | arguments)


def test_a_system_without_debians_certificates_gets_certifis(ingot, monkeypatch):
    for name in ingot._worker.CERTIFICATE_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(ingot._worker, "SYSTEM_CERTIFICATES", "absent.crt")
    assert ingot._worker.environment()["SSL_CERT_FILE"] == certifi.where()
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "chosen.crt")
    assert "SSL_CERT_FILE" not in ingot._worker.environment()


def test_a_warning_is_pythons_and_points_at_the_caller(ingot, tmp_path):
    folder = plain_llama.write(tmp_path / "model")
    (folder / "chat_template.jinja").write_text("")
    with pytest.warns(ingot.IngotWarning, match="chat_template.jinja") as caught:
        ingot.convert(folder)
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("with_signal", "said"),
    [(0, "No space"), (signal.SIGKILL, "want of memory"), (signal.SIGSEGV, "Segmentation")],
)
def test_even_a_crash_is_an_exception_and_the_call_resumes(
    ingot, source, monkeypatch, set_env, capsys, with_signal, said
):
    set_env(failing_disk("pwrite", 12, with_signal))
    with pytest.raises(ingot.SystemFailure, match=said):
        ingot.quantize(source, "Q8_0", "out.gguf", threads=1)
    monkeypatch.delenv("LD_PRELOAD")
    ingot.quantize(source, "Q8_0", "out.gguf")
    assert "resuming" in capsys.readouterr().err
    programs.ingot("quantize", source, "right.gguf", "Q8_0")
    assert file_hash("out.gguf") == file_hash("right.gguf")
