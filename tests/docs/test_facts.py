"""What the manual lists is what the code has."""

import re
from decimal import ROUND_HALF_UP, Decimal

from tests.docs.test_commands import PAGES
from tests.support.programs import BIN, ROOT, ingot

# Of other programs: llama.cpp's, pkg-config, hf and pytest.
OTHERS_FLAGS = {
    "--cflags", "--dspark", "--force", "--fuse-qkv", "--libs", "--no-ple", "--ple-only",
    "--yarn-beta-fast", "--yarn-beta-slow",
}  # fmt: skip
FLAG = r"(?<![\w-])--[a-z][a-z0-9-]*"


def text_of(path):
    return (ROOT / path).read_text()


def test_the_table_of_types_has_each_quantized_type_and_its_bits():
    rows = re.findall(
        r"TYPE\((\w+), \d+, BLOCKS\((\d+), (\d+)\)", text_of("core/tensors/type_rows.h")
    )
    bits = {
        name: (8 * Decimal(size) / Decimal(values)).quantize(Decimal("0.01"), ROUND_HALF_UP)
        for name, values, size in rows
    }
    listed = {}
    for names, sizes in re.findall(r"^\| (.*) \| ([\d., ]+) \|", text_of("docs/types.md"), re.M):
        listed |= zip(names.split(", "), map(Decimal, sizes.split(", ")), strict=True)
    assert "Q4_K" in bits
    assert listed == bits


def test_every_flag_is_one_of_a_programs():
    commands = [[program.name] for program in BIN.iterdir()]
    subcommands = re.findall(r'{"(\w+)", \w+_main', text_of("cli/programs/gguf.c"))
    commands += [["gguf", subcommand] for subcommand in subcommands]
    helps = " ".join(ingot(*command, "--help").stdout for command in commands)
    known = set(re.findall(FLAG, helps)) | OTHERS_FLAGS | {"--help"}
    unknown = {page.name: set(re.findall(FLAG, page.read_text())) - known for page in PAGES}
    assert {name: flags for name, flags in unknown.items() if flags} == {}


def test_every_source_file_that_is_named_is_there():
    paths = {
        path
        for page in PAGES
        for path in re.findall(r"`([a-z]+/[a-z0-9_/-]+\.(?:c|h|py|sh))`", page.read_text())
        if (ROOT / path.split("/")[0]).is_dir()
    }
    assert paths
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_every_figure_in_the_readme_is_on_the_figures_page():
    figure = r"(?<![\w.-])\d+(?:\.\d+)?(?!\w|\.\d)"
    section = text_of("README.md").split("## Figures")[1].split("\n## ")[0]
    figures = set(re.findall(figure, section))
    assert figures
    assert figures - set(re.findall(figure, text_of("docs/figures.md"))) == set()
