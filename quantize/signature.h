// Tells a model from another of the same shapes, by a few of its weights. Training changes every
// norm, and neither conversion nor quantization changes any.
#pragma once

#include "core/tensors/model.h"

// In an importance or calibration file: the signature of the model that was measured.
#define SIGNATURE_KEY "imatrix.model_signature"

#define FIRST_VALUES 64

// Reads up to FIRST_VALUES of the start of a tensor, and sets `*count`: 0 if they do not lie in a
// row.
bool tensor_first_values(const struct tensor *tensor, float *values, int64_t *count,
                         struct error *error);

// Sets SIGNATURE_KEY, and copies the keys that say where the model came from.
bool signature_record(struct context *context, const struct model *model,
                      struct metadata *metadata);

// Warns if that importance file has the signature of another model. llama-imatrix's have none.
bool signature_compare(struct context *context, const struct model *model, struct bytes *file);
