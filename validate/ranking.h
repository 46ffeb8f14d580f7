// Quants of one model side by side: in the order of their sizes, with advice on which to take.
#pragma once

#include "validate/report.h"

// One file, or one split set.
struct quant {
    const char *path;  // of its first file
    const char *label; // what tells it from the others, such as "Q4_K_M"; any text
    size_t file_count;
    uint64_t bytes;
    const struct metadata *metadata; // NULL if it is no language model, or could not be opened
    const struct report *report;     // NULL if it has not been checked
    const char *advice;              // a sentence, or ""
};

struct ranking {
    struct quant *quants; // from small to large
    size_t count;
    const struct quant *recommended; // or NULL
};

// Sorts the quants, gives each its advice, and recommends one that has not failed.
void ranking_advise(struct arena *arena, struct ranking *ranking);

// Only files that were compared with one source are known to be of one model, and get advice.
struct ranking ranking_of_reports(const struct report *reports, size_t count);

// A path without its split's number and ".gguf".
const char *quant_stem(struct arena *arena, const char *path);

// NULL if the quant was not run.
const struct behaviour *quant_behaviour(const struct quant *quant);
bool ranking_has_behaviour(const struct ranking *ranking);

// Why the recommended quant was chosen: "the smallest with a KL divergence under 0.05".
const char *ranking_reason(struct arena *arena, const struct ranking *ranking);
