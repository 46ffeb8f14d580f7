// The forward pass itself: what happens when a stage begins, and to each chunk that it observes.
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

// The first four members are set. Fills in what the stages observe, and when.
void pass_plan(struct arena *arena, struct pass *pass, struct stages *stages);

bool pass_begin_stage(struct pass *pass, size_t stage, struct error *error);

// Computes a step that is no product with weights.
bool pass_compute(struct pass *pass, const struct step *step, struct error *error);
