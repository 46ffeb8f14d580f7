// The source that `validate` compares files with. What a file should hold depends on how it was
// made: a checkpoint gives both a language model and a projector. So each file is given a model of
// its own kind, and files of one kind get the same one, which is then read once for all of them.
#pragma once

#include "convert/convert.h"
#include "run/validation_options.h"

struct validation_source {
    const char *name;
    const struct model *gguf;  // or any model that the caller has open; NULL for a checkpoint
    struct folder *checkpoint; // otherwise
    struct folder *lora;       // merged into the checkpoint, or NULL
    struct folder *tokenizer;  // in place of the checkpoint's, or NULL
    struct source_variant *variants;
    size_t variant_count;
};

// Opens `options->against`, or takes `options->source`. Reads no weights.
bool validation_source_open(struct context *context, const struct validation_options *options,
                            struct validation_source *source);

// What `file` should hold; for NULL, the plain language model. NULL on failure.
const struct model *validation_source_for(struct context *context, struct validation_source *source,
                                          const struct model *file);
