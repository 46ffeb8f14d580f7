"""What describes a projector's test, and the ways in which towers take an image."""

import dataclasses
import functools
import json
from collections.abc import Callable

import numpy as np

from tests.support.tiny_models import GELU, Case, save_model

PROCESSOR = {"image_mean": [0.4, 0.5, 0.6], "image_std": [0.3, 0.2, 0.25]}
# With fewer than three layers, the converter has no name for the projector's last matrix.
TOWER = {
    "hidden_size": 32,
    "intermediate_size": 96,
    "num_hidden_layers": 3,
    "num_attention_heads": 2,
    "patch_size": 16,
}
PLAIN_PIXELS = {"image_mean": [0.0] * 3, "image_std": [1.0] * 3, "do_normalize": False}
# A language model that is saved beside its tower, and never run.
NO_LAYERS = {"num_hidden_layers": 0}
ACCEPTED = ("--accept-differences",)
Tower = functools.partial(Case, tolerance=GELU)


@dataclasses.dataclass(frozen=True)
class Projector:
    """A stand-in case has no expected rows: it is compared with llama.cpp's converter alone."""

    case: Case  # its `converter`, `differs` and `flags` are about the projector
    embed: Callable | None = None  # (model, pixels [1, 3, height, width]) -> a row for each token
    size: tuple | None = (64, 96)  # height, width; None if it does not see
    processor: dict = dataclasses.field(default_factory=lambda: PROCESSOR)
    hear: Callable | None = None  # (model, samples) -> a row for each token
    seconds: int = 1  # of sound
    streams: bool = False  # the library takes its sound only live
    needs_own_text: bool = False  # the library asks more of the language model than its width
    needs_multi_rope: bool = False  # of whichever language model stands in

    def __str__(self):
        return self.case.name

    def image(self):
        return np.random.default_rng(0).integers(0, 256, (*self.size, 3), np.uint8)

    def sound(self):
        return np.random.default_rng(0).normal(0, 0.1, 16000 * self.seconds).astype(np.float32)

    def save(self, folder):
        """Writes the checkpoint, and what transformers makes of the image and of the sound."""
        import torch

        model = save_model(self.case, folder)
        self.write_processor(folder)
        with torch.no_grad():
            if self.embed:
                pixels = (self.image() / 255 - self.processor["image_mean"]) / self.processor[
                    "image_std"
                ]
                rows = self.embed(model, torch.tensor(pixels).float().permute(2, 0, 1)[None])
                np.save(folder / "image.npy", rows.numpy().ravel())
            if self.hear:
                np.save(folder / "sound.npy", self.hear(model, self.sound()).numpy().ravel())

    def write_processor(self, folder):
        (folder / "preprocessor_config.json").write_text(json.dumps(self.processor))


def whole_image(model, pixels):
    return model.model.get_image_features(pixels).pooler_output[0]


def grid_of(pixels, patch):
    import torch

    return torch.tensor([[1, pixels.shape[2] // patch, pixels.shape[3] // patch]])


def merged_patches(pixels, patch):
    """Of two frames, in squares of two by two, as Qwen2-VL orders them."""
    _, rows, columns = grid_of(pixels, patch)[0]
    frames = pixels.expand(2, -1, -1, -1).reshape(2, 3, rows // 2, 2, patch, -1, 2, patch)
    return frames.permute(2, 5, 3, 6, 1, 0, 4, 7).reshape(rows * columns, -1)


def qwen_image(model, pixels):
    import torch

    patch = model.config.vision_config.patch_size
    result = model.model.visual(merged_patches(pixels, patch), grid_thw=grid_of(pixels, patch))
    return torch.cat([result.pooler_output, *result.get("deepstack_features", [])], 1)


def flat_patches(pixels, patch=16):
    """The patches, with the colours last, and the numbers of their rows and columns."""
    rows, columns = pixels.shape[2] // patch, pixels.shape[3] // patch
    patches = pixels.reshape(3, rows, patch, columns, patch).permute(1, 3, 2, 4, 0)
    return patches.reshape(1, rows * columns, -1), rows, columns


def places(rows, columns):
    import torch

    return torch.tensor([[[x, y] for y in range(rows) for x in range(columns)]])


def drawn(shapes):
    """Strong random tensors by name, for a model that transformers lacks."""
    import torch

    return {
        name: torch.randn(shape) / shape[-1] ** 0.5 + ("norm" in name or ".ln_" in name)
        for name, shape in shapes.items()
    }
