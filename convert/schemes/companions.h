// What a quantized checkpoint says of a layer beside its weights, as far as llama.cpp can use it.
#pragma once

#include "core/support/json.h"

struct companions {
    const float *fp8_scales; // one for each matrix of E4M3 weights; NULL if there are more
    float cache_scale;       // of the keys or values that the layer makes; 0 if there is none
    bool has_input_scale;
    const cJSON *settings;
};

struct layer;
struct packed;

// Sets `packed->companions`.
bool companions_read(struct context *context, const struct layer *layer, struct packed *packed);

// Whether NVFP4 weights of this name were made to run on activations of 4 bits.
bool companions_allow_4_bit_inputs(struct arena *arena, const struct companions *companions,
                                   const char *name);
