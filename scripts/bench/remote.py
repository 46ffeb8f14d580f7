"""`convert --remote` through a loopback Hub with slow connections."""

from scripts.bench.harness import Bench
from tests.support import real_models
from tests.support.loopback_hub import LoopbackHub
from tests.support.programs import BIN

LATENCY = 0.05
BYTES_PER_SECOND = 20e6


def run(bench: Bench) -> None:
    folder = real_models.checkpoint(real_models.SMOLLM)
    weights = sum(path.stat().st_size for path in folder.glob("*.safetensors"))
    output = bench.work / "remote.gguf"
    with LoopbackHub(latency=LATENCY, bytes_per_second=BYTES_PER_SECOND) as hub:
        hub.publish("org/model", folder)
        options = ["--outtype", "bf16", "--outfile", str(output), "--threads", str(bench.threads)]
        cost = bench.time(
            [BIN / "convert", "--remote", "org/model", *options], [output], env=hub.env
        )
    least = weights / BYTES_PER_SECOND
    detail = f"{cost.seconds:.2f} s against {least:.2f} s"
    bench.report(
        "convert --remote, beside one connection", least / cost.seconds, detail, at_least=6
    )
    detail = f"{hub.bytes_sent:,} of {weights:,}"
    bench.report("bytes fetched, over the weights'", hub.bytes_sent / weights, detail, at_most=1.02)
    asked = sum(request.host == "hub" for request in hub.requests)
    detail = f"and {len(hub.requests) - asked} to storage, on {hub.connections} connections"
    bench.report("requests to the Hub, a count", asked, detail)
