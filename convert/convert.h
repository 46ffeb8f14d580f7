// A Hugging Face checkpoint as a model: its keys, its tokenizer, and the source of every tensor.
#pragma once

#include "convert/options.h"
#include "core/tensors/model.h"

// Names the adapter that was merged into a model.
#define MERGED_ADAPTER_KEY "convert.adapter"

// Fills a zeroed model. Reads headers and small files only. If the config or the tensors do not fit
// the model's family, the error lists every misfit.
bool convert_model(struct context *context, struct folder *folder,
                   const struct convert_options *options, struct model *model);
