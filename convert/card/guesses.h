// What names and sizes suggest where a card is silent, in the shape of --metadata's JSON.
#pragma once

#include "core/support/json.h"
#include "core/tensors/model.h"

int64_t count_weights(const struct model *model);

// An object of general.* keys. `origin` is the config's _name_or_path, or NULL.
const cJSON *guess_model(struct arena *arena, const struct model *model, const char *origin,
                         const char *folder_name);

// The parts of a base model or a data set, from its "org/name", its path or its URL.
const cJSON *guess_source(struct arena *arena, const char *source, int64_t weights);
