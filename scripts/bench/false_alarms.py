"""`validate` on llama-quantize's own output: every recipe, on two layers of each real model."""

import json
from pathlib import Path

from scripts.bench import divergence
from scripts.bench.harness import Bench
from tests.quantize.comparing import their_recipes
from tests.support.programs import ingot, llama

# The first layer, and the one in which small models grow their largest activations.
KEPT_LAYERS = (0, 2)


def cut_model(bench: Bench, model: str) -> tuple[Path, Path]:
    judge = divergence.Judge(model, "tuning", bench.threads)
    source, importance = bench.work / f"{model}.gguf", bench.work / f"{model}.imatrix.gguf"
    architecture = ingot("gguf", "get", judge.source(), "general.architecture").stdout.strip()
    layers = int(ingot("gguf", "get", judge.source(), f"{architecture}.block_count").stdout)
    pruned = ",".join(str(layer) for layer in range(layers) if layer not in KEPT_LAYERS)
    ingot("quantize", "--prune-layers", pruned, judge.source(), source, "COPY")
    judge.read_text(
        "imatrix", source, divergence.text_file("calibration"), 2, "--no-ppl", "-o", importance
    )
    return source, importance


def measure(bench: Bench, model: str) -> None:
    source, importance = cut_model(bench, model)
    output = bench.work / "theirs.gguf"
    recipes = {number: name for name, number in their_recipes().items()}.values()
    runs: list[tuple[str, list[str | Path]]] = [
        (name, ["--imatrix", importance]) for name in recipes
    ]
    runs += [(name, []) for name in recipes if not divergence.NEED_IMPORTANCE.fullmatch(name)]
    alarms, nearest = [], (0.0, "")
    file_count = 0
    for recipe, flags in runs:
        # The embedding would take most of the time, so only one recipe quantizes it.
        embedding = [] if recipe == "Q4_K_M" else ["--token-embedding-type", "bf16"]
        made = llama(
            "quantize", *flags, *embedding, source, output, recipe, bench.threads, expect=None
        )
        if made.returncode != 0:
            print(f"  llama-quantize cannot make {recipe} of {model}")
            continue
        file_count += 1
        result = ingot("validate", "--json", "--strict", output, "--against", source, expect=None)
        report = json.loads(result.stdout)["files"][0]
        alarms += [
            f"{recipe}: {item['message']}"
            for item in report["findings"]
            if item["severity"] == "error"
        ]
        for tensor in report["tensors"]:
            fraction = tensor.get("error", 0) / tensor.get("limit", 1)
            nearest = max(nearest, (fraction, f"{tensor['name']} as {tensor['type']}"))
    bench.report(f"{model}: false alarms in {file_count} files", len(alarms), at_most=0)
    bench.report(f"{model}: the largest error, as a fraction of its limit", *nearest)
    for alarm in alarms:
        print(f"  {alarm}")


def run(bench: Bench) -> None:
    for model in divergence.MODELS:
        measure(bench, model)
