"""Lists what a llama.cpp source tree has and Ingot lacks.

    python -m scripts.compare_llama ~/src/llama.cpp [--json]

It reads both trees' sources, and asks the built `convert` for its families. A name that appears in
Ingot's tables counts as present; that it works is for the tests to show.
"""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROJECTOR_ARCHITECTURE = "clip"
# Of the function that mixes types, as it was when quantize/rules.c last agreed with it.
KNOWN_MIXTURES = "de09b58a4e9c"
STRING = r'"((?:[^"\\\n]|\\.)*)"'


class UnreadableError(Exception):
    """A tree is not laid out as this script expects."""


@dataclass(frozen=True)
class Topic:
    name: str
    theirs: set[str]
    ours: set[str]

    @property
    def lacking(self) -> list[str]:
        return sorted(self.theirs - self.ours)


@dataclass(frozen=True)
class Tree:
    root: Path

    def find(self, files: str, pattern: str, within: str | None = None) -> set[str]:
        """Each match in the files, or in their part that `within` matches. None is an error."""
        text = "\n".join(path.read_text() for path in sorted(self.root.glob(files)))
        if within is not None:
            text = "\n".join(re.findall(within, text, re.S | re.M))
        found = set(re.findall(pattern, text, re.M))
        if not found:
            raise UnreadableError(
                f"{self.root / files} has nothing like {pattern}; name the top of a llama.cpp "
                "tree, or update this script if that has been rearranged"
            )
        return found


OURS = Tree(ROOT)


def our_families() -> list[tuple[str, list[str]]]:
    """Each family's architecture and classes."""
    program = ROOT / os.environ.get("INGOT_BIN", "bin") / "convert"
    if not program.exists():
        raise UnreadableError(f"{program} is missing; run make")
    listing = subprocess.check_output([program, "--print-supported-models", "--json"])
    return [(row["architecture"], row["classes"]) for row in json.loads(listing)["families"]]


def architecture_names(theirs: Tree) -> dict[str, str]:
    rows = theirs.find("src/llama-arch.cpp", r'\{ *(LLM_ARCH_\w+, *"[\w.-]+)"')
    return {row.split(",")[0]: row.split('"')[1] for row in rows}


def model_topics(theirs: Tree) -> list[Topic]:
    def classes(table: str) -> set[str]:
        return theirs.find("conversion/__init__.py", r'^ +"([^"]+)":', rf"^{table}\b.*?^\}}")

    text = [row for row in our_families() if row[0] != PROJECTOR_ARCHITECTURE]
    towers = [row for row in our_families() if row[0] == PROJECTOR_ARCHITECTURE]
    return [
        Topic(
            "architectures",
            set(architecture_names(theirs).values()) - {PROJECTOR_ARCHITECTURE},
            {architecture for architecture, _ in text},
        ),
        Topic(
            "text classes", classes("TEXT_MODEL_MAP"), {name for _, names in text for name in names}
        ),
        Topic(
            "projector classes",
            classes("MMPROJ_MODEL_MAP"),
            {name for _, names in towers for name in names},
        ),
        Topic(
            "projector types",
            theirs.find("tools/mtmd/*-impl.h", r"\{ *PROJECTOR_TYPE_\w+, *" + STRING),
            OURS.find(
                "convert/families/projectors/*.c",
                r"""projector_type",(?: VALUE_STRING,)?\s*"'([^']+)'\"""",
            ),
        ),
    ]


def key_topic(theirs: Tree) -> Topic:
    """Family tables leave out a key's architecture, so keys are compared without it."""
    keys = theirs.find("src/llama-arch.cpp", r"\{ *LLM_KV_\w+, *" + STRING)
    written = OURS.find("[cgqr]*/**/*.[ch]", r'"(?:%s\.)?([a-z][\w.%]*)"')
    return Topic("keys", {key.removeprefix("%s.") for key in keys}, written)


def type_topics(theirs: Tree) -> list[Topic]:
    table = r"^GGML_QUANT_SIZES\b.*?^\}"
    types = theirs.find("gguf-py/gguf/constants.py", r"GGMLQuantizationType\.(\w+):", table)
    # These two hold activations, and are never stored.
    return [
        Topic(
            "tensor types",
            types - {"Q8_1", "Q8_K"},
            OURS.find("core/tensors/type_rows.h", r"^TYPE\((\w+),"),
        ),
        Topic(
            "recipes",
            theirs.find("tools/quantize/quantize.cpp", r'^ +\{ "(\w+)", *LLAMA_FTYPE'),
            OURS.find("quantize/recipes.c", r"^ +(?:RECIPE|ALIAS)\((\w+),"),
        ),
    ]


def pre_tokenizer_topics(theirs: Tree) -> list[Topic]:
    """Names that split text alike share a rule set, of which Ingot needs to detect only one."""
    branches = theirs.find(
        "src/llama-vocab.cpp",
        r'((?:tokenizer_pre == "[^"]+"\s*(?:\|\|\s*)?)+\) \{[^}]*?pre_type = \w+)',
    )
    source = "convert/tokenizers/pre_tokenizers.c"
    known = " ".join(OURS.find(source, STRING, r"runtime_names\[\] =.*?;")).split()
    names = {name for branch in branches for name in re.findall(STRING, branch)}
    detected = OURS.find(source, r'^    \{"([\w.-]+)",\s', r"pre_tokenizers\[\] = .*?^\};")
    rules = {name: branch.split()[-1] for branch in branches for name in re.findall(STRING, branch)}
    detected |= OURS.find("convert/tokenizers/tokenizer.c", r"\[VOCABULARY_TEXT_BPE\] = " + STRING)
    by_patterns: dict[tuple[str, ...], set[str]] = {}
    splitter = r"^struct llm_tokenizer_bpe :.*?^\};"
    for case in theirs.find("src/llama-vocab.cpp", r"case LLAMA_VOCAB_PRE(?s:.*?)break;", splitter):
        patterns = tuple(re.findall(STRING, re.sub(r"(?m)^ *//.*", "", case)))
        sharing = {name for name, rule in rules.items() if f"{rule}:" in case}
        by_patterns.setdefault(patterns, set()).update(sharing)
    sets = by_patterns.values()
    return [
        Topic("pre-tokenizer names", names, set(known)),
        Topic(
            "pre-tokenizer rule sets",
            {min(names) for names in sets if names},
            {min(names) for names in sets if names & detected},
        ),
    ]


def recipe_rule_topic(theirs: Tree) -> Topic:
    """The tensor names and architectures that the rules single out, and the mixtures as a whole."""
    source = "src/llama-quant.cpp"
    fragments = theirs.find(
        source,
        r"name(?:\.r?find\(|\.compare\([^\"]*| [!=]= )" + STRING,
        r"^static (?:bool|tensor_category|ggml_type) (?:tensor_|llama_tensor_get_type).*?^\}",
    )
    named = {
        architecture_names(theirs)[name]
        for name in theirs.find(source, r"arch [!=]= (LLM_ARCH_\w+)")
    }
    [mixtures] = theirs.find(source, r"^static ggml_type llama_tensor_get_type_impl(?s:.*?)^\}")
    digest = hashlib.sha256(re.sub(r"//.*|\s", "", mixtures).encode()).hexdigest()[:12]
    words = {word.removeprefix("^") for word in OURS.find("quantize/*.[ch]", STRING)}
    # Some of Ingot's fragments are shorter, and so cover more.
    covered = {
        name
        for name in fragments
        if any(len(word) > 8 and word in name for word in words - {".weight"})
    }
    return Topic(
        "recipe rules",
        fragments | named | {f"mixtures {digest}"},
        words | covered | {f"mixtures {KNOWN_MIXTURES}"},
    )


def compare(root: Path) -> list[Topic]:
    theirs = Tree(root)
    return [
        *model_topics(theirs),
        key_topic(theirs),
        *type_topics(theirs),
        *pre_tokenizer_topics(theirs),
        recipe_rule_topic(theirs),
    ]


def print_topics(topics: list[Topic]) -> None:
    print(f"{'':24} {'llama.cpp':>9} {'Ingot':>6} {'lacking':>8}")
    for topic in topics:
        shared = len(topic.theirs & topic.ours)
        print(f"{topic.name:24} {len(topic.theirs):9} {shared:6} {len(topic.lacking):8}")
    for topic in topics:
        if topic.lacking:
            print(
                f"\nLacking {topic.name}:\n"
                + textwrap.fill(
                    ", ".join(topic.lacking),
                    100,
                    initial_indent="  ",
                    subsequent_indent="  ",
                    break_on_hyphens=False,
                )
            )


def main() -> None:
    parser = argparse.ArgumentParser(description="Lists what a llama.cpp tree has and Ingot lacks.")
    parser.add_argument("tree", type=Path, help="the top of llama.cpp's source")
    parser.add_argument("--json", action="store_true", help="print the counts and lists as JSON")
    arguments = parser.parse_args()
    try:
        topics = compare(arguments.tree)
    except UnreadableError as error:
        sys.exit(f"error: {error}")
    if arguments.json:
        print(
            json.dumps(
                {
                    t.name: {
                        "theirs": len(t.theirs),
                        "ours": len(t.theirs & t.ours),
                        "lacking": t.lacking,
                    }
                    for t in topics
                }
            )
        )
    else:
        print_topics(topics)


if __name__ == "__main__":
    main()
