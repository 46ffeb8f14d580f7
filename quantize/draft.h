// From a model and the user's options to all of an output but its types. One draft serves every
// recipe of a run.
#pragma once

#include "quantize/importance.h"
#include "quantize/prune.h"
#include "quantize/type_overrides.h"

// Start it zeroed.
struct quantize_request {
    // For a model whose float types are still open: the one that its matrices have unless they are
    // quantized, or the recipe is itself a float type. NULL if each tensor's type stands.
    const struct type *float_type;
    bool allow_requantize;
    bool leave_head;
    bool pure;       // no rules: every matrix takes the recipe's base type
    bool keep_order; // rather than sorting the tensors
    bool is_dry_run; // missing importance is a warning, so that sizes can be compared beforehand
    const struct type *head_type;
    const struct type *embedding_type;
    struct type_overrides type_overrides;
    struct metadata key_overrides;
    struct layer_set pruned_layers;
    struct importance_request importance;
};

struct draft {
    const struct model *model;
    const struct quantize_request *request;
    struct plan plan;                       // with the source's types and without the user's keys
    const struct type_override **overrides; // for each of the plan's tensors, or NULL
    bool uses_importance_file;
};

bool draft_make(struct context *context, const struct model *model,
                const struct quantize_request *request, struct draft *draft);
