// Quick calibration: the model runs on a few tokens while it streams, and each matrix is encoded
// with the importance that this measures.
//
// A matrix's importance depends only on its input, which is known before the matrix is read. So if
// matrices flow in the order in which the model uses them, one pass can both run and quantize the
// model. A few tokens are enough, since importance mostly finds a model's fixed outlier channels.
//
// llama.cpp describes the computation (runtime/graph.h), schedule.h cuts it into stages, and
// stages.h carries them out. Every sum has a fixed order, so the result is the same on every
// processor and for any number of threads.
#pragma once

#include "calibrate/measuring.h"
#include "calibrate/text/documents.h"

#define LEAST_QUICK_TOKENS 32
#define MOST_QUICK_TOKENS 1024

// Reads no weights. If the model cannot be run, this still succeeds: `*calibration` is then NULL,
// and `*obstacle` says why.
bool quick_open(struct context *context, const struct model *model,
                const struct calibration_text *options, struct calibration **calibration,
                const char **obstacle);
