// What `convert` and `quantize` share: from an open model to finished files and their report.
#pragma once

#include "cli/program.h"
#include "core/model.h"

// The flags as given. Start it zeroed.
struct produce_options {
    // Filled by `recipe_option_table`.
    bool allow_requantize;
    bool leave_output_tensor;
    bool pure;
    const char *imatrix;
    struct string_list include_weights;
    struct string_list exclude_weights;
    const char *output_tensor_type;
    const char *token_embedding_type;
    struct string_list tensor_types;
    struct string_list tensor_type_files;
    struct string_list prune_layers;
    struct string_list override_kv;
    const char *effort;
    bool no_feedback;
    uint64_t target_size;
    double target_bpw;
    const char *save_tensor_types;

    // Filled by `output_option_table`.
    bool keep_split;
    const char *split_max_size;
    const char *split_max_tensors;
    int64_t split_count;
    const char *part;
    bool no_tensor_first_split;
    bool big_endian;
    bool validate;
    bool dry_run;

    // Set by `convert`: the type "auto" exists, and quantized weights may take another type.
    bool is_conversion;
};

// Two option groups, which both fill a `struct produce_options`.
extern const struct option recipe_option_table[];
extern const struct option output_option_table[];

// Lists the types, as a command's `print_more_help`.
void produce_print_types(void);

static inline bool has_size_target(const struct produce_options *options) {
    return options->target_size > 0 || options->target_bpw > 0;
}

struct production;

// Checks the flags and `types`, a list with commas ("auto" beside a size target), and reads the
// files that the flags name. It needs no model, so a slip is reported before a source is opened.
struct production *produce_prepare(struct program *program, const struct produce_options *options,
                                   const char *types);

// Writes one output for each type, in one pass over the model, and prints the report; or only the
// report, for --dry-run. In `output_name`, {ftype} and {outtype} stand for the type in lower case,
// and {FTYPE} and {OUTTYPE} for it in upper case. "auto" is named for the type that it comes to.
bool produce(struct program *program, const struct production *production,
             const struct model *model, const char *output_name);
