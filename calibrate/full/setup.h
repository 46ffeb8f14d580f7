// Readies a pass to run: its engine, its threads, its outputs and the division of its memory.
#pragma once

#include "calibrate/full/pass.h"
#include "calibrate/measuring.h"

// The pass has its model, graph and sites. All that this opens closes with the context's arena.
bool pass_set_up(struct context *context, struct full_pass *pass,
                 const struct calibration_run *run);
