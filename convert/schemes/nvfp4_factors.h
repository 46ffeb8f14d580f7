// NVFP4 checkpoints have a factor for each matrix, which GGUF's NVFP4 blocks cannot hold.
#pragma once

#include "core/model.h"

// Moves the factors into NAME.scale tensors, so that the blocks can be repacked with no loss.
// It does so only where llama.cpp applies such tensors.
bool nvfp4_separate_factors(struct context *context, struct model *model);
