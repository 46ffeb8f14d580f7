// What a scheme works with: one quantized layer's tensors, found by their common stem.
#pragma once

#include "convert/containers/dtype.h"
#include "convert/containers/tensor_set.h"
#include "convert/schemes/packed_tensor.h"
#include "core/support/json.h"

#define LAYER_MAX_PARTS 8

struct layer;
// Makes `layer->weight`; or leaves it NULL if the tensor is not, after all, such a layer's.
typedef bool layer_reader(struct context *context, struct layer *layer);

struct layer {
    const struct tensor_set *set;
    const cJSON *settings;       // the quantization_config
    const struct stored *anchor; // the tensor by which the layer was found
    const char *stem; // the anchor's name without its suffix; lives only while layers are read
    layer_reader *read;
    const struct stored *parts[LAYER_MAX_PARTS]; // the tensors that `weight` replaces
    size_t part_count;
    const struct stored *weight;
};

// The tensor STEM + `suffix`; NULL if absent.
const struct stored *layer_peek(const struct layer *layer, const char *suffix);
// The same, and the layer then owns it.
const struct stored *layer_optional(struct layer *layer, const char *suffix);
// The same, but absence is an error.
const struct stored *layer_required(struct context *context, struct layer *layer,
                                    const char *suffix);

// Fails unless `part` is an array of this dtype and rank. DTYPE_END and rank 0 accept any.
bool layer_expect(struct context *context, const struct stored *part, enum dtype_id id, int rank);

// Reads a tensor that has exactly `count` elements, all finite.
bool layer_read_numbers(struct context *context, const struct stored *part, int64_t count,
                        float *numbers);

// Scales that are saved as U8 are E8M0. Any others are returned as they are.
const struct stored *bytes_as_exponents(struct arena *arena, const struct stored *scales);

// Sets the weight, named STEM + `suffix`. Its last axis is `packed.columns` long, and the others
// are those of `like`; without one it is a matrix.
bool layer_finish(struct context *context, struct layer *layer, const char *suffix,
                  const struct stored *like, struct packed packed);

// A setting that is a whole number, or the fallback.
int64_t setting_integer(const cJSON *settings, const char *key, int64_t fallback);

// The rows of a tensor: the product of all axes but the last.
int64_t leading_count(const struct stored *stored);

// gptq.c
layer_reader gptq_read, awq_read;
bool gptq_check(struct context *context, const cJSON *settings);
bool awq_check(struct context *context, const cJSON *settings);
// scaled.c
layer_reader scaled_read, scaled_parameter_read, scaled_if_fp8_read;
// bitnet.c
layer_reader bitnet_read, bitnet_online_read;
bool bitnet_check(struct context *context, const cJSON *settings);
// mlx.c
layer_reader mlx_read;
// fp4.c
layer_reader mxfp4_blocks_read, mxfp4_scale_read, modelopt_read;
bool fp4_read(struct context *context, struct layer *layer, const struct stored *codes);
// compressed_tensors.c
layer_reader compressed_packed_read, compressed_scaled_read;
bool compressed_check(struct context *context, const cJSON *settings);
// bitsandbytes.c
layer_reader bitsandbytes_4bit_read, bitsandbytes_8bit_read;
