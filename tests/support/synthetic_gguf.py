"""Small GGUF models with seeded random weights that llama.cpp runs, and importance files for them.

    source = write_model(tmp_path / "in.gguf", DENSE)
    source = write_model(tmp_path / "in.gguf", replace(DENSE, layers=8, width=320), dtype="F16")
    imatrix = write_importance(tmp_path / "imatrix.gguf", importance(DENSE))
    assert math.isfinite(perplexity(source))

Everything is written by the `gguf` package. Shapes are NumPy's: rows, then columns.
"""

import os
import re
import struct
import tempfile
from dataclasses import dataclass

import gguf
import numpy as np

from tests.support.programs import llama

STATE, STEP_RANK, KERNEL = 16, 128, 4
TOKENS = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), "▁"]


@dataclass(frozen=True)
class Design:
    architecture: str = "llama"  # or qwen2moe (shared experts), falcon (fused QKV), jamba (hybrid)
    layers: int = 2
    width: int = 256
    hidden: int = 512
    heads: int = 4
    value_heads: int = 2
    experts: int = 0
    tied: bool = False

    def has_attention(self, layer):
        return self.architecture != "jamba" or layer % 3 == 1

    def has_experts(self, layer):
        return self.experts > 0 and (self.architecture != "jamba" or layer % 2 == 1)


DENSE = Design()
EXPERTS = Design(hidden=256, experts=4)
HYBRID = Design("jamba", hidden=256, experts=2, tied=True)


def mixer_shapes(design, layer):
    width, inner = design.width, 2 * design.width
    values = width // design.heads * design.value_heads
    if not design.has_attention(layer):
        return {
            "ssm_in.weight": (2 * inner, width),
            "ssm_conv1d.weight": (inner, KERNEL),
            "ssm_conv1d.bias": (inner,),
            "ssm_x.weight": (STEP_RANK + 2 * STATE, inner),
            "ssm_dt_norm.weight": (STEP_RANK,),
            "ssm_dt.weight": (inner, STEP_RANK),
            "ssm_dt.bias": (inner,),
            "ssm_b_norm.weight": (STATE,),
            "ssm_c_norm.weight": (STATE,),
            "ssm_a": (inner, STATE),
            "ssm_d": (inner,),
            "ssm_out.weight": (width, inner),
        }
    rows = {"q": width, "k": values, "v": values, "output": width}
    if design.architecture == "falcon":
        rows = {"qkv": width + 2 * values, "output": width}
    return {f"attn_{part}.weight": (count, width) for part, count in rows.items()}


def feed_forward_shapes(design, layer):
    up, down = (design.hidden, design.width), (design.width, design.hidden)
    if design.architecture == "falcon":
        return {"attn_norm.bias": (design.width,), "ffn_up.weight": up, "ffn_down.weight": down}
    parts = {"ffn_gate": up, "ffn_up": up, "ffn_down": down}
    shapes = {"ffn_norm.weight": (design.width,)}
    if not design.has_experts(layer):
        return shapes | {f"{part}.weight": shape for part, shape in parts.items()}
    shapes["ffn_gate_inp.weight"] = (design.experts, design.width)
    shapes |= {f"{part}_exps.weight": (design.experts, *shape) for part, shape in parts.items()}
    if design.architecture == "qwen2moe":
        shapes["ffn_gate_inp_shexp.weight"] = (1, design.width)
        shapes |= {f"{part}_shexp.weight": shape for part, shape in parts.items()}
    return shapes


def tensor_shapes(design):
    """In a converter's order, which is not llama-quantize's."""
    shapes = {"token_embd.weight": (len(TOKENS), design.width)}
    for layer in range(design.layers):
        own = {"attn_norm.weight": (design.width,)}
        own |= mixer_shapes(design, layer) | feed_forward_shapes(design, layer)
        shapes |= {f"blk.{layer}.{name}": shape for name, shape in own.items()}
    shapes["output_norm.weight"] = (design.width,)
    if design.architecture == "falcon":
        shapes["output_norm.bias"] = (design.width,)
    if not design.tied:
        shapes["output.weight"] = (len(TOKENS), design.width)
    return shapes


def is_matrix(name, shape):
    return len(shape) > 1 and name.endswith(".weight") and not re.search("gate_inp|conv1d", name)


def weights(design, seed=0):
    """Each tensor's values, as float32."""
    random = np.random.default_rng(seed)
    tensors = {}
    for name, shape in tensor_shapes(design).items():
        values = random.standard_normal(shape, dtype=np.float32)
        if name.endswith("norm.weight"):
            tensors[name] = 1 + values / 4
        elif name.endswith("ssm_a"):
            tensors[name] = -np.exp(values)
        else:
            tensors[name] = values * np.float32(shape[-1] ** -0.5)
    return tensors


def add_keys(writer, design):
    writer.add_name("synthetic")
    writer.add_block_count(design.layers)
    writer.add_context_length(256)
    writer.add_embedding_length(design.width)
    writer.add_feed_forward_length(design.hidden)
    writer.add_head_count(design.heads)
    if design.architecture == "jamba":
        heads = [design.value_heads * design.has_attention(n) for n in range(design.layers)]
        writer.add_head_count_kv(heads)
        writer.add_ssm_conv_kernel(KERNEL)
        writer.add_ssm_inner_size(2 * design.width)
        writer.add_ssm_state_size(STATE)
        writer.add_ssm_time_step_rank(STEP_RANK)
    else:
        writer.add_head_count_kv(design.value_heads)
    if design.architecture == "falcon":
        writer.add_layer_norm_eps(1e-5)
    else:
        writer.add_layer_norm_rms_eps(1e-5)
    if design.experts:
        writer.add_expert_count(design.experts)
        writer.add_expert_used_count(2)
        writer.add_expert_feed_forward_length(design.hidden)
    kind = gguf.TokenType
    writer.add_tokenizer_model("llama")
    writer.add_token_list(TOKENS)
    writer.add_token_scores([0.0] * len(TOKENS))
    writer.add_token_types([kind.UNKNOWN, *[kind.CONTROL] * 2, *[kind.BYTE] * 256, kind.NORMAL])


def write_all(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_model(path, design=DENSE, dtype="BF16", tensors=None, **writer_options):
    """Matrices get `dtype`: F32, F16, BF16, Q8_0 and so on. `tensors` replaces `weights(design)`.

    `split_max_tensors=N` writes a split set, named after `path`.
    """
    writer = gguf.GGUFWriter(path, design.architecture, **writer_options)
    add_keys(writer, design)
    writer.add_file_type(gguf.LlamaFileType["ALL_F32" if dtype == "F32" else f"MOSTLY_{dtype}"])
    for name, values in (tensors or weights(design)).items():
        stored = gguf.GGMLQuantizationType[dtype if is_matrix(name, values.shape) else "F32"]
        writer.add_tensor(name, gguf.quantize(values, stored), raw_dtype=stored)
    write_all(writer)
    return path


def write_hollow_model(path, design):
    """An F16 model of zeros in a sparse file, so any size is quick to make."""
    writer = gguf.GGUFWriter(path, design.architecture)
    add_keys(writer, design)
    size = 0
    for name, shape in tensor_shapes(design).items():
        dtype = np.dtype(np.float16 if is_matrix(name, shape) else np.float32)
        tensor_bytes = int(np.prod(shape)) * dtype.itemsize
        writer.add_tensor_info(name, shape, dtype, tensor_bytes)
        size += writer.ggml_pad(tensor_bytes, 32)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    writer.close()
    os.truncate(path, writer.ggml_pad(os.path.getsize(path), 32) + size)
    return path


def importance(design, seed=0):
    """For each of the layers' matrices, mean squares as [experts or 1, columns]."""
    random = np.random.default_rng(seed)
    return {
        name: random.lognormal(size=(shape[0] if len(shape) == 3 else 1, shape[-1])).astype("f4")
        for name, shape in tensor_shapes(design).items()
        if name.startswith("blk.") and is_matrix(name, shape)
    }


def write_importance(path, means, dataset="text.txt"):
    """In the older form if `path` ends in .dat. A row of zeros is an expert that was never seen."""
    chunks, chunk_size = 4, 64
    if path.suffix == ".dat":
        content = struct.pack("<i", len(means))
        for name, values in means.items():
            content += struct.pack(
                f"<i{len(name)}sii", len(name), name.encode(), chunks, values.size
            )
            content += (values * chunks).astype("<f4").tobytes()
        path.write_bytes(content + struct.pack("<ii", chunks, len(dataset)) + dataset.encode())
        return path
    writer = gguf.GGUFWriter(path, "")
    writer.add_type("imatrix")
    writer.add_array("imatrix.datasets", [dataset])
    writer.add_uint32("imatrix.chunk_count", chunks)
    writer.add_uint32("imatrix.chunk_size", chunk_size)
    for name, values in means.items():
        counts = values.any(axis=1, keepdims=True) * np.float32(chunks * chunk_size)
        writer.add_tensor(f"{name}.in_sum2", values * counts)
        writer.add_tensor(f"{name}.counts", counts)
    write_all(writer)
    return path


def predictions(model):
    """Runs the model in llama.cpp on a short fixed text: some tokens, and for each, the
    log-probabilities of the whole vocabulary in its place.

    They come from a saved file, because llama.cpp's programs may exit before their last lines are
    printed.
    """
    text = "The quick brown fox jumps over the lazy dog. " * 3
    flags = ("-c", 32, "-b", 32, "--chunks", 1, "-t", 1, "--no-warmup", "-fit", "off")
    with tempfile.NamedTemporaryFile() as saved:
        llama("perplexity", "-m", model, "-p", text, *flags, "--save-all-logits", saved.name)
        content = saved.read()
    context, vocabulary = struct.unpack_from("<8xii", content)
    tokens = np.frombuffer(content, "<i4", context, offset=20)
    row = np.dtype([("scale", "<f4"), ("lowest", "<f4"), ("steps", "<u2", vocabulary + 1 & ~1)])
    rows = np.frombuffer(content, row, offset=20 + tokens.nbytes)
    values = rows["lowest"][:, None] + rows["scale"][:, None] * rows["steps"][:, :vocabulary]
    return tokens[-len(rows) :], values


def perplexity(model):
    tokens, values = predictions(model)
    return float(np.exp(-np.mean(values[np.arange(len(tokens)), tokens])))
