"""Tiny models with a tower, and what transformers makes of an image with each.

The images have a size that needs no resizing, so only the projectors are compared.
"""

import dataclasses
import functools
import json
from collections.abc import Callable

from tests.convert.families.cases import gemma, qwen_vl
from tests.support import tiny_tokenizers
from tests.support.tiny_models import GELU, Case, renaming

PROCESSOR = {"image_mean": [0.4, 0.5, 0.6], "image_std": [0.3, 0.2, 0.25]}
# With fewer than three layers, the converter has no name for the projector's last matrix.
TOWER = {
    "hidden_size": 32,
    "intermediate_size": 96,
    "num_hidden_layers": 3,
    "num_attention_heads": 2,
    "patch_size": 16,
}
QWEN_TOWER = {"depth": 3, "num_heads": 2, "patch_size": 14}
WIDE_QWEN_TOWER = QWEN_TOWER | {"hidden_size": 32, "intermediate_size": 96, "out_hidden_size": 64}
GEMMA4 = {
    "text_config": gemma.GEMMA4
    | {"hidden_size_per_layer_input": 0, "num_experts": None, "moe_intermediate_size": None},
    "vision_config": TOWER
    | {"num_key_value_heads": 2, "head_dim": 16, "position_embedding_size": 16},
}
CONFORMER = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
BREAK_TOKEN = 1
with_break_token = functools.partial(
    tiny_tokenizers.write_bpe, specials=("<|endoftext|>", "[IMG_BREAK]")
)
# llama.cpp's converter needs SigLIP's released names, and overlooks a wrapped embedding.
with_released_names = renaming(("vision_tower.", "vision_tower.vision_model."))
with_plain_text_names = renaming(("language_model.", ""))


@dataclasses.dataclass(frozen=True)
class Projector:
    case: Case  # its `converter` and `differs` are about the projector
    embed: Callable  # (model, pixels [1, 3, height, width]) -> a row for each token
    size: tuple = (64, 96)  # height, width
    processor: dict = dataclasses.field(default_factory=lambda: PROCESSOR)

    def __str__(self):
        return self.case.name

    def write_processor(self, folder):
        (folder / "preprocessor_config.json").write_text(json.dumps(self.processor))


def whole_image(model, pixels):
    return model.model.get_image_features(pixels).pooler_output[0]


def qwen_image(model, pixels):
    import torch

    patch = model.config.vision_config.patch_size
    rows, columns = pixels.shape[2] // patch, pixels.shape[3] // patch
    frames = pixels.expand(2, -1, -1, -1).reshape(2, 3, rows // 2, 2, patch, -1, 2, patch)
    patches = frames.permute(2, 5, 3, 6, 1, 0, 4, 7).reshape(rows * columns, -1)
    result = model.model.visual(patches, grid_thw=torch.tensor([[1, rows, columns]]))
    return torch.cat([result.pooler_output, *result.get("deepstack_features", [])], 1)


def pixtral_image(model, pixels):
    import torch

    sizes = torch.tensor([pixels.shape[2:]])
    tokens = model.model.get_image_features(pixels, image_sizes=sizes).pooler_output[0]
    rows = pixels.shape[2] // 16 // getattr(model.config, "spatial_merge_size", 1)
    breaks = model.get_input_embeddings().weight[BREAK_TOKEN].expand(rows, 1, -1)
    return torch.cat([tokens.reshape(rows, -1, 64), breaks], 1).reshape(-1, 64)[:-1]


def flat_patches(pixels):
    """The patches, with the colours last, and the numbers of their rows and columns."""
    rows, columns = pixels.shape[2] // 16, pixels.shape[3] // 16
    patches = pixels.reshape(3, rows, 16, columns, 16).permute(1, 3, 2, 4, 0)
    return patches.reshape(1, rows * columns, -1), rows, columns


def lfm2_image(model, pixels):
    import torch

    patches, rows, columns = flat_patches(pixels)
    shapes, mask = torch.tensor([[rows, columns]]), torch.ones(1, rows * columns, dtype=torch.int)
    return model.model.get_image_features(patches, shapes, mask).pooler_output[0]


def gemma4_image(model, pixels):
    import torch

    patches, rows, columns = flat_patches(pixels)
    places = torch.tensor([[[x, y] for y in range(rows) for x in range(columns)]])
    return model.model.embed_vision(model.model.vision_tower(patches, places).last_hidden_state)


def llava_image(model, pixels):
    """The pinned library puts the class token after the patches, and transformers before them."""
    embeddings = model.model.vision_tower.embeddings
    positions = embeddings.position_embedding.weight
    with embeddings.register_forward_hook(
        lambda *call: (call[2] - positions).roll(-1, 1) + positions
    ):
        return whole_image(model, pixels)


def tame_gemma4(model):
    """Bounds that bite, in place of infinite ones, and attention that is not too sharp."""
    for name, tensor in model.state_dict().items():
        if name.endswith(("put_min", "put_max")):
            bound = 2.0 if ".input" in name else 1.5
            tensor.fill_(bound if name.endswith("max") else -bound - 0.25)
        elif name.endswith("q_norm.weight"):
            tensor.mul_(0.25)
        elif name.endswith(("std_bias", "std_scale")):
            tensor.uniform_(0.5, 1.5)


def with_conformer(config):
    return config | {"audio_config": CONFORMER | {"output_proj_dims": 96}}


Tower = functools.partial(Case, tolerance=GELU)
Gemma4 = functools.partial(
    gemma.Gemma, model_class="Gemma4ForConditionalGeneration", prepare=tame_gemma4
)
PLAIN_PIXELS = {"image_mean": [0.0] * 3, "image_std": [1.0] * 3, "do_normalize": False}

GEMMA3 = Projector(
    gemma.Gemma(
        "gemma3",
        "Gemma3ForConditionalGeneration",
        {
            "text_config": gemma.GEMMA3,
            "vision_config": TOWER | {"image_size": 96},
            "mm_tokens_per_image": 9,
        },
        edit_tensors=with_released_names,
        # The converter rounds it to F16.
        differs=("mm.input_projection.weight",),
    ),
    whole_image,
    (96, 96),
    PROCESSOR | {"image_seq_length": 9},
)
MISTRAL3 = Projector(
    Tower(
        "mistral3",
        "Mistral3ForConditionalGeneration",
        {
            "text_config": {"model_type": "mistral", "rms_norm_eps": 1e-5},
            "vision_config": TOWER | {"hidden_act": "silu"},
        },
        tokenizer=with_break_token,
        edit_tensors=with_plain_text_names,
    ),
    pixtral_image,
)
QWEN2_5 = Projector(
    Tower(
        "qwen2.5-vl",
        "Qwen2_5_VLForConditionalGeneration",
        {
            "text_config": qwen_vl.TEXT,
            "vision_config": WIDE_QWEN_TOWER | {"fullatt_block_indexes": [1]},
        },
    ),
    qwen_image,
    (56, 168),
)
GEMMA4_AUDIO = Projector(
    Gemma4(
        "gemma4-audio",
        config=with_conformer(GEMMA4),
        # Softplus may differ in the last place.
        differs=("*.per_dim_scale.weight",),
    ),
    gemma4_image,
    (48, 96),
    PLAIN_PIXELS,
)

PROJECTORS = [
    GEMMA3,
    MISTRAL3,
    QWEN2_5,
    GEMMA4_AUDIO,
    Projector(
        Gemma4(
            "gemma4",
            config=GEMMA4
            | {
                "vision_config": GEMMA4["vision_config"]
                | {"use_clipped_linears": True, "standardize": True}
            },
        ),
        gemma4_image,
        (48, 96),
        PLAIN_PIXELS,
    ),
    Projector(
        Tower(
            "pixtral",
            "LlavaForConditionalGeneration",
            {
                "text_config": {"model_type": "mistral"},
                "vision_config": TOWER | {"model_type": "pixtral"},
                "vision_feature_layer": -1,
                "vision_feature_select_strategy": "full",
            },
            tokenizer=with_break_token,
            edit_tensors=with_plain_text_names,
        ),
        pixtral_image,
    ),
    Projector(
        Tower(
            "llava",
            "LlavaForConditionalGeneration",
            {"text_config": {"model_type": "llama"}, "vision_config": TOWER | {"image_size": 64}},
            converter=False,
        ),
        llava_image,
        (64, 64),
    ),
    Projector(
        Tower(
            "qwen2-vl",
            "Qwen2VLForConditionalGeneration",
            {
                "text_config": qwen_vl.TEXT,
                "vision_config": QWEN_TOWER | {"embed_dim": 32, "hidden_size": 64},
            },
            # The converter writes the language model's width there.
            differs=("vision.feed_forward_length",),
        ),
        qwen_image,
        (56, 84),
    ),
    Projector(
        Tower(
            "qwen3-vl",
            "Qwen3VLForConditionalGeneration",
            {
                "text_config": qwen_vl.TEXT,
                "vision_config": WIDE_QWEN_TOWER
                | {"deepstack_visual_indexes": [1, 2], "num_position_embeddings": 16},
            },
        ),
        qwen_image,
        (56, 56),
    ),
    Projector(
        Tower(
            "lfm2-vl",
            "Lfm2VlForConditionalGeneration",
            {
                "text_config": {"model_type": "lfm2", "full_attn_idxs": [1]},
                "vision_config": TOWER | {"vision_use_head": False},
                "projector_hidden_size": 96,
            },
            edit_tensors=with_released_names,
        ),
        lfm2_image,
        (256, 256),
        PROCESSOR | {"resample": 3},
    ),
]
