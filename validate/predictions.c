// A prediction is kept as each logit's gap below the largest, in steps of 1 / 2048 nat, down to 32
// nats. Both sides are rounded alike and normalised afterwards, so equal models differ by exactly
// nothing, and the rounding adds about 2e-8 otherwise.
#include "validate/predictions.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/support/numbers.h"

#define STEPS_PER_NAT 2048.0F
#define WIDEST_GAP UINT16_MAX

// Of the prediction at one position.
struct summary {
    double log_total; // of exp(-gap) over the vocabulary; NaN if the logits are not finite
    float loss;
    int32_t likeliest;
};

struct predictions {
    struct chunks chunks;
    int64_t vocabulary;
    int64_t scored; // positions in each chunk
    int threads;
    const char *path;
    FILE *file;                // the source's gaps: [chunks][scored][vocabulary]
    float *odds;               // exp(-gap), by gap
    struct summary *summaries; // the source's: [chunks][scored]

    // Of the chunk in hand.
    uint16_t *source_gaps;
    uint16_t *gaps;
    struct summary *own_summaries;
    struct token_score *scores; // of the model in hand: [chunks][scored]
};

static struct summary summarise(const struct predictions *predictions, const float *logits,
                                int32_t next_token, uint16_t *gaps) {
    int32_t likeliest = 0;
    for (int32_t token = 1; token < predictions->vocabulary; token++) {
        likeliest = logits[token] > logits[likeliest] ? token : likeliest;
    }
    double total = 0;
    bool is_finite = true;
    for (int64_t token = 0; token < predictions->vocabulary; token++) {
        float gap = (logits[likeliest] - logits[token]) * STEPS_PER_NAT + 0.5F;
        is_finite &= gap >= 0;
        gaps[token] = gap >= 0 && gap < WIDEST_GAP ? (uint16_t)gap : WIDEST_GAP;
        total += predictions->odds[gaps[token]];
    }
    double log_total = is_finite ? log(total) : NAN;
    return (struct summary){log_total, (float)log_total + logits[likeliest] - logits[next_token],
                            likeliest};
}

static bool summarise_chunk(const struct predictions *predictions, const struct logits *logits,
                            struct summary *summaries, uint16_t *gaps, struct error *error) {
    int64_t vocabulary = predictions->vocabulary;
    if (logits->vocabulary != vocabulary || logits->positions <= predictions->scored) {
        return fail(error, FAULT_INPUT, "it does not predict each of %" PRId64 " tokens",
                    vocabulary);
    }
    struct chunks chunks = predictions->chunks;
    const int32_t *next_tokens =
        chunks.tokens + (logits->chunk + 1) * chunks.chunk_tokens - predictions->scored;
    const float *rows = logits->values + (logits->positions - 1 - predictions->scored) * vocabulary;
    bool is_finite = true;
#pragma omp parallel for reduction(&& : is_finite) num_threads(predictions->threads)
    for (int64_t index = 0; index < predictions->scored; index++) {
        summaries[index] = summarise(predictions, rows + index * vocabulary, next_tokens[index],
                                     gaps + index * vocabulary);
        is_finite = is_finite && isfinite(summaries[index].log_total);
    }
    return is_finite || fail(error, FAULT_INPUT, "it predicts NaN or infinity");
}

static bool fail_file(const struct predictions *predictions, struct error *error) {
    uint64_t size = predictions_count(predictions) * predictions->vocabulary * sizeof(uint16_t);
    error_set_errno(error, "%s: cannot keep %s of predictions there", predictions->path,
                    size_text(size).text);
    error_append(error, "; set TMPDIR to another folder, or use fewer --kld-chunks");
    error->fault = FAULT_SYSTEM;
    return false;
}

static bool record(void *user, const struct logits *logits, struct error *error) {
    const struct predictions *predictions = user;
    size_t count = predictions->scored * predictions->vocabulary;
    if (!summarise_chunk(predictions, logits,
                         predictions->summaries + logits->chunk * predictions->scored,
                         predictions->source_gaps, error)) {
        return false;
    }
    return (fwrite(predictions->source_gaps, sizeof(uint16_t), count, predictions->file) == count &&
            fflush(predictions->file) == 0) ||
           fail_file(predictions, error);
}

static struct token_score score_position(const struct predictions *predictions, int64_t chunk,
                                         int64_t index) {
    const struct summary *source = &predictions->summaries[chunk * predictions->scored + index];
    const struct summary *own = &predictions->own_summaries[index];
    const uint16_t *source_gaps = predictions->source_gaps + index * predictions->vocabulary;
    const uint16_t *gaps = predictions->gaps + index * predictions->vocabulary;
    double sum = 0;
    for (int64_t token = 0; token < predictions->vocabulary; token++) {
        sum += (double)predictions->odds[source_gaps[token]] * (gaps[token] - source_gaps[token]);
    }
    double divergence =
        sum / STEPS_PER_NAT / exp(source->log_total) + (own->log_total - source->log_total);
    return (struct token_score){(float)fmax(divergence, 0), own->loss, source->loss,
                                source->likeliest == own->likeliest};
}

static bool score(void *user, const struct logits *logits, struct error *error) {
    const struct predictions *predictions = user;
    size_t count = predictions->scored * predictions->vocabulary;
    if (logits->chunk == 0) {
        rewind(predictions->file);
    }
    if (fread(predictions->source_gaps, sizeof(uint16_t), count, predictions->file) != count) {
        return fail_file(predictions, error);
    }
    if (!summarise_chunk(predictions, logits, predictions->own_summaries, predictions->gaps,
                         error)) {
        return false;
    }
#pragma omp parallel for num_threads(predictions->threads)
    for (int64_t index = 0; index < predictions->scored; index++) {
        predictions->scores[logits->chunk * predictions->scored + index] =
            score_position(predictions, logits->chunk, index);
    }
    return true;
}

static void close_file(void *file) {
    fclose(file);
}

struct predictions *predictions_open(struct context *context, struct chunks chunks,
                                     int64_t vocabulary, const char *path_prefix, int threads) {
    struct arena *arena = context->arena;
    struct predictions *predictions = arena_new(arena, struct predictions, 1);
    int64_t scored = chunks.chunk_tokens - 1 - chunks.chunk_tokens / 2;
    char *path = arena_format(arena, "%s.XXXXXX", path_prefix);
    *predictions = (struct predictions){
        .chunks = chunks,
        .vocabulary = vocabulary,
        .scored = scored,
        .threads = threads,
        .path = path,
        .odds = arena_new(arena, float, WIDEST_GAP + 1),
        .summaries = arena_new(arena, struct summary, chunks.count * scored),
        .source_gaps = arena_new(arena, uint16_t, scored * vocabulary),
        .gaps = arena_new(arena, uint16_t, scored * vocabulary),
        .own_summaries = arena_new(arena, struct summary, scored),
    };
    for (int gap = 0; gap <= WIDEST_GAP; gap++) {
        predictions->odds[gap] = (float)exp(-gap / (double)STEPS_PER_NAT);
    }
    int descriptor = mkstemp(path);
    if (descriptor < 0 || unlink(path) != 0 ||
        (predictions->file = fdopen(descriptor, "w+")) == NULL) {
        fail_file(predictions, context->error);
        return NULL;
    }
    arena_defer(arena, close_file, predictions->file);
    return predictions;
}

int64_t predictions_count(const struct predictions *predictions) {
    return predictions->chunks.count * predictions->scored;
}

struct logits_sink predictions_recorder(struct predictions *predictions) {
    return (struct logits_sink){record, predictions};
}

struct logits_sink predictions_scorer(struct predictions *predictions, struct token_score *scores) {
    predictions->scores = scores;
    return (struct logits_sink){score, predictions};
}
