"""Small valid inputs that the fuzz targets start from, made without torch so that it is quick.

`SEEDS[NAME](scratch_folder)` yields those of NAME_fuzz.c, which says how its input is laid out.
"""

import base64
import io
import json
import pickle
import zipfile
from dataclasses import replace

import gguf
import numpy as np
import onnx
from onnx import helper, numpy_helper
from safetensors.numpy import save

from tests.convert.families import plain_llama
from tests.convert.families.cases import all_cases
from tests.support import synthetic_gguf, tiny_tokenizers
from tests.support.tiny_models import TINY

COMMIT = "0123456789" * 4


def ones(*shape, dtype=np.float16):
    return np.ones(shape, dtype)


def with_config(config, content=b""):
    return json.dumps(config).encode() + b"\0" + content


def written(folder, architecture, add):
    writer = gguf.GGUFWriter(folder / "seed.gguf", architecture)
    add(writer)
    synthetic_gguf.write_all(writer)
    return (folder / "seed.gguf").read_bytes()


def texts(*strings):
    return lambda _: [string.encode() for string in strings]


def gguf_seeds(folder):
    small = replace(synthetic_gguf.DENSE, layers=1, width=2, hidden=2, heads=1, value_heads=1)
    for design in (small, replace(small, experts=2), replace(small, architecture="falcon")):
        yield synthetic_gguf.write_model(folder / "model.gguf", design).read_bytes()
    for name in ("F16", "Q8_0", "Q4_K", "IQ2_XXS", "MXFP4"):

        def add(writer, kind=gguf.GGMLQuantizationType[name]):
            writer.add_block_count(1)
            writer.add_eos_token_id(2)
            writer.add_token_list(["a", "b", "ab"])
            writer.add_token_merges(["a b"])
            writer.add_token_types([1, 1, 1])
            writer.add_token_scores([0.0, 0.0, 0.0])
            writer.add_tokenizer_model("gpt2")
            blocks = ones(*gguf.quant_shape_to_byte_shape((2, 256), kind), dtype=np.uint8)
            writer.add_tensor("blk.0.ffn_down.weight", blocks, raw_dtype=kind)

        yield written(folder, "llama", add)


def importance_seeds(folder):
    means = {"blk.0.ffn_up.weight": ones(2, 8, dtype=np.float32)}
    for name in ("seed.dat", "seed.gguf"):
        yield synthetic_gguf.write_importance(folder / name, means).read_bytes()


def calibration_seeds(folder):
    def add(writer):
        writer.add_type("calibration")
        writer.add_uint32("calibration.version", 1)
        writer.add_string("calibration.input_of.b", "a")
        for name in "ab":
            writer.add_tensor(f"{name}.in_sum2", ones(1, 32, dtype=np.float32))
            writer.add_tensor(f"{name}.counts", ones(1, 1, dtype=np.float32))
        writer.add_tensor("a.which", np.zeros(1, np.int32))
        writer.add_tensor("a.order", np.arange(32, dtype=np.int32))
        writer.add_tensor("a.costs", ones(16, dtype=np.float32))
        coefficients = np.zeros((1, 2048), np.uint8)
        writer.add_tensor("a.factor", coefficients, raw_dtype=gguf.GGMLQuantizationType.BF16)

    yield written(folder, "", add)


def config_seeds(_):
    for case in all_cases():
        config = json.loads(json.dumps(case.config, default=str))
        config |= {"text_config": TINY | config["text_config"]} if "text_config" in config else {}
        yield with_config(TINY | {"architectures": [case.model_class]} | config)
    narrow = {"vocab_size": 36, "hidden_size": 4, "intermediate_size": 8, "num_hidden_layers": 1}
    config = plain_llama.CONFIG | narrow | {"num_attention_heads": 2, "num_key_value_heads": 1}
    tensors = {
        name: ones(*(size // 8 for size in values.shape))
        for name, values in plain_llama.weights(layers=1).items()
    }
    rope = {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
    rope["original_max_position_embeddings"] = 16
    for kind in ("default", "llama3", "yarn", "linear"):
        yield with_config(config | {"rope_scaling": rope | {"rope_type": kind}}, save(tensors))


def safetensors_seeds(_):
    kinds = ("float16", "float32", "float64", "int8", "uint8", "int32", "int64", "bool")
    yield save({kind: ones(2, 3, dtype=kind) for kind in kinds}, {"format": "pt"})


def schemes_seeds(_):
    def layer(settings, fp8=False, **parts):
        content = save({f"layer.{name}": values for name, values in parts.items()})
        if fp8:
            size = int.from_bytes(content[:8], "little")
            header = content[8 : 8 + size].replace(b'"I8"', b'"F8_E4M3"')
            content = len(header).to_bytes(8, "little") + header + content[8 + size :]
        return with_config({"quantization_config": settings}, content)

    def of(dtype):
        return lambda *shape: ones(*shape, dtype=dtype)

    i8, u8, i32, f32 = map(of, (np.int8, np.uint8, np.int32, np.float32))
    packed = {"bits": 4, "group_size": 32}
    grids = {"qzeros": i32(1, 1), "scales": ones(1, 8)}
    yield layer(packed | {"quant_method": "gptq"}, qweight=i32(4, 8), g_idx=0 * i32(32), **grids)
    yield layer(packed | {"quant_method": "awq", "version": "gemm"}, qweight=i32(32, 1), **grids)
    fp8 = {"quant_method": "fp8", "weight_block_size": [4, 4]}
    yield layer(fp8, True, weight=i8(8, 8), weight_scale_inv=f32(2, 2))
    modelopt = {"quant_method": "modelopt", "quant_algo": "NVFP4"}
    yield layer(modelopt, True, weight=u8(2, 32), weight_scale=i8(2, 4), weight_scale_2=f32(1))
    yield layer(
        {"quant_method": "mxfp4"}, up_proj_blocks=u8(2, 2, 1, 16), up_proj_scales=u8(2, 2, 1)
    )
    yield layer({"quant_method": "bitnet"}, weight=u8(2, 8), weight_scale=f32(1))
    weights = {"num_bits": 4, "type": "int", "strategy": "group", "group_size": 32}
    compressed = {"quant_method": "compressed-tensors", "format": "pack-quantized"}
    compressed["config_groups"] = {"group_0": {"weights": weights}}
    shape = np.array([8, 32])
    yield layer(compressed, weight_packed=i32(8, 4), weight_scale=f32(8, 1), weight_shape=shape)
    state = json.dumps({"quant_type": "nf4", "blocksize": 64, "shape": [2, 64]}).encode()
    nf4 = {"weight.absmax": f32(2), "weight.quant_map": f32(16), "weight": u8(64, 1)}
    nf4["weight.quant_state.bitsandbytes__nf4"] = np.frombuffer(state, np.uint8)
    yield layer({"quant_method": "bitsandbytes"}, **nf4)
    yield layer({"quant_method": "bitsandbytes"}, weight=i8(2, 8), SCB=f32(2))


def lora_seeds(_):
    config = {"peft_type": "LORA", "r": 2, "lora_alpha": 4, "use_rslora": False}
    config |= {"alpha_pattern": {"layer": 8}, "rank_pattern": {}, "fan_in_fan_out": False}
    for stem in ("layer.lora_{}.weight", "embed_tokens.lora_embedding_{}"):
        stem = f"base_model.model.{stem}"
        yield with_config(
            config, save({stem.format("A"): ones(2, 4), stem.format("B"): ones(4, 2)})
        )


def torch_seeds(_):
    def text(string):
        return pickle.BINUNICODE + len(string).to_bytes(4, "little") + string.encode()

    def state_dict(legacy_view):
        empty = b"ccollections\nOrderedDict\n)R"
        storage = b"(%bctorch\nHalfStorage\n%b%bK\x06%btQ"
        storage %= (text("storage"), text("0"), text("cpu"), legacy_view)
        tensor = (
            b"ctorch._utils\n_rebuild_tensor_v2\nq\x01(%bK\0K\x02K\x03\x86K\x03K\x01\x86\x89%btR"
        )
        return b"\x80\x02%bq\0(%b%bu." % (empty, text("weight"), tensor % (storage, empty))

    values = ones(6).tobytes()
    for compression in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            archive.writestr(zipfile.ZipInfo("model/data.pkl"), state_dict(b""), compression)
            archive.writestr(zipfile.ZipInfo("model/byteorder"), "little")
            archive.writestr(zipfile.ZipInfo("model/data/0"), values)
        yield content.getvalue()
    # No CRC guards the older layout, so changes to this seed reach the pickle's reader.
    start = (0x1950A86A20F9469CFC6C, 1001, {"protocol_version": 1001, "little_endian": True})
    pickles = [*(pickle.dumps(part, 2) for part in start), state_dict(b"N"), pickle.dumps(["0"], 2)]
    yield b"".join(pickles) + (6).to_bytes(8, "little") + values


def onnx_seeds(_):
    codes = {"w": ones(2, 1, 16, dtype=np.uint8), "s": ones(2), "z": ones(2, dtype=np.uint8)}
    table = {"w": ones(2, 32, dtype=np.uint8), "s": ones(2, 1)}
    for operation, inputs, tensors, attributes in (
        ("MatMul", "xw", {"w": ones(4, 2)}, {}),
        ("MatMulNBits", "xwsz", codes, {"K": 32, "N": 2, "bits": 4, "block_size": 32}),
        ("GatherBlockQuantized", "wxs", table, {"bits": 8, "block_size": 32}),
    ):
        name = f"/model/layers.0/attn/qkv_proj/{operation}"
        node = helper.make_node(operation, inputs, ["y"], name, **attributes)
        stored = [numpy_helper.from_array(values, key) for key, values in tensors.items()]
        model = onnx.ModelProto(ir_version=10, graph=helper.make_graph([node], "g", [], [], stored))
        config = {"model_type": "phi3", "num_attention_heads": 1, "num_key_value_heads": 1}
        yield with_config(config, model.SerializeToString())


def tokenizer_seeds(folder):
    ranks = {base64.b64encode(token).decode(): n for n, token in enumerate([b"a", b"b", b"ab"])}
    tekken = {"config": {"pattern": ".", "default_vocab_size": 8, "default_num_special_tokens": 3}}
    tekken["vocab"] = [{"rank": rank, "token_bytes": token} for token, rank in ranks.items()]
    settings = {"tokenizer_class": "GPT2Tokenizer", "eos_token": "b", "chat_template": "{{ a }}"}
    settings["added_tokens_decoder"] = {"3": {"content": "<s>", "special": True}}
    # In the order of tokenizer_fuzz.c's table.
    files = {
        "README.md": "---\nlicense: mit\ntags: [a, b]\nbase_model:\n- org/Base-7B\n---\n",
        "added_tokens.json": '{"<a>": 3}',
        "chat_template.json": '{"chat_template": "{{ a }}"}',
        "generation_config.json": '{"eos_token_id": [1, 2], "top_p": 0.9}',
        "merges.txt": "#version: 0.2\na b\n",
        "tekken.json": json.dumps(tekken),
        "tiktoken.model": "".join(f"{token} {rank}\n" for token, rank in ranks.items()),
        "tokenizer.json": "{}",
        "tokenizer.model": "",
        "tokenizer_config.json": json.dumps(settings),
        "vocab.json": '{"a": 0, "b": 1, "ab": 2}',
        "vocab.txt": "[PAD]\n[UNK]\n[CLS]\n[SEP]\na\n##b\n",
    }
    yield from (bytes([index]) + text.encode() for index, text in enumerate(files.values()))
    for kind in ("bpe", "sentencepiece", "wordpiece", "unigram"):
        getattr(tiny_tokenizers, f"write_{kind}")(folder / kind, 280)
        for path in sorted((folder / kind).glob("tokenizer.*")):
            yield bytes([list(files).index(path.name)]) + path.read_bytes()


def json_seeds(_):
    text = '{"a": [1, -2.5e3, NaN, -Infinity, null, true],\r\n "é": {"b": "\\u0000\\ud83d\\ude00"}}'
    return [text.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16")]


LISTED = {"type": "file", "path": "a/b.gguf", "size": 5, "oid": COMMIT}
SEEDS = {
    "calibration": calibration_seeds,
    "config": config_seeds,
    "gguf": gguf_seeds,
    "http_reply": texts(
        'Content-Range\0bytes 0-9/20\0Content-Length\00010\0ETag\0"a"\0'
        'Link\0<https://hub.example/a?b=1>; rel="next"\0Content-Encoding\0gzip',
        f"Location\0../c?d=1\0X-Repo-Commit\0{COMMIT}\0X-Linked-Size\0005",
        'Retry-After\0003\0RateLimit\0"api";r=0;t=5\0X-Error-Message\0no',
    ),
    "hub_listing": texts(json.dumps([LISTED, LISTED | {"lfs": {"oid": "a" * 64, "size": 5}}])),
    "hub_name": texts(
        "hf://org/model@refs/pr/1/a.gguf",
        "hf://datasets/org/data/a%20b",
        "https://huggingface.co/org/model/blob/main/a.gguf?download=true",
    ),
    "importance": importance_seeds,
    "journal": texts("\0", "\1" + "\0" * 40 + "\1", "\xff" + "\0" * 160),
    "json": json_seeds,
    "lora": lora_seeds,
    "onnx": onnx_seeds,
    "overrides": texts("attn_(q|k)=q4_k\nffn_down=Q8_0\n", "a.b=int:-5", "a=float:1.5", "1,2,10"),
    "safetensors": safetensors_seeds,
    "schemes": schemes_seeds,
    "tokenizer": tokenizer_seeds,
    "torch": torch_seeds,
    "values": texts("u8\x00255", "i64[]\0[-1, 2]", "f32[]\0[0.1]", 'string[]\0["é"]', "bool\0true"),
}
