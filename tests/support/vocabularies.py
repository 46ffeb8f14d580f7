"""Converts a folder's tokenizer and card, and asks libllama what it makes of them."""

import json
import random
import struct
from functools import cached_property
from pathlib import Path

from huggingface_hub import snapshot_download

from tests.support.programs import ORACLES, probe

NORMAL, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE = range(1, 7)
PLAIN_TEXTS = [
    "",
    "Hello, world!",
    "the sea is so tall and the hills roll on",
    "I've said he's there; we'll see, 'RE you sure? DON'T, they'd go",
    "3 33 333 3333 33333 3333333 3.14 1,000,000 a1b22c333 x 12",
    "def f(x_1):\n\treturn [x_1 ** 2, {'a': -1}]  # a/b//c\n",
    "HTTPServer camelCase snake_case $5 + 10% = (ok)...",
    "caf\u00e9 \u00fcber na\u00efve \u00bfqu\u00e9? \u2014 \u201cquoted\u201d",
    "我想在apple工作1314151天，好。 ひらがな カタカナ",
    "нещо на български",
]
SPACED_TEXTS = [" ", "  two", "end  ", "a   b\t\tc", "\n", "a\n\n\nb \n \n c\r\nd", "x.\n\ny"]
RARE_TEXTS = ["🚀 (ok) 🦙🦙 ✅", "한국어 문장", "٣٤٥ ½ ²"]
TEXTS = PLAIN_TEXTS + SPACED_TEXTS + RARE_TEXTS


def random_texts(count, seed=1):
    """Fragments that sit on the edges of splitting rules, joined at random."""
    fragments = [*"aeZT179 .,'/-(\n\t", "the", " and", "'s", "'ll", "  ", "2024", "é", "中", "!?"]
    generator = random.Random(seed)
    return ["".join(generator.choices(fragments, k=12)) for _ in range(count)]


def read_keys(path):
    """A GGUF file's keys. The `gguf` package takes seconds over a real vocabulary."""
    data = Path(path).read_bytes()
    at = 24

    def take(kind):
        nonlocal at
        if kind == 9:
            inner, count = take(4), take(10)
            return [take(inner) for _ in range(count)]
        if kind == 8:
            size = take(10)
            at += size
            return data[at - size : at].decode(errors="surrogateescape")
        layout = "<" + "BbHhIif?--Qqd"[kind]
        at += struct.calcsize(layout)
        return struct.unpack_from(layout, data, at - struct.calcsize(layout))[0]

    return {take(8): take(take(4)) for _ in range(struct.unpack_from("<Q", data, 16)[0])}


def pre_tokenizer_rows():
    return json.loads(probe("tools/vocabulary_file", "--pre-tokenizers").stdout)


def run_runtime(path, texts):
    lines = probe("oracles/llama_tokens", path, input="".join(f"{t}\0" for t in texts)).stdout
    ends, *ids = [[int(word) for word in line.split()] for line in lines.splitlines()]
    return set(ends), ids


class Converted:
    """`Converted(folder, rows=8)`; `converted["tokens"]` is tokenizer.ggml.tokens."""

    def __init__(self, folder, out=None, expect=0, **options):
        self.path = Path(out or f"{folder}.gguf")
        flags = [w for key, value in options.items() for w in (f"--{key.replace('_', '-')}", value)]
        result = probe("tools/vocabulary_file", folder, self.path, *flags, expect=expect)
        self.messages = result.stderr
        self.file_name = result.stdout.strip()

    @cached_property
    def keys(self):
        return read_keys(self.path)

    def __getitem__(self, key):
        return self.keys[f"tokenizer.ggml.{key}"]

    def ends(self):
        return run_runtime(self.path, [])[0]

    def ids(self, texts):
        return run_runtime(self.path, texts)[1]

    def mismatches(self, encode, texts):
        """The texts for which libllama's ids are not those of `encode`."""
        pairs = zip(texts, self.ids(texts), strict=True)
        return {text: (ids, encode(text)) for text, ids in pairs if ids != encode(text)}


def encoder(tokenizer):
    return lambda text: tokenizer.encode(text).ids


def edit_json(path, change=None, **members):
    value = json.loads(path.read_text()) if path.exists() else {}
    value.update(members)
    if change:
        change(value)
    path.write_text(json.dumps(value))


def real_tokenizer(repo):
    """A real model's folder, without its weights."""
    return Path(
        snapshot_download(
            repo,
            local_dir=ORACLES.parent / "tokenizers" / repo,
            allow_patterns=["*.json", "*.txt", "*.model", "README.md", "*.jinja"],
            ignore_patterns=["*/*"],
        )
    )
