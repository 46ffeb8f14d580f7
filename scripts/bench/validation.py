"""What checking and inspecting cost."""

from scripts.bench import models
from scripts.bench.harness import Bench, Command
from tests.support import real_models
from tests.support.programs import BIN, ORACLES

RUNS = 5


def run(bench: Bench) -> None:
    source, output = models.bf16(bench, real_models.SMOLLM_LARGE), bench.work / "out.gguf"
    common: Command = ["--device", "cpu", "--threads", bench.threads]
    models.warm(source)
    quantize: Command = [BIN / "quantize", *common, source, output, "Q4_K_M"]
    plain = bench.time(quantize, [output], runs=2)
    checked = bench.time([*quantize, "--validate"], [output], runs=2)
    detail = f"{checked.seconds:.2f} s against {plain.seconds:.2f} s"
    bench.report(
        "Q4_K_M: time with --validate over without",
        checked.seconds / plain.seconds,
        detail,
        at_most=1.15,
    )

    for name, against in (("validate", []), ("validate --against", [source])):
        files = [f'dd if="{path}" of=/dev/null bs=1M' for path in (output, *against)]
        reading = bench.time(["sh", "-c", " && ".join(files)], runs=RUNS)
        flags: Command = ["--against", source] if against else []
        ours = bench.time([BIN / "validate", *common, output, *flags], runs=RUNS)
        detail = f"{ours.seconds:.2f} s against {reading.seconds:.2f} s, from the page cache"
        bench.report(
            f"{name}: time over reading", ours.seconds / reading.seconds, detail, at_most=2
        )

    peer = bench.time([ORACLES / "bin/gguf-dump", output])
    ours = bench.time([BIN / "gguf", "show", output], runs=RUNS)
    bench.report_speed("gguf show beside gguf-dump", ours, peer, at_least=20)
