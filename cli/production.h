// The inside of `produce`, shared by its files alone.
#pragma once

#include "cli/produce.h"
#include "gguf/writer.h"
#include "quantize/allocate.h"
#include "quantize/choose.h"

// The flags, checked and in the library's terms.
struct production {
    const struct recipe **recipes;
    size_t recipe_count;
    const struct size_target *target; // in place of the one recipe; or NULL
    const char *types_path;           // for --save-tensor-types; or NULL
    struct quantize_request request;
    struct layout_options layout;
    enum effort effort;
    bool validates;
    struct bytes **inputs; // the files that flags name; like the model's, never overwritten
    size_t input_count;
};

struct outcome {
    const struct model *model;
    const struct output *outputs; // without `errors` in a dry run
    size_t output_count;
    bool is_dry_run;
    const char *device; // NULL in a dry run
    double seconds;
};

// Prints tables, or JSON.
void produce_report(struct program *program, const struct outcome *outcome);
