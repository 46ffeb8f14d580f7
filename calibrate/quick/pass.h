// What the parts of quick calibration have in common: the model, part of the way through its
// tokens.
#pragma once

#include "calibrate/quick/statistics.h"
#include "core/stream/stages.h"

struct subject;

struct pass {
    const struct model *model;
    struct graph graph;
    struct schedule schedule;
    struct statistics statistics;
    const struct device *device;

    struct subject *subjects;  // by the steps, then by the loads
    struct arena *stage_arena; // lives until the next stage begins
    struct scratch work;
    atomic_bool has_failed; // through the model's fault
};

// Computes a step that is no product with weights.
bool pass_compute(struct pass *pass, const struct step *step, struct error *error);
