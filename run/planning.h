// From a run's settings to each output's plan and layout, checked before any weight is read.
#pragma once

#include "run/calibration.h"

// `outputs` has room for one for each of the settings' recipes. `pattern` is their name (names.h).
bool plan_outputs(struct context *context, struct drafts *drafts, const char *pattern,
                  struct output *outputs);
