// What training leaves in a checkpoint that a release would not have.
#pragma once

#include "convert/containers/tensor_set.h"
#include "core/support/json.h"

// Takes the trainers' wrappers off the tensors' names, and leaves out value heads. Fails on tensors
// that a sharded trainer saved without gathering them.
bool leftovers_remove(struct context *context, struct tensor_set *set);

// Of two tied matrices, safetensors keeps whichever name sorts first. If that was the head, it is
// given the name `embedding`.
bool leftovers_restore_embedding(struct context *context, const char *embedding,
                                 struct tensor_set *set);

// The config with the model's own class in `architectures`, or with none if it names only a
// wrapper. The config itself if there is nothing to change.
const cJSON *config_without_wrapper(struct arena *arena, const cJSON *config);

// A copy of the config, or of a section of it, with another vocab_size.
const cJSON *config_with_vocabulary(struct arena *arena, const cJSON *config, int64_t size);
