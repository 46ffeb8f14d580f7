"""Tiny models with a tower, and what transformers makes of an image with each.

The images have a size that needs no resizing, so only the projectors are compared.
"""

import functools

from tests.convert.families.cases import gemma, qwen_vl
from tests.convert.families.towers import audio, vision
from tests.convert.families.towers.projector import (
    ACCEPTED,
    PLAIN_PIXELS,
    PROCESSOR,
    TOWER,
    Projector,
    Tower,
    flat_patches,
    places,
    qwen_image,
    whole_image,
)
from tests.support import tiny_tokenizers
from tests.support.tiny_models import renaming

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


def pixtral_image(model, pixels):
    import torch

    sizes = torch.tensor([pixels.shape[2:]])
    tokens = model.model.get_image_features(pixels, image_sizes=sizes).pooler_output[0]
    rows = pixels.shape[2] // 16 // getattr(model.config, "spatial_merge_size", 1)
    breaks = model.get_input_embeddings().weight[BREAK_TOKEN].expand(rows, 1, -1)
    return torch.cat([tokens.reshape(rows, -1, 64), breaks], 1).reshape(-1, 64)[:-1]


def lfm2_image(model, pixels):
    import torch

    patches, rows, columns = flat_patches(pixels)
    shapes, mask = torch.tensor([[rows, columns]]), torch.ones(1, rows * columns, dtype=torch.int)
    return model.model.get_image_features(patches, shapes, mask).pooler_output[0]


def gemma4_image(model, pixels):
    patches, rows, columns = flat_patches(pixels)
    pooled = model.model.vision_tower(patches, places(rows, columns)).last_hidden_state
    return model.model.embed_vision(pooled)


def gemma4_sound(model, sound):
    import transformers

    # With eager attention, transformers reads this tower's mask the wrong way round.
    model.model.audio_tower.config._attn_implementation = "sdpa"
    features = transformers.Gemma4AudioFeatureExtractor()([sound], return_tensors="pt")
    result = model.model.get_audio_features(**features)
    return result.pooler_output[result.attention_mask]


def llava_image(model, pixels):
    """The library leaves out the first patch, and ends with the class token."""
    result = model.model.get_image_features(pixels, vision_feature_select_strategy="full")
    return result.pooler_output[0].roll(-1, 0)[1:]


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


Gemma4 = functools.partial(
    gemma.Gemma, model_class="Gemma4ForConditionalGeneration", prepare=tame_gemma4
)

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
    needs_own_text=True,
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
    hear=gemma4_sound,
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
            flags=ACCEPTED,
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
        needs_own_text=True,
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
    *vision.PROJECTORS,
    *audio.PROJECTORS,
]
