// What a source predicts on a text, and how far another model's predictions lie from that.
//
// As in llama-perplexity, the first half of each chunk is context alone. The predictions made in
// the second half are scored, but for the last, whose next token is unknown.
#pragma once

#include "calibrate/layers/forward.h"

struct token_score {
    float divergence; // KL, from the source, in nats
    float loss;       // -log of the probability given to the token that came next
    float source_loss;
    bool agrees; // on the likeliest token
};

struct predictions;

// Keeps 2 bytes for each scored position and token of the vocabulary, in a nameless file at
// `path_prefix`.
struct predictions *predictions_open(struct context *context, struct chunks chunks,
                                     int64_t vocabulary, const char *path_prefix, int threads);

// Of scored positions, in all chunks.
int64_t predictions_count(const struct predictions *predictions);

// These take the source's logits, and later any number of other models', which fill a score for
// each position. Logits that are not finite, or of another vocabulary, are FAULT_INPUT.
struct logits_sink predictions_recorder(struct predictions *predictions);
struct logits_sink predictions_scorer(struct predictions *predictions, struct token_score *scores);
