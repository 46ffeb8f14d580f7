// A prediction is kept as each word's depth below the likeliest, in steps of 1 / 2048 nat, down to
// 32 nats. Both sides are rounded alike and normalised afterwards, so equal models differ by
// exactly nothing, and the rounding adds about 2e-8 otherwise.
#include "calibrate/predictions.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/support/numbers.h"

#define STEPS_PER_NAT 2048.0F
#define DEEPEST UINT16_MAX

struct summary {
    double log_total; // of exp(-depth) over all words
    float surprise;
    int32_t likeliest;
};

struct reference {
    struct passage passage;
    int64_t vocabulary;
    int64_t chunk_count;
    int64_t scored; // in each chunk
    const char *folder;
    FILE *store;
    float *odds;               // exp(-depth), by depth
    struct summary *summaries; // [chunks][scored]
    uint16_t *depths;          // [scored][vocabulary], of one chunk
    uint16_t *other_depths;    // the same, of the model that is compared
    struct summary *other_summaries;
};

// The total is NaN if a logit is NaN or the largest is infinite.
static struct summary summarise(const struct reference *reference, const float *logits,
                                int32_t answer, uint16_t *depths) {
    int32_t likeliest = 0;
    for (int32_t word = 1; word < reference->vocabulary; word++) {
        likeliest = logits[word] > logits[likeliest] ? word : likeliest;
    }
    double total = 0;
    bool is_sound = true;
    for (int64_t word = 0; word < reference->vocabulary; word++) {
        float depth = (logits[likeliest] - logits[word]) * STEPS_PER_NAT + 0.5F;
        is_sound &= depth >= 0;
        depths[word] = depth >= 0 && depth < DEEPEST ? (uint16_t)depth : DEEPEST;
        total += reference->odds[depths[word]];
    }
    double log_total = is_sound ? log(total) : NAN;
    return (struct summary){log_total, (float)log_total + logits[likeliest] - logits[answer],
                            likeliest};
}

static bool predict_chunk(const struct reference *reference, struct runtime *runtime, int64_t chunk,
                          struct summary *summaries, uint16_t *depths, struct error *error) {
    const struct passage *passage = &reference->passage;
    struct tokens tokens = {passage->tokens.items + chunk * passage->chunk_tokens,
                            passage->chunk_tokens};
    const float *logits = runtime_run(runtime, tokens, passage->first_scored, error);
    if (logits == NULL) {
        return false;
    }
    int64_t words = reference->vocabulary;
    bool is_sound = true;
#pragma omp parallel for reduction(&& : is_sound)
    for (int64_t index = 0; index < reference->scored; index++) {
        int32_t answer = tokens.items[passage->first_scored + index + 1];
        summaries[index] =
            summarise(reference, logits + index * words, answer, depths + index * words);
        is_sound = is_sound && isfinite(summaries[index].log_total);
    }
    return is_sound || fail(error, FAULT_INPUT, "the model predicts NaN or infinity");
}

static void close_store(void *store) {
    fclose(store);
}

static bool open_store(struct context *context, struct reference *reference) {
    const char *folder = getenv("TMPDIR");
    reference->folder = folder == NULL || *folder == '\0' ? "/tmp" : folder;
    char *path = arena_format(context->arena, "%s/ingot-XXXXXX", reference->folder);
    int descriptor = mkstemp(path);
    if (descriptor < 0 || unlink(path) != 0 ||
        (reference->store = fdopen(descriptor, "w+")) == NULL) {
        return false;
    }
    arena_defer(context->arena, close_store, reference->store);
    return true;
}

static struct reference *fail_store(const struct reference *reference, struct error *error) {
    uint64_t size = reference_token_count(reference) * reference->vocabulary * sizeof(uint16_t);
    error_set_errno(error, "cannot keep %s of predictions in %s", size_text(size).text,
                    reference->folder);
    error_append(error, "; set TMPDIR to another folder, or use fewer tokens");
    error->fault = FAULT_SYSTEM;
    return NULL;
}

static void report_progress(const struct reference *reference, struct meter meter, int64_t chunks) {
    uint64_t work = reference->passage.chunk_work;
    if (meter.update != NULL) {
        meter.update(meter.user, chunks * work, reference->chunk_count * work);
    }
}

static struct reference *reference_for(struct arena *arena, struct passage passage,
                                       int64_t vocabulary) {
    struct reference *reference = arena_new(arena, struct reference, 1);
    int64_t scored = passage.chunk_tokens - 1 - passage.first_scored;
    int64_t chunk_count = passage.tokens.count / passage.chunk_tokens;
    *reference = (struct reference){
        .passage = passage,
        .vocabulary = vocabulary,
        .chunk_count = chunk_count,
        .scored = scored,
        .odds = arena_new(arena, float, DEEPEST + 1),
        .summaries = arena_new(arena, struct summary, chunk_count * scored),
        .depths = arena_new(arena, uint16_t, scored * vocabulary),
        .other_depths = arena_new(arena, uint16_t, scored * vocabulary),
        .other_summaries = arena_new(arena, struct summary, scored),
    };
    for (int depth = 0; depth <= DEEPEST; depth++) {
        reference->odds[depth] = (float)exp(-depth / (double)STEPS_PER_NAT);
    }
    return reference;
}

struct reference *reference_record(struct context *context, struct runtime *runtime,
                                   struct passage passage, struct meter meter) {
    struct reference *reference =
        reference_for(context->arena, passage, runtime_vocabulary(runtime));
    if (!open_store(context, reference)) {
        return fail_store(reference, context->error);
    }
    size_t count = reference->scored * reference->vocabulary;
    for (int64_t chunk = 0; chunk < reference->chunk_count; chunk++) {
        if (!predict_chunk(reference, runtime, chunk,
                           reference->summaries + chunk * reference->scored, reference->depths,
                           context->error)) {
            return NULL;
        }
        if (fwrite(reference->depths, sizeof(uint16_t), count, reference->store) != count ||
            fflush(reference->store) != 0) {
            return fail_store(reference, context->error);
        }
        report_progress(reference, meter, chunk + 1);
    }
    return reference;
}

int64_t reference_token_count(const struct reference *reference) {
    return reference->chunk_count * reference->scored;
}

static struct token_score score_token(const struct reference *reference, int64_t chunk,
                                      int64_t index) {
    const struct summary *own = &reference->summaries[chunk * reference->scored + index];
    const struct summary *other = &reference->other_summaries[index];
    const uint16_t *depths = reference->depths + index * reference->vocabulary;
    const uint16_t *other_depths = reference->other_depths + index * reference->vocabulary;
    double sum = 0;
    for (int64_t word = 0; word < reference->vocabulary; word++) {
        sum += (double)reference->odds[depths[word]] * (other_depths[word] - depths[word]);
    }
    double divergence =
        sum / STEPS_PER_NAT / exp(own->log_total) + (other->log_total - own->log_total);
    return (struct token_score){(float)fmax(divergence, 0), other->surprise, own->surprise,
                                own->likeliest == other->likeliest};
}

bool reference_compare(struct reference *reference, struct runtime *runtime, struct meter meter,
                       struct token_score *scores, struct error *error) {
    if (runtime_vocabulary(runtime) != reference->vocabulary) {
        return fail(error, FAULT_INPUT, "the model has %" PRId64 " tokens, and its source %" PRId64,
                    runtime_vocabulary(runtime), reference->vocabulary);
    }
    if (runtime_chunk_tokens(runtime) < reference->passage.chunk_tokens) {
        return fail(error, FAULT_INPUT, "the model has a shorter context than its source");
    }
    size_t count = reference->scored * reference->vocabulary;
    rewind(reference->store);
    for (int64_t chunk = 0; chunk < reference->chunk_count; chunk++) {
        if (fread(reference->depths, sizeof(uint16_t), count, reference->store) != count) {
            return fail_store(reference, error) != NULL;
        }
        if (!predict_chunk(reference, runtime, chunk, reference->other_summaries,
                           reference->other_depths, error)) {
            return false;
        }
#pragma omp parallel for
        for (int64_t index = 0; index < reference->scored; index++) {
            scores[chunk * reference->scored + index] = score_token(reference, chunk, index);
        }
        report_progress(reference, meter, chunk + 1);
    }
    return true;
}
