// Which of a run's outputs are calibrated in the stream, and the drafts that their plans start
// from.
#pragma once

#include "run/settings.h"

// Start it with its first two members.
struct drafts {
    const struct settings *settings;
    const struct model *model;       // with every input of the run among its sources
    struct calibration *calibration; // NULL unless something is calibrated

    bool has_tried;
    struct draft *trial;
    struct draft *plain;
    struct draft *calibrated;
};

// The draft for one of the recipes. By default an output is calibrated if it encodes any tensor in
// under 8 bits. If the model cannot be run, a notice says so.
const struct draft *draft_for(struct context *context, struct drafts *drafts,
                              const struct recipe *recipe);
