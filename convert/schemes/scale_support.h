// Which matrices' outputs llama.cpp multiplies by a NAME.scale tensor. It loads such tensors for
// every architecture, but a graph that multiplies a matrix by hand ignores its scale in silence.
// So only what tests/convert/schemes/test_tensor_scales.py has shown to work is listed.
#pragma once

#include "core/tensors/model.h"

enum scale_support {
    SCALE_UNSUPPORTED,
    SCALE_SINCE_1_0,
    SCALE_SINCE_B9222,
};

enum scale_support scale_support_of(struct arena *arena, const struct model *model,
                                    const struct tensor *matrix);

// Whether llama.cpp 1.0 loads scales for this layer's KV cache.
bool layer_takes_cache_scales(const struct model *model, int64_t layer);
