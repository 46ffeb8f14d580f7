"""Each report, read by what will read it: an XML parser, a JSON parser and a browser."""

import json
from xml.etree import ElementTree

import pytest

from tests.support.browser import browser_page
from tests.support.gguf_edits import read_contents, write_contents
from tests.support.loopback_hub import LoopbackHub, Reply
from tests.support.programs import file_hash, ingot

HOSTILE = "<img src=x onerror=alert(1)>]]>\"'&\x1b[2J\uffff"


@pytest.fixture(scope="module")
def reports(source, sound, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    ingot("quantize", source, folder / "{ftype}.gguf", "Q2_K,Q8_0")
    model = read_contents(sound)
    model.tensors[HOSTILE] = model.tensors["output_norm.weight"]
    hostile = write_contents(folder / "<b>é & co.gguf", model)
    (folder / "cut.gguf").write_bytes(sound.read_bytes()[:-1000])
    files = (folder / "q2_k.gguf", hostile, folder / "q8_0.gguf", folder / "cut.gguf")
    command = ("validate", *files, "--against", source)
    saved = ("--junit", folder / "report.xml", "--html", folder / "report.html")
    (folder / "report.txt").write_text(ingot(*command, *saved, expect=1).stdout)
    (folder / "report.json").write_text(ingot(*command, "--json", expect=1).stdout)
    return folder


def test_text_gives_each_verdict_and_no_control_character(reports):
    text = (reports / "report.txt").read_text()
    verdicts = [line.rpartition(" ")[2] for line in text.splitlines() if line[:1].strip()]
    assert verdicts == ["passed", "FAILED", "passed", "FAILED"]
    assert "\x1b" not in text


def test_json_has_a_version_and_the_names_as_they_are(reports):
    report = json.loads((reports / "report.json").read_text())
    assert (report["version"], report["passed"]) == (1, False)
    assert [file["passed"] for file in report["files"]] == [True, False, True, False]
    assert report["files"][0]["checks"] == ["structure", "model", "tokenizer", "numbers", "source"]
    assert HOSTILE in [finding["subject"] for finding in report["files"][1]["findings"]]


def test_junit_has_a_case_for_each_check(reports):
    suites = ElementTree.parse(reports / "report.xml").getroot()
    assert [(suite.get("tests"), suite.get("failures")) for suite in suites] == [
        ("5", "0"),
        ("5", "1"),
        ("5", "0"),
        ("1", "1"),
    ]
    assert "<img src=x" in suites[1].find("testcase[@name='model']/failure").get("message")


def test_the_page_stands_alone_and_draws_its_charts_in_a_browser(reports):
    with browser_page() as page:
        requests, complaints = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto((reports / "report.html").as_uri())
        assert (len(requests), complaints) == (1, [])
        assert page.locator("h1").inner_text() == "Validation failed"
        assert page.locator("img, script").count() == 0
        assert "<img src=x onerror" in page.locator("section", has_text="é & co").inner_text()
        assert page.locator("#error-by-layer circle").count() == 3 * 2
        assert page.locator("#bits-by-layer circle").count() == 3 * 2

        # Without --kld, nothing that was measured predicts quality.
        assert page.locator("#size-and-quality").count() == 0

        section = page.locator("section", has_text="q2_k.gguf")
        section.locator("summary").click()
        assert section.locator("td", has_text="blk.1.ffn_up.weight").is_visible()
        page.set_viewport_size({"width": 380, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_no_report_holds_the_secrets_of_a_url_that_does_not_open(tmp_path):
    saved = ("--junit", tmp_path / "report.xml", "--html", tmp_path / "report.html")
    with LoopbackHub() as hub:
        hub.on_request = lambda request: Reply(404)
        url = hub.url.replace("://", "://user:sesame@") + "/absent.gguf?key=sesame"
        result = ingot("validate", "--json", url, *saved, env=hub.env, expect=1)
    assert json.loads(result.stdout)["files"][0]["path"] == f"{hub.url}/absent.gguf"
    for text in (result.stdout, result.stderr, saved[1].read_text(), saved[3].read_text()):
        assert "sesame" not in text


def test_a_report_never_replaces_a_model(source, sound):
    before = file_hash(sound)
    assert "is a model" in ingot("validate", "--html", sound, source, expect=2).stderr
    assert file_hash(sound) == before


def test_kernels_reports_one_hash_for_each_type():
    report = json.loads(ingot("validate", "--kernels", "--json", "--device", "cpu").stdout)
    hashes = {item["type"]: item["hash"] for item in report["kernels"]}
    assert {"Q4_K", "IQ1_S", "F16"} <= hashes.keys()
    assert len(set(hashes.values())) == len(hashes)


def test_no_report_holds_a_local_folder(reports, source):
    for name in ("report.json", "report.xml", "report.html"):
        text = (reports / name).read_text()
        assert "cut.gguf: is truncated" in text
        assert reports.name + "/" not in text and source.parent.name + "/" not in text
    assert (
        str(source.parent)
        not in ingot("quantize", "--json", source, "o", "F16", "--dry-run").stdout
    )


def test_files_of_one_name_keep_the_folders_that_tell_them_apart(sound, tmp_path):
    files = [tmp_path / name / "m.gguf" for name in ("old", "new")]
    for file in files:
        file.parent.mkdir()
        file.symlink_to(sound)
    report = json.loads(ingot("validate", "--json", *files).stdout)
    assert [file["path"] for file in report["files"]] == ["old/m.gguf", "new/m.gguf"]


@pytest.mark.parametrize("slip", [("--against", "missing"), ("--max-kld", 1), ("--device", "tpu")])
def test_a_run_that_fails_leaves_no_green_report(sound, tmp_path, slip):
    saved = ("--junit", tmp_path / "report.xml", "--html", tmp_path / "report.html")
    ingot("validate", sound, *saved)
    assert ingot("validate", sound, *saved, *slip, expect=None).returncode in (1, 2)
    assert list(tmp_path.iterdir()) == []
