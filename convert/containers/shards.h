// Chooses the files that hold a folder's weights, and reads their headers as one set of tensors.
#pragma once

#include "convert/containers/tensor_set.h"

#define SHARD_LIMIT 4096

enum weights_kind {
    WEIGHTS_MODEL,   // as transformers saves them
    WEIGHTS_MISTRAL, // consolidated*
    WEIGHTS_ADAPTER, // as PEFT saves them
};

bool shards_exist(const struct folder *folder, enum weights_kind kind);

// Fails if there are none, or if a shard or a tensor that the index lists is missing.
bool shards_read(struct context *context, struct folder *folder, enum weights_kind kind,
                 struct tensor_set *set);
