// What quick and full calibration have in common: one interface for the drivers in run/, and the
// steps that both take around their passes.
#pragma once

#include "core/stream/stages.h"
#include "gguf/writer.h"
#include "quantize/calibration.h"
#include "quantize/importance_file.h"

struct graph;
struct sample;
struct statistics;

// One stream of a model that is calibrated.
struct calibration_run {
    struct output *outputs; // laid out; there may be none
    size_t output_count;
    const char *path; // working files go beside it, and a rerun resumes from them
    const char *device_name;
    struct device *device;
    int threads;
    enum effort effort;
    uint64_t memory; // for full calibration; 0 for the usual amount
};

// A model that is ready to be calibrated in one stream, from `quick_open` or `full_open`. It is the
// first member of their own state.
struct calibration {
    const struct model *model;
    const struct graph *graph;
    const struct statistics *statistics;
    double feedback_products; // as in struct workload, for one output

    // Has `writing`, for the run's outputs, calibrate them. Progress goes to `meter`.
    bool (*attach)(struct context *context, struct calibration *calibration,
                   const struct calibration_run *run, struct meter meter,
                   struct write_options *writing);
    // A stream that only measures.
    bool (*measure)(struct context *context, struct calibration *calibration,
                    const struct calibration_run *run);
};

// Of a file that `calibrate` writes.
struct calibration_counts {
    uint64_t bytes;
    int64_t tokens;
    int64_t inputs;  // matrices that share their inputs count as one; each expert counts
    int64_t factors; // those of them for which feedback pays
};

// Its values are zeros until the stream has measured them.
const struct importance_file *calibration_importance(const struct calibration *calibration);

// After the stream: writes an importance file, as llama-imatrix does.
bool importance_save(struct context *context, const struct calibration *calibration,
                     struct device *device, const char *path);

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
