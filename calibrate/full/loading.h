// Brings the weights from the stream, one stage for each site: the site's own, and whatever small
// ones the graph uses on the way to it.
#pragma once

#include "calibrate/full/pass.h"
#include "calibrate/layers/arrivals.h"

// The pass is set up. Fills in what the stages observe, and when. There is one stage more than
// there are sites.
struct arrivals *loading_plan(const struct full_pass *pass, struct stages *stages);
