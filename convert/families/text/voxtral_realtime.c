// The norm before each feed-forward network is scaled by a function of the delay.
#include "convert/families/parts/parts.h"

extern const struct family mistral3_family;

static const struct key_rule keys[] = {
    {"realtime_delay_tokens", VALUE_U32, "default_num_delay_tokens"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.ffn_norm_ada_down", "layers.#.ada_rms_norm.linear1", .shape = "null, width"},
    {"blk.#.ffn_norm_ada_up", "layers.#.ada_rms_norm.linear2", .shape = "width, null"},
    {0},
};

const struct family voxtral_realtime_family = {
    .title = "Voxtral Realtime",
    .architecture = "mistral3",
    .classes = "VoxtralRealtimeForConditionalGeneration",
    .model_types = "voxtral_realtime",
    .extends = {&mistral3_family},
    .keys = keys,
    .tensors = tensors,
};
