// Predicts the KL divergence that each type would cause in one tensor, all others being exact.
//
// The model is run with that tensor quantized to one type, the probe. Divergence grows as the
// squared error in the tensor's output does, so a sample of rows gives the other types.
#pragma once

#include "calibrate/calibrate.h"
#include "calibrate/inputs.h"

struct prober;

// `unused` are tokens that the Hessians have not seen, at least `probe_tokens` of them.
struct prober *prober_start(struct context *context, const struct calibration_request *request,
                            const struct inputs *inputs, struct runtime *runtime,
                            struct tokens unused);

bool can_probe(const struct runtime *runtime, const struct tensor *tensor);

// Fills a cost for each type id, as quantize/calibration.h says.
bool probe_tensor(struct context *context, struct prober *prober, const struct tensor *tensor,
                  float costs[TYPE_ID_END]);
