"""More tiny models that see. Where a tower has a table of positions, the image fills it."""

import functools
import re

from tests.convert.families.towers.projector import (
    ACCEPTED,
    NO_LAYERS,
    PLAIN_PIXELS,
    PROCESSOR,
    TOWER,
    Projector,
    Tower,
    drawn,
    flat_patches,
    grid_of,
    merged_patches,
    places,
    qwen_image,
    whole_image,
)
from tests.support.tiny_models import renaming

SQUARE = TOWER | {"image_size": 64, "num_hidden_layers": 4}
BOUNDED = PROCESSOR | {"min_pixels": 1024, "max_pixels": 1 << 20}
GLM = {
    "depth": 3,
    "num_heads": 2,
    "hidden_size": 32,
    "intermediate_size": 96,
    "out_hidden_size": 64,
    "patch_size": 16,
    "image_size": 128,
}
Square = functools.partial(Projector, size=(64, 64))


def seeing(name, model_class, tower, text=None, top=None, **fields):
    config = {"text_config": NO_LAYERS | (text or {}), "vision_config": tower} | (top or {})
    return Tower(name, f"{model_class}ForConditionalGeneration", config, **fields)


def plain_patches(pixels):
    """In rows, with the colours first."""
    return flat_patches(pixels)[0].reshape(-1, 16, 16, 3).permute(0, 3, 1, 2)


def on_grid(arrange):
    def embed(model, pixels):
        result = model.model.get_image_features(arrange(pixels), grid_of(pixels, 16)).pooler_output
        return result[0] if isinstance(result, tuple | list) else result

    return embed


def muse_image(model, pixels):
    """llama.cpp's language model applies the last norm.

    The library enlarges the table of positions otherwise: it repeats the edge, which transformers
    fades, and it swaps the height and the width, so the image here is square.
    """
    model.model.vision_tower.patch_embedder.interpolation_padding = "border"
    patches = plain_patches(pixels).flatten(1).repeat(1, 2)
    hidden = model.model.vision_tower(patches, grid_thw=grid_of(pixels, 16)).last_hidden_state
    return model.model.vision_projection(model.model.vision_adapter(hidden))


def unified_image(model, pixels):
    patches, rows, columns = flat_patches(pixels, 48)
    return model.model.embed_vision(patches, places(rows, columns)).pooler_output


def unified_sound(model, sound):
    import torch

    return model.model.embed_audio(torch.tensor(sound).reshape(-1, 640))


def idefics_image(model, pixels):
    """The image is its own one tile, and the overview after it."""
    return whole_image(model, pixels[None]).repeat(2, 1)


def llama4_image(model, pixels):
    """The library gives the tokens column by column."""
    rows = model.multi_modal_projector(model.vision_model(pixels).last_hidden_state)
    return rows.reshape(2, 2, -1).transpose(0, 1)


def lighton_image(model, pixels):
    import torch

    return model.model.get_image_features(pixels, torch.tensor([pixels.shape[2:]])).pooler_output[0]


def as_released_internvl(tensors):
    import torch

    for name in [name for name in tensors if ".attention.q_proj." in name]:
        parts = [tensors.pop(name.replace("q_proj", f"{part}_proj")) for part in "qkv"]
        tensors[name.replace("attention.q_proj", "attn.qkv")] = torch.cat(parts)
    return renaming(
        ("vision_tower", "vision_model"),
        (".layer.", ".layers."),
        ("cls_token", "class_embedding"),
        ("position_embeddings", "position_embedding"),
        ("patch_embeddings.projection", "patch_embedding"),
        ("attention.projection_layer", "attn.proj"),
        ("lambda_", "ls"),
        ("layernorm_before", "norm1"),
        ("layernorm_after", "norm2"),
        ("multi_modal_projector.layer_norm", "mlp1.0"),
        ("multi_modal_projector.linear_1", "mlp1.1"),
        ("multi_modal_projector.linear_2", "mlp1.3"),
    )(tensors)


def as_internvl_chat(config):
    tower = config["vision_config"] | {"architectures": ["InternVisionModel"]}
    return {
        "architectures": ["InternVLChatModel"],
        "downsample_ratio": 0.5,
        "llm_config": config["text_config"],
        "vision_config": tower | {"image_size": 64, "patch_size": 16},
    }


def as_kimi(name):
    sizes = {"init_pos_emb_height": 4, "init_pos_emb_width": 4}
    return lambda config: {
        "architectures": [name],
        "text_config": {"hidden_size": 64},
        "vision_config": config["vision_config"] | sizes,
    }


def as_released_kimi(tensors):
    """transformers saves these under names of its own."""
    renamed = renaming(
        ("model.mm_projector", "mm_projector"), ("encoder.patch_embed", "patch_embed")
    )(tensors)
    return {re.sub("pos_emb$", "pos_emb.weight", name): t for name, t in renamed.items()}


def as_kimi_vl(tensors):
    return renaming(
        ("mm_projector.proj.0", "mm_projector.linear_1"),
        ("mm_projector.proj.2", "mm_projector.linear_2"),
        ("mm_projector", "multi_modal_projector"),
    )(as_released_kimi(tensors))


QWEN = {key: size for key, size in GLM.items() if key != "image_size"} | {
    "num_position_embeddings": 16
}
INTERNVL = SQUARE | {"attention_bias": True}
KIMI = TOWER | {"pos_emb_height": 4, "pos_emb_width": 4}
KIMI_TOP = {"projection_hidden_size": 32}
EIGHT_SECTIONS = {
    "rope_parameters": {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 2, 2, 2]}
}
with_released_siglip = renaming(("vision_tower.", "vision_tower.vision_model."))


def as_deepseek(name):
    """V4.1 has a section for its tower, and V4 has not."""
    tower = TOWER | {"downsample_ratio": 3, "min_pixels": 1024, "max_image_tokens": 1024}
    flat = {
        "n_layers": 3,
        "dim": 32,
        "n_heads": 2,
        "inter_dim": 96,
        "patch_size": 16,
        "downsample_ratio": 3,
        "min_pixels": 1024,
    }
    flat |= {"max_n_token": 384, "max_wh_ratio": 8}
    settings = (
        {"vision_config": tower}
        if "41" in name
        else {f"vision_{key}": value for key, value in flat.items()}
    )
    return lambda config: {"architectures": [name], "hidden_size": 64} | settings


def deepseek_tower(*markers):
    layer = {
        "norm1": (32,),
        "attn.wqkv": (96, 32),
        "attn.wo": (32, 32),
        "norm2": (32,),
        "mlp.w1": (192, 32),
        "mlp.w2": (32, 96),
    }
    shapes = {f"vision.blocks.{n}.{name}": shape for n in range(3) for name, shape in layer.items()}
    shapes |= {
        "vision.patch_embed.proj": (32, 768),
        "vision.norm": (32,),
        "aligner.w1": (64, 288),
        "aligner.w2": (64, 64),
    }
    biases = {
        name: shape[:1] for name, shape in shapes.items() if re.search("attn|proj|aligner", name)
    }
    return lambda tensors: drawn(
        {f"{name}.weight": shape for name, shape in shapes.items()}
        | {f"{name}.bias": shape for name, shape in biases.items()}
        | {f"image_{marker}": (64,) for marker in ("start", "end", "newline", *markers)}
    )


def deepseek(version, *markers):
    name = f"Deepseek{version}ForCausalLM"
    case = Tower(
        f"deepseek-{version.lower()}",
        "LlamaForCausalLM",
        NO_LAYERS,
        is_stand_in=True,
        edit_config=as_deepseek(name),
        edit_tensors=deepseek_tower(*markers),
    )
    return Projector(case, size=(96, 144))


def phi4_image(model, pixels):
    """The tower is SigLIP 2, as LFM2-VL's is, and two matrices follow its last layer but one."""
    import torch

    patches, rows, columns = flat_patches(pixels)
    shapes, mask = torch.tensor([[rows, columns]]), torch.ones(1, rows * columns, dtype=torch.int)
    hidden = model.model.vision_tower(
        patches, mask, shapes, output_hidden_states=True
    ).hidden_states[-2]
    projector = model.model.multi_modal_projector
    return projector.linear_2(projector.act(projector.linear_1(hidden)))


PHI4 = seeing(
    "phi4",
    "Lfm2Vl",
    TOWER | {"num_hidden_layers": 4, "num_patches": 16, "vision_use_head": False},
    {"model_type": "lfm2", "full_attn_idxs": []},
    {"downsample_factor": 1, "projector_use_layernorm": False, "projector_hidden_size": 64},
    edit_config=lambda config: {
        "architectures": ["Phi4ForCausalLMV"],
        "hidden_size": 64,
        "vision_config": config["vision_config"],
    },
    edit_tensors=renaming(
        ("vision_tower.", "vision_tower.vision_tower.vision_model."),
        ("multi_modal_projector.linear_1", "mm_projector.0"),
        ("multi_modal_projector.linear_2", "mm_projector.2"),
    ),
)

PROJECTORS = [
    deepseek("V4", "pad"),
    deepseek("V41"),
    Square(
        PHI4,
        phi4_image,
        processor=PROCESSOR | {"patch_size": 16, "min_num_patches": 4, "max_num_patches": 64},
    ),
    Projector(
        seeing(
            "gemma4-unified",
            "Gemma4Unified",
            {"mm_embed_dim": 64, "output_proj_dims": 64, "mm_posemb_size": 8},
            {"num_hidden_layers": 1},
            {"audio_config": {}},
        ),
        unified_image,
        (96, 144),
        PLAIN_PIXELS,
        hear=unified_sound,
    ),
    Projector(seeing("glm4v", "Glm4v", GLM), qwen_image, (128, 128)),
    Projector(seeing("glm4v-moe", "Glm4vMoe", GLM), qwen_image, (128, 128)),
    Projector(
        seeing(
            "glm4.6v",
            "Glm46V",
            GLM | {"model_type": "glm4v_vision"},
            {"model_type": "glm4v_text"},
            converter=False,
        ),
        qwen_image,
        (128, 128),
    ),
    Projector(seeing("qwen4exp", "Qwen4Exp", QWEN, {"ple_layer_ids": []}), qwen_image, (64, 64)),
    Square(
        seeing(
            "kimi-k2.5-saved", "Kimi_K25", KIMI, {"model_type": "llama"}, KIMI_TOP, converter=False
        ),
        on_grid(plain_patches),
    ),
    Projector(seeing("glm-ocr", "GlmOcr", GLM), qwen_image),
    Projector(
        seeing(
            "glm5-next",
            "Glm5Next",
            GLM | {"projection_intermediate_size": 96, "swiglu_limit": 1.0},
            {"num_key_value_heads": 4},
        ),
        qwen_image,
        processor=PROCESSOR | {"min_image_tokens": 1, "max_image_tokens": 64, "patch_size": 16},
    ),
    Projector(
        seeing(
            "muse-glimmer",
            "MuseGlimmer",
            TOWER | {"num_hidden_layers": 5, "pos_emb_height": 4, "pos_emb_width": 4},
            top={"out_hidden_size": 128, "projector_hidden_size": 96},
        ),
        muse_image,
        (128, 128),
    ),
    Square(
        seeing("idefics3", "Idefics3", SQUARE, {"model_type": "llama"}),
        idefics_image,
        processor=PROCESSOR | {"size": {"longest_edge": 64}},
    ),
    Square(
        seeing("smolvlm", "SmolVLM", SQUARE, {"model_type": "llama"}),
        idefics_image,
        processor=PROCESSOR | {"size": {"longest_edge": 64}},
    ),
    Square(
        seeing(
            "janus",
            "Janus",
            SQUARE | {"projection_dim": 64, "mlp_ratio": 3.0},
            {"model_type": "llama"},
        ),
        whole_image,
    ),
    Square(
        seeing(
            "cohere2-vision",
            "Cohere2Vision",
            SQUARE | {"vision_use_head": False},
            {"model_type": "cohere2"},
            {"alignment_intermediate_size": 128},
            edit_tensors=with_released_siglip,
        ),
        whole_image,
        processor=PROCESSOR | {"max_patches": 12},
    ),
    Square(
        seeing(
            "internvl",
            "InternVL",
            INTERNVL | {"use_qk_norm": False},
            {"model_type": "qwen2"},
            converter=False,
        ),
        whole_image,
    ),
    Square(
        seeing(
            "internvl-released",
            "InternVL",
            INTERNVL,
            {"model_type": "qwen2"},
            edit_config=as_internvl_chat,
            edit_tensors=as_released_internvl,
        ),
        whole_image,
    ),
    Square(
        seeing(
            "llama4",
            "Llama4",
            SQUARE
            | {
                "intermediate_size": 128,
                "projector_input_dim": 96,
                "projector_output_dim": 96,
                "vision_output_dim": 96,
            },
            flags=ACCEPTED,
            # It names the second norm of a layer as the norm after attention.
            converter=False,
        ),
        llama4_image,
    ),
    Projector(
        seeing(
            "lighton-ocr",
            "LightOnOcr",
            TOWER | {"model_type": "pixtral", "hidden_act": "silu", "image_size": 96},
            {"model_type": "qwen3"},
            converter=False,
        ),
        lighton_image,
    ),
    Projector(
        seeing(
            "exaone4.5",
            "Exaone4_5_",
            {
                key: GLM[key]
                for key in ("depth", "hidden_size", "intermediate_size", "out_hidden_size")
            }
            | {"num_heads": 4, "num_key_value_heads": 2, "fullatt_block_indexes": [1]},
            {"model_type": "exaone4"},
        ),
        qwen_image,
        (56, 168),
        BOUNDED,
    ),
    Square(
        seeing("paddleocr", "PaddleOCRVL", SQUARE, converter=False),
        on_grid(plain_patches),
        processor=BOUNDED,
    ),
    Square(
        seeing(
            "hunyuan-vl",
            "HunYuanVL",
            TOWER | {"num_key_value_heads": 2, "max_image_size": 64, "text_hidden_size": 64},
            EIGHT_SECTIONS,
            # The library runs each exact GELU as its approximation.
            tolerance=4e-3,
        ),
        on_grid(lambda pixels: plain_patches(pixels).flatten(1)),
        processor=BOUNDED,
        needs_multi_rope=True,
    ),
    Projector(
        seeing(
            "minimax-m3",
            "MiniMaxM3Sparse",
            TOWER | {"hidden_size": 160},
            {"model_type": "minimax_m3_vl_text"},
            top={"projector_hidden_size": 64},
            is_newer=True,
            edit_tensors=renaming(("block_sparse_moe.fc", "mlp.fc")),
        ),
        on_grid(lambda pixels: merged_patches(pixels, 16)),
    ),
    Projector(
        seeing(
            "step3.7",
            "Step3p7",
            SQUARE | {"image_size": 128, "mlp_ratio": 3.0},
            converter=False,
            is_newer=True,
        ),
        whole_image,
        (128, 128),
    ),
    Square(
        seeing(
            "kimi-k2.5",
            "Kimi_K25",
            KIMI,
            {"model_type": "llama"},
            KIMI_TOP,
            edit_config=as_kimi("KimiK25ForConditionalGeneration"),
            edit_tensors=as_released_kimi,
        ),
        on_grid(plain_patches),
    ),
    Square(
        seeing(
            "kimi-vl",
            "Kimi_K25",
            KIMI,
            {"model_type": "llama"},
            KIMI_TOP,
            edit_config=as_kimi("KimiVLForConditionalGeneration"),
            edit_tensors=as_kimi_vl,
            is_stand_in=True,
            # It assumes the released table's size.
            differs=("vision.image_size",),
        ),
    ),
]
