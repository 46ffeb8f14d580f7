"""The files that sentence-transformers saves beside a model."""

from safetensors.numpy import save_file

from tests.support.tiny_tokenizers import write_json

IDENTITY = "torch.nn.modules.linear.Identity"


def write_modules(folder, pooling, matrices=(), activation=IDENTITY):
    """`pooling` is the end of a flag's name, such as "mean_tokens", or its whole config."""
    configs = [
        ("Pooling", {f"pooling_mode_{pooling}": True} if isinstance(pooling, str) else pooling)
    ]
    for rows, columns in (matrix.shape for matrix in matrices):
        sizes = {"in_features": columns, "out_features": rows}
        configs.append(("Dense", sizes | {"bias": False, "activation_function": activation}))
    modules = [{"path": "", "type": "sentence_transformers.models.Transformer"}]
    for place, (kind, config) in enumerate(configs, 1):
        path = f"{place}_{kind}"
        (folder / path).mkdir()
        write_json(folder / path / "config.json", config)
        modules.append({"path": path, "type": f"sentence_transformers.models.{kind}"})
    for place, matrix in enumerate(matrices, 2):
        save_file({"linear.weight": matrix}, folder / f"{place}_Dense" / "model.safetensors")
    write_json(folder / "modules.json", modules)
