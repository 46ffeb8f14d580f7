// The forward pass itself: what happens when a stage begins, and to each chunk that it observes.
#pragma once

#include "calibrate/quick/pass.h"

// The pass's first four members are set. Fills in what the stages observe, and when.
void pass_plan(struct arena *arena, struct pass *pass, struct stages *stages);

bool pass_begin_stage(struct pass *pass, size_t stage, struct error *error);
