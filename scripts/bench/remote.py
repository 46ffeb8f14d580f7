"""`convert --remote` through a loopback Hub: slow connections, and what checking hashes costs."""

from scripts.bench.harness import Bench, Command
from tests.support import real_models
from tests.support.loopback_hub import LoopbackHub
from tests.support.programs import BIN

LATENCY = 0.05
BYTES_PER_SECOND = 20e6
LINK_SPEED = 200e6


def measure(bench: Bench, repo: str, speedup: float | None) -> None:
    folder = real_models.checkpoint(repo)
    weights = sum(path.stat().st_size for path in folder.glob("*.safetensors"))
    output = bench.work / "remote.gguf"
    options: Command = ["--outtype", "q8_0", "--outfile", output, "--threads", bench.threads]
    with LoopbackHub(latency=LATENCY, bytes_per_second=BYTES_PER_SECOND) as hub:
        hub.publish(repo, folder)
        cost = bench.time([BIN / "convert", "--remote", repo, *options], [output], env=hub.env)
    name = repo.partition("/")[2]
    least = weights / BYTES_PER_SECOND
    detail = f"{cost.seconds:.2f} s against {least:.2f} s"
    bench.report(f"{name}: beside one connection", least / cost.seconds, detail, at_least=speedup)
    detail = f"{hub.bytes_sent:,} bytes for {weights:,}"
    bench.report(f"{name}: fetched over weights", hub.bytes_sent / weights, detail, at_most=1.02)
    asked = sum(request.host == "hub" for request in hub.requests)
    detail = f"and {len(hub.requests) - asked} to storage, on {hub.connections} connections"
    bench.report(f"{name}: count of Hub requests", asked, detail)


def measure_check(bench: Bench, repo: str, outtype: str, xet: bool) -> None:
    folder = real_models.checkpoint(repo)
    weights = sum(path.stat().st_size for path in folder.glob("*.safetensors"))
    output = bench.work / "checked.gguf"
    options: Command = ["--outtype", outtype, "--outfile", output, "--threads", bench.threads]
    costs = []
    with LoopbackHub(xet=xet) as hub:
        hub.publish(repo, folder)
        hub.link_speed = LINK_SPEED
        for hides_hashes in (True, False):
            hub.hides_hashes, hub.bytes_sent = hides_hashes, 0
            command: Command = [BIN / "convert", "--remote", repo, *options, "--device", "cpu"]
            costs.append(bench.time(command, [output], env=hub.env))
    unchecked, checked = costs
    name = f"{outtype} at 200 MB/s, {'Xet' if xet else 'SHA-256'}"
    detail = (
        f"{checked.seconds:.1f} s against {unchecked.seconds:.1f} s; "
        f"CPU {checked.cpu_seconds:.1f} s against {unchecked.cpu_seconds:.1f} s"
    )
    ratio = checked.seconds / unchecked.seconds
    bench.report(f"{name}: time over unchecked", ratio, detail, at_most=1.1)
    bench.report(f"{name}: fetched over weights", hub.bytes_sent / weights, at_most=1.1)
    bench.report(f"{name}: MiB", checked.peak_mib, at_most=384)


def run(bench: Bench) -> None:
    # Much of the small model's time goes to the requests for configs, one after another.
    measure(bench, real_models.SMOLLM, speedup=None)
    measure(bench, real_models.SMOLLM_LARGE, speedup=6)
    for outtype, xet in (("q8_0", False), ("q4_k_m", False), ("q4_k_m", True)):
        measure_check(bench, real_models.SMOLLM_LARGE, outtype, xet)
