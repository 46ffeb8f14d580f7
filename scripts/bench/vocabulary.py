"""Converting Gemma 4's vocabulary: 262,144 tokens and half a million merges in tokenizer.json."""

import json
from pathlib import Path

from scripts.bench.harness import Bench
from tests.support.programs import BIN, LLAMA_CPP_SOURCE
from tests.support.vocabularies import CONTROL, read_keys


def write_checkpoint(folder: Path) -> None:
    keys = read_keys(LLAMA_CPP_SOURCE / "models/ggml-vocab-gemma-4.gguf")
    tokens, types = keys["tokenizer.ggml.tokens"], keys["tokenizer.ggml.token_type"]
    tokenizer = {
        "added_tokens": [
            {"id": index, "content": token, "special": True}
            for index, token in enumerate(tokens)
            if types[index] == CONTROL
        ],
        "normalizer": {"type": "Replace", "pattern": {"String": " "}, "content": "\u2581"},
        "model": {
            "type": "BPE",
            "byte_fallback": True,
            "vocab": {token: index for index, token in enumerate(tokens)},
            "merges": [merge.split(" ") for merge in keys["tokenizer.ggml.merges"]],
        },
    }
    config = {
        "architectures": ["LlamaForCausalLM"],
        "model_type": "llama",
        "vocab_size": len(tokens),
        "hidden_size": 64,
        "intermediate_size": 128,
        "num_attention_heads": 4,
        "num_hidden_layers": 1,
        "eos_token_id": 1,
    }
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(config))
    text = json.dumps(tokenizer, ensure_ascii=False, indent=2)
    (folder / "tokenizer.json").write_text(text, encoding="utf-8")


def run(bench: Bench) -> None:
    folder, out = bench.work / "checkpoint", bench.work / "vocabulary.gguf"
    write_checkpoint(folder)
    cost = bench.time([BIN / "convert", folder, "--vocab-only", "--outfile", out], [out], runs=3)
    detail = f"{cost.cpu_seconds:.2f} s of CPU, {cost.peak_mib:.0f} MiB"
    bench.report("convert a 262,144-token vocabulary, seconds", cost.seconds, detail, at_most=1.5)
