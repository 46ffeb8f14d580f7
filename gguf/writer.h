// Writes any number of laid-out outputs in one pass over their model. All of the files appear
// under their final names, complete and synced, or none does; an interrupted run is resumed.
#pragma once

#include "gguf/output.h"

// What writing the outputs asks of a device.
struct workload outputs_workload(const struct output *outputs, size_t count, int threads);

// Refuses, before it writes, an output that is one of the model's sources or that does not fit on
// its disk. NaN, infinity, wild weights and values too large for their type are errors that name
// the tensor.
bool gguf_write(struct context *context, const struct model *model, struct output *outputs,
                size_t output_count, const struct write_options *options);

// Writes the source's rows to one output, even if an earlier run has. `blocks` has them in the
// planned type; if it is NULL, they are encoded here. Safe on many threads.
bool row_writer_put(struct row_writer *writer, size_t output, struct worker *worker,
                    const struct chunk *chunk, const void *blocks);

// Whether an earlier run has written the tensor to every output.
bool row_writer_has(const struct row_writer *writer, const struct tensor *tensor);
