"""The files that sentence-transformers saves beside a model."""

import json

from safetensors.numpy import save_file

from tests.support.tiny_tokenizers import write_json

TRANSFORMER = {"path": "", "type": "sentence_transformers.models.Transformer"}
IDENTITY = "torch.nn.modules.linear.Identity"


def write_modules(folder, pooling, matrices=(), activation=IDENTITY):
    """`pooling` is the end of a flag's name, such as "mean_tokens", or its whole config."""
    configs = [
        ("Pooling", {f"pooling_mode_{pooling}": True} if isinstance(pooling, str) else pooling)
    ]
    for rows, columns in (matrix.shape for matrix in matrices):
        sizes = {"in_features": columns, "out_features": rows}
        configs.append(("Dense", sizes | {"bias": False, "activation_function": activation}))
    modules = [TRANSFORMER]
    for place, (kind, config) in enumerate(configs, 1):
        path = f"{place}_{kind}"
        (folder / path).mkdir()
        write_json(folder / path / "config.json", config)
        modules.append({"path": path, "type": f"sentence_transformers.models.{kind}"})
    for place, matrix in enumerate(matrices, 2):
        save_file({"linear.weight": matrix}, folder / f"{place}_Dense" / "model.safetensors")
    write_json(folder / "modules.json", modules)


def add_module(folder, kind, place=None, **config):
    """Lists one more module, last unless a `place` is given."""
    path = folder / "modules.json"
    modules = json.loads(path.read_text()) if path.exists() else [TRANSFORMER]
    (folder / kind).mkdir()
    write_json(folder / kind / "config.json", config)
    module = {"path": kind, "type": f"sentence_transformers.models.{kind}"}
    modules.insert(place or len(modules), module)
    write_json(path, modules)
