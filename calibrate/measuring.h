// What quick and full calibration both do around their passes.
#pragma once

#include "core/stream/stages.h"
#include "quantize/calibration.h"

struct graph;
struct sample;
struct statistics;

// Why the model cannot be run on its own, or NULL.
const char *reason_not_to_run(const struct model *model);

// `*fingerprint` covers the model, the tokens and the revision.
bool describe_model(struct context *context, const struct model *model, const struct sample *sample,
                    uint32_t revision, struct graph *graph, uint64_t *fingerprint);

// If the context's error is the model's fault, turns it into an obstacle and succeeds.
bool take_as_obstacle(struct context *context, const char **obstacle);

// What an output's keys say of its calibration.
struct provenance {
    const char *depth;
    uint32_t revision;
    int64_t tokens;
    const char *text;
};

// Fills `keys`, which must last as long as the statistics.
void statistics_record(struct arena *arena, struct statistics *statistics, struct metadata *keys,
                       struct provenance provenance);

// Runs a stream that has stages and writes nothing. Working files go beside `path`.
bool stream_to_measure(struct context *context, struct stream stream, const char *path,
                       bool can_resume);

// The keys in which an importance file says what it was measured on.
bool importance_keys(struct context *context, const struct model *model,
                     const struct statistics *statistics, const struct graph *graph,
                     struct metadata *keys);

// Writes an importance file, as llama-imatrix does.
bool importance_save(struct context *context, const struct model *model,
                     const struct statistics *statistics, const struct graph *graph,
                     struct device *device, const char *path);
