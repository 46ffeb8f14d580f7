"""What quick calibration costs: time, memory, and bytes fetched."""

from scripts.bench import giant, gpu, models
from scripts.bench.harness import Bench, Command
from tests.support import real_models
from tests.support.loopback_hub import LoopbackHub
from tests.support.programs import BIN, PEER

RUNS = 3


def measure_time(bench: Bench) -> None:
    source, output = models.bf16(bench, real_models.SMOLLM_LARGE), bench.work / "out.gguf"
    words: Command = [source, output, "Q4_K_M", bench.threads]
    command: Command = [BIN / "quantize", "--device", "cpu", *words]
    models.warm(source)
    quick = bench.time(command, [output], RUNS)
    off = bench.time([*command, "--calibrate", "off"], [output], RUNS)
    detail = f"{quick.seconds:.2f} s against {off.seconds:.2f} s"
    bench.report(
        "1.7B Q4_K_M: over --calibrate off", quick.seconds / off.seconds, detail, None, 1.5
    )
    peer = bench.time([PEER / "llama-quantize", *words], [output])
    bench.report_speed("1.7B Q4_K_M: llama-quantize without importance", quick, peer, at_least=15)


def measure_memory(bench: Bench) -> None:
    folder, output = real_models.checkpoint(real_models.SMOLLM_LARGE), bench.work / "out.gguf"
    convert: Command = [BIN / "convert", "--outtype", "q4_k_m", "-o", output, "--device", "cpu"]
    convert = [*convert, "--threads", bench.threads]
    bench.report("1.7B, MiB", bench.time([*convert, folder], [output]).peak_mib, at_most=384)
    with LoopbackHub() as hub:
        hub.publish("org/model", folder)
        cost = bench.time([*convert, "hf://org/model"], [output], env=hub.env)
        bench.report("1.7B from the Hub, MiB", cost.peak_mib, at_most=384)
        fraction = hub.bytes_sent / (folder / "model.safetensors").stat().st_size
        bench.report("1.7B from the Hub, bytes over the weights'", fraction, at_most=1.1)

    # One dense layer and one of experts.
    shards = giant.write_repo(bench.work / "repo", layers=2, dense_layers=1)
    with LoopbackHub() as hub:
        hub.publish("org/giant", bench.work / "repo", made_up=shards)
        hub.hides_hashes = True  # those of the made-up shards are not real
        saved = bench.work / "giant.imatrix.gguf"
        flags: Command = ["hf://org/giant", "--save-imatrix", saved, "--ignore=*"]
        cost = bench.time([*convert, *flags], [output], env=hub.env)
        detail = f"{hub.bytes_sent / 1e9:.1f} GB fetched in {cost.seconds:.0f} s"
        bench.report("two layers of DeepSeek V3's shape, MiB", cost.peak_mib, detail, at_most=1024)
        fraction = hub.bytes_sent / sum(shard.size for shard in shards.values())
        bench.report("the same, bytes over the weights'", fraction, at_most=1.1)


def measure_gpu(bench: Bench) -> None:
    if not gpu.real_gpu_interfaces():
        print("This machine has no GPU, so the 8B-shaped model is left out.")
        return
    source, output = gpu.Shaped.make(bench.work).model, bench.work / "out.gguf"
    cost = bench.time([BIN / "quantize", "--ignore=*", source, output, "Q4_K_M"], [output], RUNS)
    bench.report("8B-shaped Q4_K_M, seconds", cost.seconds, at_most=6)


def run(bench: Bench) -> None:
    measure_time(bench)
    measure_memory(bench)
    measure_gpu(bench)
