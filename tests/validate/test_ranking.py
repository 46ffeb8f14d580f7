"""Several quants side by side: the closing table, and the page in a browser."""

import re
from itertools import combinations

import pytest

from tests.calibrate.conftest import ONE_LAYER, write_text
from tests.support.browser import LAPTOP, browser_page
from tests.support.loopback_hub import LoopbackHub
from tests.support.programs import ingot
from tests.support.synthetic_gguf import write_model

# From small to large. Several lie close together in a plot.
TYPES = ["Q2_K", "Q3_K_M", "Q4_K_S", "Q4_K_M", "Q5_K_M", "Q6_K", "Q8_0"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranking")
    source = write_model(folder / "source.gguf", ONE_LAYER)
    pattern = folder / "Some-Long-Name-7B-Instruct-v0.3-{FTYPE}.gguf"
    made = ingot("quantize", source, pattern, ",".join(TYPES), "--calibrate", "off", "-t", 1)
    (folder / "quantize.txt").write_text(made.stdout)
    text = write_text(folder / "text", 300)
    flags = ("--against", source, "--kld", text, "--kld-context", 128, "-t", 1)
    result = ingot("validate", *files_in(folder), *flags, "--html", folder / "report.html")
    (folder / "validate.txt").write_text(result.stdout)
    return folder


def files_in(folder):
    return sorted(folder.glob("Some-*"), reverse=True)


def last_table(text):
    return [line.split() for line in text.split("\n\n")[-1].splitlines()]


def test_validate_ends_in_a_table_by_size_and_a_recommendation(folder):
    _, *rows, advice = last_table((folder / "validate.txt").read_text())
    assert [row[0] for row in rows] == TYPES
    good = next(row[0] for row in rows if float(row[4]) < 0.05)
    assert advice[:2] == ["Recommended:", f"{good},"] and good != TYPES[0]


def test_a_failed_file_or_one_of_an_unknown_model_is_not_recommended(folder):
    assert "Recommended" not in ingot("validate", *files_in(folder)).stdout
    command = ("validate", *files_in(folder), "--against", folder / "source.gguf")
    assert "Recommended: Q4_K_S," in ingot(*command).stdout
    _, *rows, advice = last_table(ingot(*command, "--max-error", 0.01, expect=1).stdout)
    assert [row[3] for row in rows] == ["FAILED"] * 6 + ["passed"]
    assert advice[1] == "Q8_0,"


def test_several_types_and_their_dry_run_end_in_one_table(folder):
    dry = ingot("quantize", folder / "source.gguf", "{FTYPE}", ",".join(TYPES), "--dry-run").stdout
    for text in (dry, (folder / "quantize.txt").read_text()):
        assert [row[0] for row in last_table(text.rpartition("\n\n")[0])] == ["type", *TYPES]
    assert len((folder / "quantize.txt").read_text().splitlines()) == len(TYPES) + 3


def test_the_source_is_read_once_for_all_the_files(folder):
    with LoopbackHub() as hub:
        hub.publish("org/model", folder)
        source = "hf://org/model/source.gguf"
        ingot("validate", *files_in(folder), "--against", source, env=hub.env)
    assert hub.bytes_sent < 2 * (folder / "source.gguf").stat().st_size


def overlap(a, b):
    return all(
        a[start] < b[start] + b[size] and b[start] < a[start] + a[size]
        for start, size in (("x", "width"), ("y", "height"))
    )


def test_the_page_ranks_labels_and_recommends_on_a_laptops_first_screen(folder):
    good = re.search(r"Recommended: (\w+)", (folder / "validate.txt").read_text())[1]
    with browser_page() as page:
        page.goto((folder / "report.html").as_uri())
        assert page.locator("#overview td:first-child").all_inner_texts() == TYPES
        assert page.locator("#recommended").inner_text().endswith(f"v0.3-{good}.gguf")
        assert page.locator("tr.recommended a").inner_text() == good

        labels = page.locator("#size-and-quality .label")
        assert labels.all_text_contents() == TYPES
        points = [each.bounding_box() for each in page.locator("#size-and-quality circle").all()]
        assert points == sorted(points, key=lambda box: box["x"])
        assert points[0]["y"] < points[-1]["y"], "the largest file lies lowest"
        boxes = [label.bounding_box() for label in labels.all()]
        assert not any(overlap(a, b) for a, b in combinations(boxes, 2))
        assert not any(overlap(box, point) for box in boxes for point in points)

        for part in ("#overview", "#size-and-quality"):
            box = page.locator(part).bounding_box()
            assert box["y"] + box["height"] <= LAPTOP["height"]
        assert page.locator(".scroll").first.evaluate("e => e.scrollWidth <= e.clientWidth")
        assert page.evaluate("document.documentElement.scrollWidth") <= LAPTOP["width"]
