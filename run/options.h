// What a user asks of a run, as it was typed. The programs and the library fill it through the same
// tables, so a flag that is added here reaches both.
#pragma once

#include "run/conversion_options.h"

// Start it zeroed.
struct run_options {
    const char *source;
    bool is_conversion; // the source is a checkpoint, rather than a GGUF file
    // One type or several, with commas. "auto" is for a checkpoint, or alone means none beside size
    // targets.
    const char *types;
    // {ftype} and {outtype} stand for the type in lower case, {FTYPE} and {OUTTYPE} in upper case.
    // NULL, or for a conversion a folder, asks for the default name.
    const char *output;
    bool output_is_positional; // a word among others, which a shell's * may have supplied
    const char *device;
    int threads;

    struct conversion_options conversion;

    // Filled by `recipe_option_table`.
    bool allow_requantize;
    bool leave_output_tensor;
    bool pure;
    const char *calibrate;
    const char *calibration_text;
    int64_t calibration_tokens;
    uint64_t memory;
    const char *save_imatrix;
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
    const char *target_sizes; // one or several, with commas; so are the next two
    const char *target_bpws;
    const char *fits;
    int64_t fit_tokens;
    const char *max_buffer_size; // ignored
    const char *save_tensor_types;

    // Filled by `output_option_table`.
    bool keep_split;
    const char *split_max_size;
    const char *split_max_tensors;
    int64_t split_count;
    const char *part;
    bool no_tensor_first_split;
    bool no_projector;
    bool big_endian;
    bool validate;
    struct string_list ignored;
    const char *ollama;
    bool dry_run;
};

extern const struct option recipe_option_table[];
extern const struct option output_option_table[];

static inline bool has_size_target(const struct run_options *options) {
    return options->target_sizes != NULL || options->target_bpws != NULL || options->fits != NULL;
}
