// The checks. Each adds its findings to a report whose `model` is set.
#pragma once

#include "core/stream/stream.h"
#include "validate/report.h"

// What the reader lets pass in the files themselves.
void check_structure(struct report *report);

// These read no tensor data, and look at no tensor's pieces.
void check_model(struct context *context, struct report *report);
void check_tokenizer(struct report *report);
// Forks, to ask llama.cpp. Returns false only if it could not be asked.
bool check_template_syntax(struct context *context, struct report *report);

// Compares keys, and tensors' names and shapes. A checkpoint is given as Ingot would convert it,
// and other converters may fairly choose otherwise in small things.
void check_source(struct report *report, const struct model *source, bool is_checkpoint);

struct error_limits {
    double ratio;      // to the type's typical error; 0 for the default
    double absolute;   // a cap for every type; 0 for none
    bool has_feedback; // the file says that it was rounded with error feedback
};

struct numbers_options {
    const struct model *source; // or NULL
    struct error_limits limits;
    double fraction;             // of each tensor's rows to read, above 0 and up to 1
    const struct stages *stages; // optional: they observe the source as it is read
    struct device *device;
    int threads;
    void (*progress)(void *progress_user, uint64_t done, uint64_t total);
    void *progress_user;
};

// Reads the source once for all the files. Returns false only if the data could not be read.
bool check_numbers(struct context *context, struct report *const *reports, size_t count,
                   const struct numbers_options *options);

// The largest difference_ratio_above_floor for a whole tensor, and for a few rows of it.
double tensor_error_limit(const struct type *type, struct error_limits limits);
double stretch_error_limit(const struct type *type, struct error_limits limits);

// Whether the file is a model that llama.cpp runs on text, and not a projector, adapter or the
// like.
bool is_text_model(const struct model *model);

// Integers and F64 are compared byte for byte, and so only with their own type.
static inline bool types_are_comparable(const struct type *a, const struct type *b) {
    return a == b || (a->kind != KIND_OPAQUE && b->kind != KIND_OPAQUE);
}
