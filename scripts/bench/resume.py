"""`convert --remote` from a Hub that spoils one request in five, killed 200 times."""

import json
import math
import os
import random
import signal
import struct
import subprocess
import time
from pathlib import Path

import xxhash
from gguf import GGUFReader

from scripts.bench.harness import Bench
from tests.convert.families.plain_llama import CONFIG, weights
from tests.support.checkpoints import safetensors_bytes
from tests.support.loopback_hub import LoopbackHub, MadeUp
from tests.support.programs import BIN
from tests.support.tiny_tokenizers import write_bpe

REPO = "org/model"
KILLS = 200
LAYERS = 16
WIDER = 80  # than the tests' tiny Llama
MEBIBYTE = 1 << 20
MOST_MIB_AGAIN = 128
LONGEST_RUN = 160 * MEBIBYTE


def made_up_llama(folder: Path) -> MadeUp:
    """Writes the small files, and returns the weights."""
    sizes = {
        name: CONFIG[name] * WIDER for name in ("vocab_size", "hidden_size", "intermediate_size")
    }
    write_bpe(folder, sizes["vocab_size"])
    (folder / "config.json").write_text(json.dumps(CONFIG | sizes | {"num_hidden_layers": LAYERS}))
    header, size = {}, 0
    for name, tiny in weights(LAYERS).items():
        shape = [length * WIDER for length in tiny.shape]
        offsets = (size, size := size + 2 * math.prod(shape))
        header[name] = {"dtype": "BF16", "shape": shape, "data_offsets": offsets}
    text = json.dumps(header).encode()
    head = safetensors_bytes(text + b" " * (len(text) % 2))
    return MadeUp(head, len(head) + size)


def file_hash(path: Path) -> str:
    """SHA-256 would take longer than the conversions."""
    digest = xxhash.xxh3_128()
    with path.open("rb", buffering=0) as file:
        while block := file.read(MEBIBYTE):
            digest.update(block)
    return digest.hexdigest()


def run_until(command: list[str], hub: LoopbackHub, sent: float, delay: float) -> bool:
    """Kills the run `delay` seconds after it has been sent so much. Says whether it had to."""
    end = hub.bytes_sent + sent
    with subprocess.Popen(
        command, env=os.environ | hub.env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        while process.poll() is None and hub.bytes_sent < end:
            time.sleep(0.005)
        time.sleep(delay)
        process.kill()
        said = process.communicate()[1]
    if process.returncode not in (0, -signal.SIGKILL):
        raise RuntimeError(f"convert failed:\n{said.decode()}")
    return process.returncode != 0


def kept_bytes(output: Path, row_bytes: list[int]) -> int:
    """How much of the source the output's journal accounts for."""
    journal = output.with_name(f"{output.name}.journal")
    data = journal.read_bytes() if journal.exists() else b""
    records = struct.iter_unpack("<4Q", data[32 : len(data) // 32 * 32])
    return sum(row_bytes[tensor] * rows for tensor, _, rows, _ in set(records))


def run(bench: Bench) -> None:
    folder, output = bench.work / "model", bench.work / "out.gguf"
    source = made_up_llama(folder)
    words = [BIN / "convert", "--remote", REPO, "--outtype", "q8_0", "--outfile", output, "--quiet"]
    command = [*map(str, words), "--device", "cpu", "--threads", str(bench.threads)]
    dice = random.Random(0)
    hashes: list[str] = []
    lost: list[int] = []  # for each kill: what was sent, less what was kept
    with LoopbackHub() as hub:
        hub.publish(REPO, folder, made_up={"model.safetensors": source})
        run_until(command, hub, math.inf, 0)
        right_hash, needed = file_hash(output), hub.bytes_sent
        row_bytes = [2 * int(tensor.shape[0]) for tensor in GGUFReader(output).tensors]
        hub.spoil(seed=1)
        hub.env["INGOT_HTTP_TIMEOUT"] = "2"  # on a busy machine, sound replies are slow too
        while len(lost) < KILLS:
            output.unlink()
            while not output.exists():
                before = hub.bytes_sent - kept_bytes(output, row_bytes)
                sent = dice.uniform(0, LONGEST_RUN) if len(lost) < KILLS else math.inf
                if run_until(command, hub, sent, dice.uniform(0, 0.05)) and not output.exists():
                    lost.append(hub.bytes_sent - kept_bytes(output, row_bytes) - before)
            hashes.append(file_hash(output))
        again = (hub.bytes_sent - (1 + len(hashes)) * needed) / KILLS / MEBIBYTE
    wrong = len(hashes) - hashes.count(right_hash)
    detail = f"of {len(hashes)}, each from {source.size / 1e9:.2f} GB, over {KILLS} kills"
    bench.report("count of files unlike an undisturbed run's", wrong, detail, at_most=0)
    detail = "spoiled replies included"
    bench.report("source read again a kill, mean MiB", again, detail, at_most=MOST_MIB_AGAIN)
    bench.report("the same, most MiB", max(lost) / MEBIBYTE, detail, at_most=MOST_MIB_AGAIN)
