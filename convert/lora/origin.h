// Which model an adapter says that it was trained on.
#pragma once

#include "core/sources/bytes.h"
#include "core/support/json.h"

struct adapter_origin {
    const char *name;     // a path or a Hub repo; NULL if the adapter names none
    const char *revision; // or NULL
};

bool adapter_origin_read(struct context *context, struct folder *adapter,
                         struct adapter_origin *origin);

// Tells the user if that is not `base`, or may not be. Shapes cannot tell a model from its
// fine-tunes. `config` is the base's.
bool adapter_origin_compare(struct context *context, struct folder *adapter, struct folder *base,
                            const cJSON *config);
