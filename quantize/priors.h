// What each type is expected to cost in each tensor, from the model's header alone.
//
// Types must be chosen before the file is laid out, and so before any weight is read. That works
// because models are much alike. To second order, the KL divergence of a quantized model is a sum
// over its tensors, and each term is the tensor's sensitivity times its type's relative squared
// error. The sensitivity goes by the tensor's role and depth, and hardly by its size: attention
// values matter as much in all when there are a quarter as many of them, and a stack of experts
// about as much as the one matrix that it replaces. So a small tensor is cheap to keep precise.
//
// The costs rank choices within one model. They are no prediction of its divergence, which differs
// several times between models that have the same shape.
#pragma once

#include "core/tensors/model.h"

// Fills one for each of the plan's tensors. Those of the matrices in the layers add up to 1.
void prior_sensitivities(struct arena *arena, const struct model *model, const struct plan *plan,
                         double *sensitivities);

// The cost for each unit of sensitivity; 0 for a type that size targets do not choose.
double prior_distortion(const struct type *type);
