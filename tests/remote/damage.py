"""Models on a loopback Hub and in its cache, and ways to damage them."""

import json
import random
import shutil
from collections import namedtuple
from contextlib import contextmanager
from math import inf

import numpy as np
from huggingface_hub import snapshot_download
from safetensors.numpy import save_file

from tests.convert.families.plain_llama import CONFIG, weights
from tests.support.loopback_hub import Damage, LoopbackHub
from tests.support.programs import file_hash, ingot
from tests.support.tiny_tokenizers import write_bpe

REPO = "org/model"
SERVERS = {"hub": {}, "mirror": {"mirror": True}, "xet": {"xet": True}}
# The first reads in the file's order, and the second calibrates.
TYPES = ("q8_0", "q4_0")
EARLIER_OUTPUT = "an earlier model"

# `hashes` has the right output's for each type.
Model = namedtuple("Model", "folder shards hashes")


def convert(source, output, outtype, *flags, **options):
    words = ("--outtype", outtype, "--outfile", output, "--device", "cpu", "--threads", 2)
    return ingot("convert", source, *words, *flags, **options)


def write_llama(folder, wider, layers, shard_count, **more):
    """The tests' tiny Llama, with a tied embedding, so many times wider."""
    sizes = {
        name: CONFIG[name] * wider for name in ("vocab_size", "hidden_size", "intermediate_size")
    }
    write_bpe(folder, sizes["vocab_size"])
    config = CONFIG | sizes | {"num_hidden_layers": layers, "tie_word_embeddings": True}
    (folder / "config.json").write_text(json.dumps(config))
    dice = np.random.default_rng(0)
    tensors = {
        name: dice.standard_normal([length * wider for length in tiny.shape], np.float32) / 16
        for name, tiny in weights(layers).items()
        if name != "lm_head.weight"
    } | more
    names = list(tensors)
    shards = [
        folder / f"model-{n + 1:05}-of-{shard_count:05}.safetensors" for n in range(shard_count)
    ]
    for n, shard in enumerate(shards):
        own = names[len(names) * n // shard_count : len(names) * (n + 1) // shard_count]
        save_file({name: tensors[name] for name in own}, shard)
    return shards


def make_model(work, wider, layers, shard_count):
    folder = work / "model"
    shards = write_llama(folder, wider, layers, shard_count)
    hashes = {}
    with LoopbackHub() as hub:
        hub.publish(REPO, folder)
        for outtype in TYPES:
            convert(f"hf://{REPO}", work / f"{outtype}.gguf", outtype, env=hub.env)
            hashes[outtype] = file_hash(work / f"{outtype}.gguf")
    return Model(folder, shards, hashes)


def tiny_model(work):
    return make_model(work, wider=4, layers=3, shard_count=2)


def large_model(work):
    """One file of 40 MiB: three of Xet's segments, and too large to be hashed when it is opened."""
    return make_model(work, wider=12, layers=7, shard_count=1)


@contextmanager
def serving(model, server="hub"):
    with LoopbackHub(**SERVERS[server]) as hub:
        hub.commit = hub.publish(REPO, model.folder)
        yield hub


def fill_cache(hub, cache, **options):
    """Returns the snapshot's folder, as the Hub's own client leaves it."""
    snapshot_download(REPO, endpoint=hub.url, cache_dir=cache, token=False, **options)
    hub.requests.clear()
    hub.bytes_sent = 0
    return cache / "models--org--model/snapshots" / hub.commit


def flipped(path, offset, bit=0x40):
    with open(path, "rb") as file:
        file.seek(offset)
        return bytes([file.read(1)[0] ^ bit])


@contextmanager
def damaged(path, offset, data):
    """Writes the data into the file for a while. Without any, the file ends there."""
    path.chmod(0o644)
    with open(path, "r+b", buffering=0) as file:
        file.seek(offset)
        before = file.read(-1 if data is None else len(data))
        file.seek(offset)
        file.truncate() if data is None else file.write(data)
        try:
            yield
        finally:
            file.seek(offset)
            file.write(before)


def pick_damage(dice, model):
    """A file, a place in it, and other bytes for that place or None."""
    small = [model.folder / name for name in ("config.json", "tokenizer.json")]
    path = dice.choice(small if dice.random() < 0.15 else model.shards)
    size = path.stat().st_size
    offset = dice.randrange(min(size, 1500) if dice.random() < 0.2 else size)
    kind = dice.choice(("bit", "bit", "zeros", "short"))
    if kind == "bit":
        return path, offset, flipped(path, offset, 1 << dice.randrange(8))
    return (
        path,
        offset,
        bytes(min(size - offset, 8 << dice.randrange(18))) if kind == "zeros" else None,
    )


class Trials:
    """Damages a source at random, and holds a conversion to this: it gives the clean file if a
    sound copy can be had, and otherwise fails and leaves the earlier output as it was."""

    def __init__(self, work, model, servers):
        self.work, self.model, self.servers = work, model, servers
        self.snapshot = fill_cache(servers["mirror"], work / "cache")
        shutil.copy(work / "q8_0.gguf", work / "earlier.gguf")
        ingot("gguf", "set", work / "earlier.gguf", "general.description", EARLIER_OUTPUT)

    def run(self, seed):
        """Returns where the damage was."""
        dice = random.Random(seed)
        hub = self.servers[dice.choice(list(SERVERS))]
        place = dice.choice(("once", "once", "always", "cache", "offline"))
        outtype = dice.choice(TYPES)
        path, offset, data = pick_damage(dice, self.model)
        folder = self.work / "out"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        output = shutil.copy(self.work / "earlier.gguf", folder / "out.gguf")
        env = hub.env | {"INGOT_HTTP_RETRIES": "2", "HF_HUB_OFFLINE": "1" * (place == "offline")}
        if place in ("once", "always"):
            hub.damages = [Damage(path, offset, data, 1 if place == "once" else inf)]
            result = convert(f"hf://{REPO}", output, outtype, env=env, expect=None)
            hub.damages = []
        else:
            env["HF_HUB_CACHE"] = str(self.work / "cache")
            with damaged(self.snapshot / path.name, offset, data):
                result = convert(f"hf://{REPO}", output, outtype, env=env, expect=None)
        case = f"seed {seed}, {outtype}, {place}, {path.name} at {offset}:\n{result.stderr}"
        if place in ("once", "cache"):
            assert result.returncode == 0, case
            assert file_hash(output) == self.model.hashes[outtype], case
        else:
            # A large file's header that is always wrong cannot be told from a bad one.
            is_header = path.stat().st_size > 32 << 20 and offset < 1 << 14
            assert result.returncode in ((1, 3) if is_header else (3,)), case
            assert file_hash(output) == file_hash(self.work / "earlier.gguf"), case
        assert "will resume" in result.stderr or list(folder.iterdir()) == [output], case
        assert data is None or "will resume" not in result.stderr, case
        return place


@contextmanager
def trials_of(work, model):
    with serving(model) as hub, serving(model, "mirror") as mirror, serving(model, "xet") as xet:
        yield Trials(work, model, {"hub": hub, "mirror": mirror, "xet": xet})
