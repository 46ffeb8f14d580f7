// The model that an adapter is being merged into.
//
// PEFT names modules as transformers loaded them, which is not always as the checkpoint does, so
// tensors are also found by their plain names. A head that is tied to the embedding is a tensor of
// its own while the adapter is applied, and is tied again at the end if the two are still equal.
#pragma once

#include "convert/containers/tensor_set.h"
#include "convert/lora/settings.h"

#define MERGE_ADVICE "merge it with: convert BASE --lora ADAPTER, or convert ADAPTER --merge"
#define WRONG_BASE "; is it the adapter's base?"

struct merge {
    struct context *context;
    enum lora_use use;
    const cJSON *config; // the base's, or NULL
    struct lora_settings settings;
    struct tensor_set adapter; // what has not been used yet
    struct tensor_set *base;
    struct map plain_names; // to slots of `base`
    struct map claims;
    // The base's names for these; NULL if it has none.
    const char *embedding;
    const char *head;
    bool is_tied;
    bool has_added_head;
    struct regrouping *regrouping; // see experts.c
};

// Call it once the fields up to `base` are set, and `base_finish` last.
bool base_prepare(struct merge *merge);
bool base_finish(struct merge *merge);

// The base's tensor as it now is, by the adapter's name for it; NULL if there is none.
const struct stored *base_find(const struct merge *merge, const char *name);
// The same, but absence is an error.
const struct stored *base_require(const struct merge *merge, const char *name);

// Puts `changed` in place of the tensor of that name, or adds it.
bool base_replace(struct merge *merge, const struct stored *changed);

// Fails if that `change` has been made to the tensor already, under another of its names.
bool base_claim(struct merge *merge, const struct stored *stored, const char *change);

// For one of two tied tensors, the other; otherwise NULL.
const struct stored *base_twin(const struct merge *merge, const struct stored *stored);
