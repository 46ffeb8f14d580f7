// Quick calibration: the model runs on a few tokens while it streams, and each matrix is encoded
// with the importance that this measures.
//
// A matrix's importance depends only on its input, which is known before the matrix is read. So if
// matrices flow in the order in which the model uses them, one pass can both run and quantize the
// model. A few tokens are enough, since importance mostly finds a model's fixed outlier channels.
//
// llama.cpp describes the computation (runtime/graph.h), schedule.h cuts it into stages, and pass.h
// carries them out. Every sum has a fixed order, so the result is the same on every processor and
// for any number of threads.
#pragma once

#include "calibrate/text/documents.h"
#include "core/stream/stages.h"
#include "quantize/calibration.h"
#include "quantize/importance_file.h"

#define QUICK_TOKENS 64
#define LEAST_QUICK_TOKENS 32
#define MOST_QUICK_TOKENS 1024

struct quick;

// Reads no weights. If the model cannot be run, this still succeeds: `*quick` is then NULL, and
// `*obstacle` says why.
bool quick_open(struct context *context, const struct model *model,
                const struct calibration_text *options, struct quick **quick,
                const char **obstacle);

// Its values are zeros until their stages begin.
const struct importance_file *quick_importance(const struct quick *quick);

// For one stream of the model. It resumes from, and saves to, a file beside `output_path`.
const struct stages *quick_stages(struct context *context, struct quick *quick,
                                  const struct device *device, const char *output_path);

// A stream that only measures.
bool quick_measure(struct context *context, struct quick *quick, struct device *device, int threads,
                   const char *output_path);

// After the stream: writes an importance file, as llama-imatrix does.
bool quick_save(struct context *context, const struct quick *quick, struct device *device,
                const char *path);
