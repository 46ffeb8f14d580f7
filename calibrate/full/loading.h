// Brings the weights from the stream, one stage for each site: the site's own, and whatever small
// ones the graph uses on the way to it.
#pragma once

#include "calibrate/full/pass.h"
#include "core/stream/stages.h"

struct loading;

// Fills in what the stages observe, and when. There is one stage more than there are sites.
struct loading *loading_plan(struct arena *arena, struct full_pass *pass, struct stages *stages);

// Makes room for what the stage brings.
bool loading_begin(const struct loading *loading, size_t stage, struct error *error);

// Whether a weight was found to be damaged.
bool loading_has_failed(const struct loading *loading);
