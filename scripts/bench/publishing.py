"""`publish` from the Hub: its time, and its divergences beside llama-perplexity's."""

import json
from pathlib import Path

from huggingface_hub import ModelCard

from scripts.bench import models
from scripts.bench.harness import Bench, Command
from tests.support import real_models
from tests.support.perplexity import divergence_log, figure
from tests.support.programs import BIN

TYPES = "q4_k_m,q5_k_l,q8_0"
MOST_SECONDS = 180


def compare_divergences(bench: Bench, folder: Path) -> None:
    source = models.bf16(bench, real_models.SMOLLM)
    for file in json.loads((folder / "report.json").read_text())["files"]:
        flags = ("-c", 512, "-b", 512, "-t", bench.threads)
        text, logits = folder / "divergence.txt", bench.work / "source.logits"
        log = divergence_log(source, folder / file["path"], text, logits, *flags)
        ours, theirs = file["behaviour"]["mean_kld"]["value"], figure(log, "Mean KLD")[0]
        bench.report(
            f"{file['path']}: KL, % off the peer's",
            100 * abs(ours / theirs - 1),
            f"{ours:.5f} against {theirs:.5f}",
            at_most=5,
        )


def measure_memory(bench: Bench, text: Path) -> None:
    source = models.bf16(bench, real_models.SMOLLM_LARGE)
    flags: Command = ["--kld", text, "--kld-chunks", 1, "--device", "cpu", "-t", bench.threads]
    cost = bench.time([BIN / "validate", source, "--against", source, *flags])
    model_mib = source.stat().st_size / 2**20
    detail = f"{cost.peak_mib:.0f} MiB for a model of {model_mib:.0f} MiB"
    name = "validate --kld: peak memory over the model's size"
    bench.report(name, cost.peak_mib / model_mib, detail, at_most=0.25)


def run(bench: Bench) -> None:
    folder = bench.work / "out"
    command: Command = [BIN / "publish", f"hf://{real_models.SMOLLM}", "--outtype", TYPES]
    cost = bench.time([*command, "-o", folder, "--device", "cpu", "-t", bench.threads])
    detail = f"{cost.cpu_seconds:.0f} s of CPU, {cost.peak_mib:.0f} MiB"
    bench.report("publish, three types: seconds", cost.seconds, detail, at_most=MOST_SECONDS)
    card = ModelCard.load(folder / "README.md").data
    if (card.base_model, card.license) != (real_models.SMOLLM, "apache-2.0"):
        raise RuntimeError(f"huggingface_hub reads the card as {card}")
    compare_divergences(bench, folder)
    measure_memory(bench, folder / "divergence.txt")
