"""Tiny models of any family, saved by transformers, and the oracles that judge their conversion.

The weights are strong (matrices at 1/sqrt(width), noise on norms and biases): at transformers'
default scale a missing permutation looks like rounding, and swapped norms change nothing.
torch is imported on first use, so that listing cases stays cheap.
"""

import copy
import fnmatch
import functools
import json
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tests.support import tiny_tokenizers
from tests.support.programs import ingot, probe

EXACT = 1e-5
# ggml looks GELU up in a table of halves.
GELU = 2e-3

VOCABULARY = 384
TOKENS = [int(token) for token in np.random.default_rng(0).integers(5, VOCABULARY, 48)]

# A config gets those of these settings that its class knows.
TINY = {
    "vocab_size": VOCABULARY,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "max_position_embeddings": 256,
    "moe_intermediate_size": 32,
    "num_experts": 4,
    "num_local_experts": 4,
    "n_routed_experts": 4,
    "num_experts_per_tok": 2,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
# The same for a wrapper's towers, where a case does not describe them. They are saved, never run.
TINY_TOWER = {
    **dict.fromkeys(("hidden_size", "d_model", "embed_dim", "hidden_dim", "out_hidden_size"), 32),
    **dict.fromkeys(("intermediate_size", "encoder_ffn_dim", "mlp_dim", "output_dim"), 32),
    **dict.fromkeys(("num_hidden_layers", "depth", "encoder_layers", "num_layers"), 1),
    **dict.fromkeys(("num_attention_heads", "num_heads", "encoder_attention_heads"), 2),
    **dict.fromkeys(("vocab_size", "num_embeddings", "base_channels", "projection_dim"), 32),
    **dict.fromkeys(("num_key_value_heads", "num_filters"), 2),
    "num_res_blocks": 1,
}


@dataclass(frozen=True)
class Case:
    """One tiny model. Most cases need only the first three fields."""

    name: str
    model_class: str  # in transformers
    config: dict = field(default_factory=dict)  # over TINY; `text_config` gets TINY too
    tolerance: float = EXACT
    tokenizer: Callable = tiny_tokenizers.write_bpe  # (folder, size)
    # "logits", "embeddings" or "pooled"; None if the pinned libllama cannot run the model.
    output: str | None = "logits"
    prepare: Callable | None = None  # (model): changes it before it is saved and run
    reference: Callable | None = None  # (model, ids): the expected output, if not the usual one
    # These two make the folder what a release, or a class outside transformers, would hold.
    edit_config: Callable | None = None  # (config) -> config
    edit_tensors: Callable | None = None  # ({name: tensor}) -> the same
    edit_folder: Callable | None = None  # (folder, model): anything else
    original_format: bool = True  # False saves experts fused, as transformers holds them
    flags: tuple = ()
    target: dict | None = None  # the config of the model that a draft is for
    # Whether llama.cpp's converter can take the folder, and the keys (after "ARCHITECTURE.") and
    # tensors, as fnmatch patterns, in which it is known to differ. Say why in a comment.
    converter: bool = True
    differs: tuple = ()
    is_newer: bool = False  # the class is only in the transformers of newer_transformers.py
    # No transformers has the class, and this model only lends it tensors. llama.cpp must run the
    # file, but there are no outputs to compare.
    is_stand_in: bool = False
    # False if b9222 knows the architecture, but cannot run this model as 1.0 does.
    b9222: bool = True
    needs_flash_attention: bool = False  # which rounds keys and values to halves

    def __str__(self):
        return self.name


def with_settings(*removed, **changed):
    """An `edit_config` that removes and sets top-level settings."""
    return lambda config: {k: v for k, v in config.items() if k not in removed} | changed


def as_class(name, *removed, **changed):
    """An `edit_config` for a class outside transformers, which must not be known by its type."""
    return with_settings(*removed, **{"architectures": [name], "model_type": "remote"} | changed)


def renaming(*pairs):
    """An `edit_tensors` that replaces pieces of names, in order."""

    def rename(name):
        for old, new in pairs:
            name = name.replace(old, new)
        return name

    return lambda tensors: {rename(name): tensor for name, tensor in tensors.items()}


def chained(*edits):
    """Several edits as one."""
    return lambda value: functools.reduce(lambda value, edit: edit(value), edits, value)


def dropping(*patterns):
    """An `edit_tensors` that removes the tensors whose names hold any of these patterns."""
    return lambda tensors: {
        name: tensor
        for name, tensor in tensors.items()
        if not any(fnmatch.fnmatch(name, f"*{pattern}*") for pattern in patterns)
    }


def adding(shapes, layers=(0, 1), prefix="model.layers.#."):
    """An `edit_tensors` that adds strong random tensors to those layers."""

    def drawn(name, shape):
        import torch

        noise = torch.randn(
            shape, generator=torch.Generator().manual_seed(zlib.crc32(name.encode()))
        )
        return noise / shape[-1] ** 0.5 if len(shape) > 1 else 1 + 0.2 * noise

    named = {
        (prefix + name).replace("#", str(layer)): shape
        for layer in layers
        for name, shape in shapes.items()
    }
    return lambda tensors: tensors | {name: drawn(name, shape) for name, shape in named.items()}


def joining(whole, *parts):
    """An `edit_tensors` that stacks the rows of `parts`, and names them `whole` in their place."""

    def join(tensors):
        import torch

        for name in [name for name in tensors if parts[0] in name]:
            pieces = [tensors.pop(name.replace(parts[0], part)) for part in parts]
            tensors[name.replace(parts[0], whole)] = torch.cat(pieces)
        return tensors

    return join


def with_text_settings(*removed, **changed):
    """`with_settings` for a wrapper's language model."""
    edit = with_settings(*removed, **changed)
    return lambda config: config | {"text_config": edit(config["text_config"])}


def with_prediction_layer(tensors):
    """An `edit_tensors` that adds to two layers a third for prediction, as DeepSeek V3 has it."""
    norm, embedding = tensors["model.norm.weight"], tensors["model.embed_tokens.weight"]
    added = {
        name.removeprefix("model.layers.1."): 0.5 * tensor
        for name, tensor in tensors.items()
        if name.startswith("model.layers.1.")
    } | {
        "eh_proj.weight": embedding[: 2 * len(norm)].T,
        "enorm.weight": 2 * norm,
        "hnorm.weight": 3 * norm,
        "shared_head.norm.weight": 4 * norm,
        "embed_tokens.weight": 2 * embedding,
        "shared_head.head.weight": 3 * embedding,
    }
    return tensors | {f"model.layers.2.{name}": tensor for name, tensor in added.items()}


def tiny_settings(config_class, settings):
    known = {*config_class.__dataclass_fields__, *config_class.attribute_map}
    aliases = config_class.attribute_map
    given = {aliases.get(name, name) for name in settings}
    tiny = {aliases.get(name, name): value for name, value in TINY.items() if name in known}
    return {name: value for name, value in tiny.items() if name not in given} | settings


def make_config(config_class, settings):
    import transformers

    settings = copy.deepcopy(settings)
    if "text_config" not in settings:
        return config_class(**tiny_settings(config_class, settings))
    text = settings["text_config"]
    text_class = config_class.sub_configs["text_config"]
    if "model_type" in text:
        text_class = transformers.CONFIG_MAPPING[text["model_type"]]
    config = config_class(**settings | {"text_config": tiny_settings(text_class, text)})
    shrink_towers(config, given=settings)
    return config


def shrink_towers(config, given=()):
    for name in config.sub_configs.keys() - set(given):
        if (tower := getattr(config, name, None)) is not None:
            for setting in TINY_TOWER.keys() & vars(tower).keys():
                if isinstance(getattr(tower, setting), int):
                    setattr(tower, setting, TINY_TOWER[setting])
            shrink_towers(tower)


def strengthen(model, seed):
    import torch

    generator = torch.Generator().manual_seed(seed)
    for name, tensor in model.state_dict().items():
        if not tensor.is_floating_point():
            continue
        noise = torch.randn(tensor.shape, generator=generator)
        if tensor.dim() >= 2 and "norm" not in name:
            tensor.copy_(noise / tensor.shape[-1] ** 0.5)
        elif name.endswith("running_var"):
            tensor.add_(0.2 * noise.abs())
        else:
            tensor.add_(0.2 * noise)


def edit_json(path, edit):
    path.write_text(json.dumps(edit(json.loads(path.read_text()))))


def edit_weights(folder, edit):
    from safetensors.torch import load_file, save_file

    path = Path(folder) / "model.safetensors"
    tensors = {name: tensor.clone() for name, tensor in load_file(path).items()}
    edited = {name: tensor.contiguous().clone() for name, tensor in edit(tensors).items()}
    save_file(edited, path, {"format": "pt"})


def save_model(case, folder):
    """Writes the case's checkpoint, and returns transformers' model of it."""
    import torch
    import transformers

    torch.set_num_threads(1)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    seed = zlib.crc32(case.model_class.encode())
    torch.manual_seed(seed)
    model_class = getattr(transformers, case.model_class)
    config = make_config(model_class.config_class, case.config)
    model = model_class._from_config(config, attn_implementation="eager").float().eval()
    with torch.no_grad():
        strengthen(model, seed)
        if case.prepare:
            case.prepare(model)
    model.save_pretrained(folder, save_original_format=case.original_format)
    case.tokenizer(folder, VOCABULARY)
    if case.target:
        case.tokenizer(folder / "target", VOCABULARY)
        (folder / "target/config.json").write_text(json.dumps(case.target))
    if case.edit_config:
        edit_json(folder / "config.json", case.edit_config)
    if case.edit_tensors:
        edit_weights(folder, case.edit_tensors)
    if case.edit_folder:
        case.edit_folder(folder, model)
    return model


def transformers_output(model, tokens=TOKENS, output="logits", reference=None):
    import torch

    ids = torch.tensor([tokens])
    with torch.no_grad():
        if reference:
            return reference(model, ids).float().numpy().ravel()
        both_sides = {"decoder_input_ids": ids} if model.config.is_encoder_decoder else {}
        result = model(input_ids=ids, **both_sides)
    return (result.logits if output == "logits" else result.last_hidden_state).numpy().ravel()


def save_and_run(case, folder):
    """Writes the case's checkpoint, and returns the output to expect, if there is one."""
    model = save_model(case, folder)
    if not case.output or case.is_stand_in:
        return None
    return transformers_output(model, output=case.output, reference=case.reference)


def llama_output(path, tokens=TOKENS, output="logits", runtime="llama"):
    """What llama.cpp 1.0 makes of the tokens, or with `runtime="b9222"` that older build."""
    floats = Path(path).with_suffix(".floats")
    probe(f"oracles/{runtime}_logits", path, floats, output, *tokens, env={"OMP_NUM_THREADS": "1"})
    return np.fromfile(floats, np.float32)


def relative_error(actual, expected):
    assert actual.shape == expected.shape
    return float(np.linalg.norm(actual - expected) / np.linalg.norm(expected))


def convert(folder, output, *flags, outtype="f32", **options):
    """Runs our converter. The runtime reads meaning into some names, so the name is dull."""
    arguments = ["--outfile", output, "--outtype", outtype, "--model-name", "tiny"]
    return ingot("convert", folder, *arguments, "--device", "cpu", *flags, **options)
