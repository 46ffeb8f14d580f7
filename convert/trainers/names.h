// One tensor goes by many names, since each trainer and each model class wraps the model in
// modules of its own.
#pragma once

#include "core/support/arena.h"

#define HEAD_NAME "lm_head.weight"

// The name as transformers would save it: without the wrappers of PEFT, TRL, FSDP, Lightning and
// torch.compile. The name itself if it has none.
const char *name_unwrapped(struct arena *arena, const char *name);

// What is left of such a name whichever class loaded the model: the bare model, the one with a
// head, or the one with a tower too.
const char *name_plain(struct arena *arena, const char *name);

// Whether it is the matrix of token embeddings.
bool name_is_embedding(const char *name);
// Whether it has a row for each token: the embedding, the head, or the head's bias.
bool name_has_token_rows(const char *name);
// Whether it belongs to the critic of reinforcement learning, which generation does not use.
bool name_is_value_head(const char *name);
