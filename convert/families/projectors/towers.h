// What the projectors share, beside `tower_part`.
//
// llama.cpp fixes these in its code, so each family has limits for them: pixels divided by 255; the
// activations; the base of rope; how patches are merged; the size of windows; and the layer that
// gives the features. It also runs the language models of Qwen2-VL and 2.5-VL with a norm epsilon
// of 0, which gets no message: a like change costs SmolLM2-135M a divergence of 0.00006, and Q8_0
// 0.0017.
#pragma once

#include "convert/families/parts/parts.h"

// What every projector has: the text model's width, and drops for its tensors.
extern const struct family projector_part;
// A vision tower with a bias on its patches, learned positions and a last norm.
extern const struct family siglip_part;
// The keys and layers of an audio tower that is a plain transformer.
extern const struct family audio_tower_part;
// Whisper's encoder. Extends `audio_tower_part`.
extern const struct family whisper_part;

// A limit for a setting that the runtime fixes at the value that is also its default.
#define FIXED(setting, value)                                                                      \
    {                                                                                              \
        setting, "(" setting " ?? " value ") == " value,                                           \
            "llama.cpp always runs this tower with " value                                         \
    }

#define REQUIRED_U32(name, value)                                                                  \
    { name, VALUE_U32, value, .required = true }
#define VISION_EPSILON(value)                                                                      \
    { "vision.attention.layer_norm_epsilon", VALUE_F32, value, .required = true }
// Width, feed-forward width, layers and heads, with transformers' defaults.
#define VISION_SIZES(width, ffn_width, layers, heads)                                              \
    REQUIRED_U32("vision.embedding_length", "tower.hidden_size ?? " #width),                       \
        REQUIRED_U32("vision.feed_forward_length", "tower.intermediate_size ?? " #ffn_width),      \
        REQUIRED_U32("vision.block_count", "tower.num_hidden_layers ?? tower.depth ?? " #layers),  \
        REQUIRED_U32("vision.attention.head_count",                                                \
                     "tower.num_attention_heads ?? tower.num_heads ?? " #heads)
// The bounds to which the processor brings an image's area.
#define PIXEL_BOUNDS                                                                               \
    REQUIRED_U32("vision.image_min_pixels",                                                        \
                 "processor.min_pixels ?? processor.size.shortest_edge"),                          \
        REQUIRED_U32("vision.image_max_pixels",                                                    \
                     "processor.max_pixels ?? processor.size.longest_edge")

#define CONVOLUTION(name, source, outputs, kernel)                                                 \
    {name, source, .shape = outputs ", " kernel, .type = "F32"}, {                                 \
        name ".bias", source ".bias", .shape = (outputs)                                           \
    }

#define COLOURS_LAST_PATCHES(source)                                                               \
    {                                                                                              \
        "v.patch_embd", source, "reshape(width, patch, patch, 3) | swap(2, 3) | swap(1, 2)",       \
            .shape = "width, 3, patch, patch", .type = "F32"                                       \
    }

// A patch spans two frames. The runtime shows a still image to each half of the kernel.
#define FRAME(place) "part(2, " #place ", 1, 1) | reshape(width, 3, patch, patch)"
#define TWO_FRAME_PATCHES(source)                                                                  \
    {"v.patch_embd", source, FRAME(0), .shape = "width, 3, patch, patch", .type = "F32"}, {        \
        "v.patch_embd.weight.1", source, FRAME(1), .shape = "width, 3, patch, patch", .bare = true \
    }

// Rows for a checkpoint that fuses queries, keys and values, where the runtime's graph does not.
#define THIRD(source, place, steps)                                                                \
    source, "part(0, " #place ", width, width, width) | " steps, "!has_fused_attention",           \
        "bias_of_layers"
#define SPLIT_ATTENTION(source)                                                                    \
    {"v.blk.#.attn_q", THIRD(source, 0, "attention_steps")},                                       \
        {"v.blk.#.attn_k", THIRD(source, 1, "attention_steps")}, {                                 \
        "v.blk.#.attn_v", THIRD(source, 2, "same()")                                               \
    }

// Renames for a tower whose layers are named as Qwen2-VL's are.
#define QWEN_TOWER_NAMES                                                                           \
    {"^visual.blocks.", "vision.layers."}, {"^visual.", "vision."}, {".norm1.", ".layer_norm1."},  \
        {".norm2.", ".layer_norm2."}, {                                                            \
        ".attn.proj.", ".self_attn.out_proj."                                                      \
    }
