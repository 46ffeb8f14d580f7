"""What `publish` leaves in its folder, and what it leaves alone."""

import json
import re
import shutil
from xml.etree import ElementTree

import pytest
from gguf import GGUFReader
from huggingface_hub import ModelCard
from markdown_it import MarkdownIt

from tests.convert.families.projector_cases import GEMMA3
from tests.support import real_models, tiny_models
from tests.support.loopback_hub import LoopbackHub
from tests.support.perplexity import divergence_log, figure
from tests.support.programs import BIN, ROOT, file_hash, ingot, run

QUICK = ("--outtype", "q8_0", "--no-kld")


def publish(model, folder, *flags, **options):
    return ingot("publish", model, "-o", folder, "-t", 1, "--device", "cpu", *flags, **options)


def listed(folder):
    """The names in SHA256SUMS, which must all be right."""
    lines = run("sha256sum", "--check", "--strict", "SHA256SUMS", cwd=folder).stdout.splitlines()
    return {line.removesuffix(": OK") for line in lines}


def test_the_folder_is_whole_and_its_divergences_are_llama_perplexitys(model, tmp_path):
    out = tmp_path / "new/out"
    flags = ("--outtype", "q8_0,q4_0", "--base-model", "org/tiny", "--kld-chunks", 2, "--json")
    report = json.loads(publish(model, out, *flags).stdout)
    names = {"tiny-Q4_0.gguf", "tiny-Q8_0.gguf", "tiny.imatrix.gguf", "README.md", "Modelfile"}
    names |= {"divergence.svg", "divergence.txt", "report.html", "report.json", "report.xml"}
    assert listed(out) == set(report["files"]) == names
    assert {path.name for path in out.rglob("*")} == names | {"SHA256SUMS", ".publish", "ledger"}

    card = ModelCard.load(out / "README.md")
    assert (card.data.base_model, card.data.license) == ("org/tiny", "mit")
    assert card.data.language == ["en", "no"]
    assert "system\n{system}<|im_end|>\n<|im_start|>user\n{prompt}<|im_end|>\n" in card.text
    small, large = report["models"]
    assert small["recommended"] and not large["recommended"]
    row = rf"\(tiny-Q4_0.gguf\) .* {small['divergence']:.4f} .*Recommended"
    assert re.search(row, card.text)
    assert {"Q4_0", "Q8_0"} < set(ElementTree.parse(out / "divergence.svg").getroot().itertext())
    modelfile = (out / "Modelfile").read_text().splitlines()
    assert modelfile[0] == "FROM ./tiny-Q4_0.gguf"
    assert {'SYSTEM "Be brief."', 'PARAMETER stop "<|im_end|>"'} < set(modelfile)

    ingot("convert", model, "-o", tmp_path / "f16.gguf")
    files = (tmp_path / "f16.gguf", out / small["file"], out / "divergence.txt")
    log = divergence_log(*files, tmp_path / "logits", "-c", 512, "-t", 1, "--chunks", 2)
    assert small["divergence"] == pytest.approx(figure(log, "Mean KLD")[0], rel=0.05)


def provenance(path):
    fields = GGUFReader(path).fields
    keys = ("source.huggingface.repository", "source.huggingface.commit", "tool")
    return [fields[f"general.{key}"].contents() for key in keys if f"general.{key}" in fields]


def test_a_file_records_its_repo_commit_and_tool_and_no_local_path(model, tmp_path):
    tool = ingot("publish", "--version").stdout.splitlines()[0]
    with LoopbackHub() as hub:
        commit = hub.publish("org/tiny", model)
        publish("hf://org/tiny", tmp_path / "remote", *QUICK, env=hub.env)
    remote = tmp_path / "remote/tiny-Q8_0.gguf"
    assert provenance(remote) == ["org/tiny", commit, tool]
    assert provenance(tmp_path / "remote/tiny.imatrix.gguf") == provenance(remote)
    assert commit in ModelCard.load(tmp_path / "remote/README.md").text

    snapshot = shutil.copytree(model, tmp_path / f"secret/models--org--tiny/snapshots/{commit}")
    publish(snapshot.relative_to(tmp_path), "secret/out", *QUICK, cwd=tmp_path)
    assert file_hash(tmp_path / "secret/out/tiny-Q8_0.gguf") == file_hash(remote)
    for name in listed(tmp_path / "secret/out"):
        assert b"secret" not in (tmp_path / "secret/out" / name).read_bytes(), name

    for source, flags, expected in [
        (model, (), [tool]),
        (remote, (), ["org/tiny", commit, tool]),
        (remote, ("--base-model", "me/other"), ["me/other", tool]),
    ]:
        publish(source, tmp_path / "out", *QUICK, "--model-name", "m", *flags)
        assert provenance(tmp_path / "out/m-Q8_0.gguf") == expected


def divergences(result):
    return {entry["type"]: entry["divergence"] for entry in json.loads(result.stdout)["models"]}


def test_a_remote_source_is_fetched_once_and_its_copy_is_not_left(model, tmp_path):
    flags = ("--outtype", "q4_0,q8_0", "--calibrate", "off", "--kld-chunks", 1, "--json")
    with LoopbackHub() as hub:
        hub.publish("org/tiny", model)
        ingot("convert", "hf://org/tiny", "-o", tmp_path / "once.gguf", env=hub.env)
        once = hub.bytes_sent
        remote = publish("hf://org/tiny", tmp_path / "remote", *flags, env=hub.env)
    assert hub.bytes_sent - once < once + (model / "model.safetensors").stat().st_size
    assert not list((tmp_path / "remote").rglob("*F16*"))
    assert divergences(remote) == divergences(publish(model, tmp_path / "local", *flags))


def test_the_pipeline_passes_on_quantizes_options_and_the_source_stays_the_measure(model, tmp_path):
    flags = ("--tensor-type", "ffn=q4_0", "--kld-chunks", 1, "-t", 1, "--json")
    env = {"INGOT_PROGRAMS": f"{BIN}/"}
    result = run(ROOT / "scripts/pipeline.sh", model, tmp_path / "out", "q8_0", *flags, env=env)
    assert {"tiny-F16.gguf", "tiny-Q8_0.gguf", "report.xml"} < listed(tmp_path / "out")
    assert min(divergences(result).values()) > 1e-4, "both files have the coarse matrices"


def test_a_model_that_predicts_no_tokens_is_published_without_divergences(tmp_path):
    encoder = real_models.checkpoint("sentence-transformers/all-MiniLM-L6-v2")
    result = publish(encoder, tmp_path, "--outtype", "f16", "--calibrate", "off", "--json")
    assert divergences(result) == {"F16": None}
    assert "no divergence is measured" in result.stderr
    assert "divergence.svg" not in listed(tmp_path)


def test_the_usual_types_are_planned_and_a_dry_run_writes_nothing(model, tmp_path):
    report = json.loads(publish(model, tmp_path / "out", "--dry-run", "--json").stdout)
    assert {"Q4_K_M", "Q6_K", "Q8_0"} < {entry["type"] for entry in report["models"]}
    assert not (tmp_path / "out").exists()


def test_a_rerun_lists_no_stale_file_and_a_failed_one_leaves_no_sums(model, tmp_path):
    out = tmp_path / "out"
    publish(model, out, *QUICK)
    publish(model, out, "--outtype", "f16", "--split-max-tensors", 8, "--kld-chunks", 1)
    parts = {f"tiny-F16-0000{part}-of-00002.gguf" for part in (1, 2)}
    assert {name for name in listed(out) if name.startswith("tiny-")} == parts
    before = file_hash(out / "tiny-Q8_0.gguf")
    (tmp_path / "short.txt").write_text("Too short.")
    failed = publish(model, out, "--outtype", "q8_0", "--kld", tmp_path / "short.txt", expect=1)
    assert "short.txt" in failed.stderr
    assert not (out / "SHA256SUMS").exists()
    assert file_hash(out / "tiny-Q8_0.gguf") == before
    publish(model, out, *QUICK)
    assert "divergence.svg" not in listed(out)


def test_a_gguf_source_stays_and_the_users_text_is_not_published(model, tmp_path):
    source, text = tmp_path / "source.gguf", tmp_path / "private.txt"
    ingot("convert", model, "-o", source)
    text.write_text("Some words of our own. " * 100)
    before = file_hash(source)
    publish(source, tmp_path, "--outtype", "q8_0", "--kld", text, "--kld-chunks", 1)
    assert file_hash(source) == before
    assert not listed(tmp_path) & {"source.gguf", "private.txt", "divergence.txt"}
    for name in listed(tmp_path):
        assert bytes(tmp_path) not in (tmp_path / name).read_bytes(), name


@pytest.mark.parametrize("is_edited", [False, True])
@pytest.mark.parametrize("name", ["README.md", "tiny-Q8_0.gguf", "SHA256SUMS"])
def test_a_file_that_is_not_its_own_is_kept(model, tmp_path, name, is_edited):
    out = tmp_path / "out"
    out.mkdir()
    if is_edited:
        publish(model, out, *QUICK)
    (out / name).write_text("mine")
    assert f"{name}: publish did not write it" in publish(model, out, *QUICK, expect=2).stderr
    assert (out / name).read_text() == "mine"


def test_a_models_text_stays_text(model, tmp_path):
    text = 'a"""\nFROM other\n```\n<b>x</b> {{ .Prompt }} [x](y) \\ \u2028---\nk: v'
    front = {"license": "other", "license_name": text}
    (model / "README.md").write_text(f"---\n{json.dumps(front)}\n---\n")
    (model / "chat_template.jinja").write_text(
        "{% for m in messages %}{{ " + json.dumps(text, ensure_ascii=False) + " }}{{ m.content }}"
        "{% endfor %}"
    )
    out = tmp_path / "out"
    publish(model, out, *QUICK, "--model-name", "../a b*[c]`d`")
    assert "a-b-c-d-Q8_0.gguf" in listed(out)
    card = ModelCard.load(out / "README.md")
    assert card.data.to_dict() == front | {"tags": ["gguf"]}
    page = MarkdownIt().enable("table").render(card.text)
    assert page.count("&lt;b&gt;x") == 3
    assert "<b>" not in page and 'href="y"' not in page
    modelfile = (out / "Modelfile").read_text()
    before, template, after = modelfile.split('"""')
    assert before == "FROM ./a-b-c-d-Q8_0.gguf\nTEMPLATE "
    assert all(line.startswith("PARAMETER stop") for line in after.strip().splitlines())
    strings = re.findall(r'"([^"]*)"', template)
    assert text in [
        string.encode().decode("unicode_escape").encode("latin1").decode() for string in strings
    ]


@pytest.mark.parametrize(("adds", "opening"), [(True, "Q: "), (False, "<|endoftext|>Q: ")])
def test_the_first_token_comes_once_and_a_refused_system_prompt_leads(
    model, tmp_path, adds, opening
):
    config = model / "tokenizer_config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"add_bos_token": adds}))
    (model / "chat_template.jinja").write_text(
        "{{ bos_token }}{% for m in messages %}{% if m.role == 'system' %}"
        "{{ raise_exception('no') }}{% endif %}Q: {{ m.content }}{% endfor %} A:"
    )
    publish(model, tmp_path / "out", *QUICK)
    card = (tmp_path / "out/README.md").read_text()
    assert f"```text\n{opening}{{system}}\n\n{{prompt}} A:\n```" in card


def test_a_tower_gets_its_projector(tmp_path):
    tiny_models.save_model(GEMMA3.case, tmp_path / "seeing")
    GEMMA3.write_processor(tmp_path / "seeing")
    out = tmp_path / "out"
    publish(tmp_path / "seeing", out, *QUICK, "--base-model", "org/seeing")
    assert provenance(out / "mmproj-seeing-F16.gguf")[0] == "org/seeing"
    assert "mmproj-seeing-F16.gguf" in listed(out)
    assert "FROM ./mmproj-seeing-F16.gguf\n" in (out / "Modelfile").read_text()
    assert "--mmproj ./mmproj-seeing-F16.gguf" in (out / "README.md").read_text()
