"""llama.cpp's converter inside this process, which saves importing torch for each tiny model."""

import contextlib
import copy
import fnmatch
import logging
import runpy
import sys
from unittest import mock

import numpy as np
from gguf import GGUFReader

from tests.support.programs import LLAMA_CPP_SOURCE

its_modules = {}


def take_gguf_modules():
    return {
        name: sys.modules.pop(name) for name in list(sys.modules) if name.split(".")[0] == "gguf"
    }


@contextlib.contextmanager
def its_own_gguf_package():
    """The converter needs the `gguf` that it came with; the tests use the published one."""
    ours = take_gguf_modules()
    sys.modules.update(its_modules)
    paths = [str(LLAMA_CPP_SOURCE / "gguf-py"), str(LLAMA_CPP_SOURCE), *sys.path]
    logging.disable(logging.CRITICAL)
    try:
        with mock.patch.object(sys, "path", paths):
            yield
    finally:
        logging.disable(logging.NOTSET)
        its_modules.update(take_gguf_modules())
        sys.modules.update(ours)


def convert_without_vocabulary(folder, output, *flags, outtype="f32"):
    """The converter knows a tokenizer by a hash, which no tiny one has; so it writes none here."""
    script = str(LLAMA_CPP_SOURCE / "convert_hf_to_gguf.py")
    arguments = [script, str(folder), "--outfile", str(output), "--outtype", outtype, *flags]
    with its_own_gguf_package(), mock.patch.object(sys, "argv", arguments):
        from conversion.base import ModelBase, TextModel
        from gguf import TensorNameMap

        # An earlier run leaves its --mtp or --no-mtp behind, in the model's class.
        for classes in ModelBase._model_classes.values():
            for model_class in classes.values():
                model_class.no_mtp = model_class.mtp_only = False
        # Some architectures change the names that all the others are known by.
        with (
            mock.patch.dict(TensorNameMap.block_mappings_cfg),
            mock.patch.object(TextModel, "prepare_metadata", ModelBase.prepare_metadata),
        ):
            runpy.run_path(script, run_name="__main__")


def architecture_of(folder, config):
    """The architecture that the converter gives a config, or None if it has no such class."""
    with its_own_gguf_package():
        from conversion import TEXT_MODEL_MAP, get_model_class
        from conversion.base import ModelBase, ModelType, get_model_architecture
        from gguf import MODEL_ARCH_NAMES, LlamaFileType

        if "llm_config" in config:
            config = config | {"text_config": config["llm_config"]}
        name = get_model_architecture(config, ModelType.TEXT)
        if name not in TEXT_MODEL_MAP:
            return None
        model_class = get_model_class(name)
        # Some classes choose among architectures as they start. They get the config as it is.
        with (
            mock.patch.object(ModelBase, "load_hparams", lambda *_, **__: copy.deepcopy(config)),
            mock.patch.object(model_class, "no_mtp", True),
            mock.patch("gguf.get_tensor_name_map"),  # it is slow, and of no use here
        ):
            model = model_class(folder, LlamaFileType.ALL_F32, folder / "theirs.gguf")
        return MODEL_ARCH_NAMES[getattr(model, "impl", model).model_arch]


def types_of(field):
    """The runtime reads arrays of 32 bits with or without a sign."""
    names = [kind.name for kind in field.types]
    return ["ARRAY", "INT32"] if names == ["ARRAY", "UINT32"] else names


def model_keys(reader):
    """The keys that describe the model, without "ARCHITECTURE."; each with its types."""
    prefix = reader.fields["general.architecture"].contents() + "."
    return {
        name.removeprefix(prefix): (types_of(field), field.contents())
        for name, field in reader.fields.items()
        if name.startswith(prefix) or name == "general.architecture"
    }


def tensor_difference(ours, theirs):
    if ours is None or theirs is None:
        return "only theirs" if ours is None else "only ours"
    if ours.tensor_type != theirs.tensor_type or list(ours.shape) != list(theirs.shape):
        return " against ".join(f"{t.tensor_type.name} {t.shape}" for t in (ours, theirs))
    if ours.data.tobytes() == theirs.data.tobytes():
        return None
    # Values that come from exp or pow may differ in the last place.
    is_computed = ours.name.endswith(
        ("ssm_a", "rope_freqs.weight", "_resid_alpha.weight", "_resid_beta.weight")
    )
    return None if is_computed and np.allclose(ours.data, theirs.data, 1e-6, 0) else "other values"


def differences(our_path, their_path, ignored=(), no_more_keys=False):
    """Every tensor that differs, and every key of theirs that we lack or set otherwise."""
    readers = GGUFReader(our_path), GGUFReader(their_path)
    our_keys, their_keys = map(model_keys, readers)
    found = {
        name: f"{our_keys.get(name)} against {value}"
        for name, value in their_keys.items()
        if our_keys.get(name) != value
    }
    if no_more_keys:
        found |= dict.fromkeys(our_keys.keys() - their_keys.keys(), "only ours")
    ours, theirs = ({tensor.name: tensor for tensor in reader.tensors} for reader in readers)
    found |= {name: tensor_difference(ours.get(name), theirs.get(name)) for name in ours | theirs}
    return {
        name: difference
        for name, difference in found.items()
        if difference and not any(fnmatch.fnmatch(name, pattern) for pattern in ignored)
    }
