// One run of `publish`: from a model to a folder that is ready for the Hub.
//
// All the types are written in one pass over the source. They are then compared with the source and
// run beside it, and the card is written from what that measured. All of this happens in a staging
// folder, from which staging.h moves the results into place.
#pragma once

#include "core/support/json.h"
#include "run/publish/options.h"
#include "run/publish/publication.h"

bool run_publish(struct context *context, const struct publish_options *options,
                 struct publication *publication);

cJSON *publication_json(struct arena *arena, const struct publication *publication);
