// A PEFT adapter as a GGUF adapter, which llama.cpp applies at run time.
#pragma once

#include "convert/convert.h"

// Whether the folder holds an adapter and no whole model.
bool adapter_is_in(const struct folder *folder);

// Fills a zeroed model. Of the base it reads the config and the weights' headers, so that each pair
// is checked against its matrix, and is arranged as the base's family arranges that.
bool adapter_convert(struct context *context, struct folder *adapter, struct folder *base,
                     const struct convert_options *options, struct model *model);
