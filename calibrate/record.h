// Writes a calibration file (quantize/calibration.h), or its importance alone, piece by piece.
#pragma once

#include "calibrate/inputs.h"
#include "gguf/layout.h"
#include "gguf/partial.h"

struct record {
    struct partial_file *file; // open
    bool is_plain;             // importance alone
    const char *dataset;
    int64_t chunk_count;
    int64_t chunk_tokens;
    const bool *has_costs; // by the model's tensors

    struct plan plan;
    struct map index;
    struct layout layout;
};

// Once the first pass has told which matrices get a factor: lays the file out, claims its space,
// and writes the importance.
bool record_begin(struct context *context, struct record *record, const struct inputs *inputs);

// Writes a factor whose `order` is set, and sets its `offset`.
bool record_factor(struct context *context, const struct record *record, struct input *input,
                   int64_t matrix, const uint16_t *shares);

bool record_costs(struct context *context, const struct record *record, const struct tensor *tensor,
                  const float costs[TYPE_ID_END]);

// Writes the header, and syncs.
bool record_finish(const struct record *record, struct error *error);
