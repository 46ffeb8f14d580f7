// Where one output's rows go: its partial files, its journal, and what an earlier run finished.
#pragma once

#include "gguf/journal.h"
#include "gguf/output.h"
#include "gguf/partial.h"

// One tensor's place in an output.
struct target {
    const struct planned_tensor *planned; // NULL if the output leaves the tensor out
    struct destination *destination;
    struct partial_file *file;
    size_t index; // in the plan
    uint64_t offset;
    uint8_t *finished_rows; // a bit for each, or NULL if none is finished
};

struct destination {
    struct output *output;
    struct partial_file *files; // one for each of the layout's
    struct journal journal;
    struct target *targets; // by the model's tensors
    uint64_t resumed_bytes; // that an earlier run wrote
};

// Locks the output's files, for which `files` has room, and finds what they already hold.
bool destination_open(struct context *context, const struct model *model,
                      const struct write_options *options, struct destination *destination);

bool target_needs(const struct target *target, int64_t first_row, int64_t rows);

// Writes a chunk's encoded rows, and perhaps records them as finished. Safe on many threads.
bool target_write(const struct target *target, const struct chunk *chunk, const void *data,
                  bool is_finished, struct error *error);

// Writes the headers, which come last so that no tool takes a partial file for a model, and syncs.
bool destination_finish(struct destination *destination, struct error *error);
