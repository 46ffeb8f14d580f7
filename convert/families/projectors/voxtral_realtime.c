#include "convert/families/projectors/towers.h"

extern const struct family voxtral_projector_family;

static const struct definition terms[] = {
    {"projector_type", "'voxtral_rt'"},
    {"has_positions", "false"},
    {"attention_steps", "rotary(heads)"},
    {"bias_of_norms", "null"},
    {"bias_of_ffn", "null"},
    {"rope_base", "tower.rope_parameters.rope_theta ?? 10000"},
    {0},
};

static const struct key_rule keys[] = {
    REQUIRED_U32("audio.attention.head_count", "tower.num_attention_heads ?? 32"),
    {"audio.attention.head_dim", VALUE_U32, "tower.head_dim ?? 64"},
    REQUIRED_U32("audio.window_size", "tower.sliding_window ?? 750"),
    REQUIRED_U32("audio.projector.stack_factor", "downsample_factor ?? 4"),
    {0},
};

static const struct tensor_rule tensors[] = {
    {"a.blk.#.ffn_gate", "audio_tower.layers.#.mlp.gate_proj"},
    {0},
};

static const struct limit limits[] = {
    {"projector_type", LIFTED},
    {"rope_base", "rope_base == 1000000", "llama.cpp always runs this tower with 1000000"},
    FIXED("tower.hidden_act", "'silu'"),
    {0},
};

static const struct rename renames[] = {
    {"^audio_tower.embedder.", "audio_tower."},
    {".mlp.up_proj.", ".fc1."},
    {".mlp.down_proj.", ".fc2."},
    {".o_proj.", ".out_proj."},
    {0},
};

const struct family voxtral_realtime_projector_family = {
    .title = "Voxtral Realtime audio",
    .architecture = "clip",
    .classes = "VoxtralRealtimeForConditionalGeneration",
    .extends = {&voxtral_projector_family},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .renames = renames,
};
