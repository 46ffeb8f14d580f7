"""Peak memory on two threads without calibration, which must not grow with model or tensor."""

from dataclasses import replace

from scripts.bench.harness import Bench, Command
from tests.support import real_models
from tests.support.loopback_hub import LoopbackHub
from tests.support.programs import BIN
from tests.support.synthetic_gguf import DENSE, write_hollow_model

MOST_MIB = 256


def run(bench: Bench) -> None:
    output = bench.work / "out.gguf"
    common: Command = ["--device", "cpu", "--threads", 2, "--calibrate", "off"]

    def report(name: str, command: Command, env: dict[str, str] | None = None) -> None:
        cost = bench.time([*command, *common], [output], env=env)
        bench.report(f"{name}, MiB", cost.peak_mib, at_most=MOST_MIB)

    convert: Command = [BIN / "convert", "--outtype", "q4_k_m", "--outfile", output]
    for repo in (real_models.SMOLLM, real_models.SMOLLM_LARGE):
        folder, name = real_models.checkpoint(repo), repo.partition("/")[2]
        report(f"convert {name} to Q4_K_M", [*convert, folder])
        with LoopbackHub() as hub:
            hub.publish(repo, folder)
            report("the same with --remote", [*convert, "--remote", repo], hub.env)

    design = replace(DENSE, layers=1, width=1024, hidden=1 << 20)
    source = write_hollow_model(bench.work / "large.gguf", design)
    words: Command = ["--ignore=*", source, output, "Q4_0"]
    report("quantize 2 GiB tensors to Q4_0", [BIN / "quantize", *words])
