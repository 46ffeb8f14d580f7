// NVFP4 checkpoints, and some FP8 ones, have a factor for each matrix, which GGUF's NVFP4 and
// F8_E4M3 cannot hold. llama.cpp multiplies a matrix's output by a NAME.scale tensor, so with the
// factors moved there, the codes are copied with no loss.
//
// A file made here either gives the right answers in b9222 or fails to load there. That build
// loads some scales and then ignores them, so such a file also gets a tensor that it does not know.
#pragma once

#include "core/tensors/model.h"

// Repacks the matrices whose scales llama.cpp applies, and leaves the others to be decoded.
bool tensor_scales_separate(struct context *context, struct model *model);

// Makes Q8_0 the type of each matrix that the checkpoint holds as FP8.
void fp8_tensors_to_q8(struct model *model);
