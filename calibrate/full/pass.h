// What the parts of full calibration have in common: the running models, and the outputs.
#pragma once

#include "calibrate/full/factoring.h"
#include "calibrate/full/sites.h"
#include "calibrate/layers/replica.h"
#include "gguf/writer.h"

// Below this many vectors for each column, a Hessian is mostly chance; below the second, aim is.
#define HESSIAN_VECTORS_PER_COLUMN 0.125
#define AIM_VECTORS_PER_COLUMN 12.0

struct full_output {
    const struct model *model;
    size_t number;                         // among the writer's
    const struct planned_tensor **planned; // by the model's tensors; NULL for one that it lacks
    struct replica *replica;               // the model as it is quantized so far; or NULL
    int32_t *levels;                       // of shrinkage (search.h), by the sites' roles
};

struct full_pass {
    const struct model *model;
    struct graph graph;
    struct sites sites;
    struct arena *arena;
    const struct listener *listener;

    struct engine *engine;
    struct algebra *algebra;
    struct worker *workers; // for each thread
    enum effort effort;
    bool has_feedback;
    struct row_writer *writer;
    struct record *record; // in place of the writer; or NULL

    struct replica *source;
    struct full_output *outputs;
    size_t output_count;
    struct store *weights; // of the current site's products, as the source has them

    struct meter meter;
    uint64_t done_values; // in the weights of the sites that are finished
    uint64_t all_values;
};

// Calls `task` for each index below `count`, on all threads, until one fails.
bool pass_in_parallel(struct full_pass *pass, int64_t count,
                      bool (*task)(const void *user, struct worker *worker, int64_t index),
                      const void *user, struct error *error);

size_t pass_replica_count(const struct full_pass *pass); // beside the source
void pass_close_weights(struct full_pass *pass);

// Whether the chunk's vectors are kept out of the sums, to judge on.
bool pass_holds_back(const struct full_pass *pass, int64_t chunk);
int64_t pass_held_chunks(const struct full_pass *pass);

// Whether the pass encodes the tensor itself, rather than leaving it to the writer.
bool pass_encodes(const struct full_output *output, const struct tensor *weight);

// What is measured at a site, for an output that has a replica or for those that have none.
struct moments_shape pass_moments_shape(const struct full_pass *pass, const struct site *site,
                                        bool has_replica);

// Sets the importance of the site's weights, or of one expert of each. Too few vectors are made up
// from `prior`, which may be NULL. Fails if the activations are not finite.
bool pass_set_importance(const struct site *site, const struct moments *moments, int64_t expert,
                         const float *prior, struct error *error);

// Shows that the site has seen this many chunks, and is that far done. Fails once asked to stop.
bool pass_show_progress(const struct full_pass *pass, const struct site *site, int64_t chunks,
                        double fraction, struct error *error);

// Measures, encodes and writes a site whose weights are loaded.
bool pass_do_matrices(struct full_pass *pass, const struct site *site, struct error *error);
bool pass_do_experts(struct full_pass *pass, const struct site *site, struct error *error);
