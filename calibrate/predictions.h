// What one model predicts on a text, and how far another's predictions lie from that.
#pragma once

#include "calibrate/runtime/runtime.h"
#include "calibrate/sample_text.h"

// The text is cut into chunks of the runtime's size. In each, the predictions made at
// `first_scored` and later are compared, but for the last, whose answer is unknown.
struct passage {
    struct tokens tokens; // whole chunks
    int64_t chunk_tokens;
    int64_t first_scored;
    uint64_t chunk_work; // for the meter
};

struct token_score {
    float divergence; // KL, from the reference, in nats
    float surprise;   // -log of the probability given to the token that came
    float reference_surprise;
    bool agrees; // on the likeliest token
};

struct reference;

// Keeps 2 bytes for each scored token and word of the vocabulary, in a nameless file under $TMPDIR.
struct reference *reference_record(struct context *context, struct runtime *runtime,
                                   struct passage passage, struct meter meter);

int64_t reference_token_count(const struct reference *reference);

// Fills a score for each of those tokens. Logits that are not finite, or of another vocabulary, are
// FAULT_INPUT.
bool reference_compare(struct reference *reference, struct runtime *runtime, struct meter meter,
                       struct token_score *scores, struct error *error);
