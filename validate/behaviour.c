#include "validate/behaviour.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "core/support/numbers.h"

// The model closes with `own`.
static struct runtime *open_model(struct context *own, const char *path,
                                  const struct behaviour_options *options) {
    return runtime_open(own, path,
                        &(struct runtime_options){options->threads, options->uses_gpu,
                                                  options->chunk_tokens, NULL});
}

static struct reference *record_source(struct context *context, struct runtime *runtime,
                                       struct bytes *file, struct text text, int64_t most_chunks,
                                       struct meter meter) {
    struct passage passage = {.chunk_tokens = runtime_chunk_tokens(runtime)};
    if (!runtime_tokenize(context, runtime, text, false, &passage.tokens)) {
        return NULL;
    }
    if (passage.tokens.count < passage.chunk_tokens || passage.chunk_tokens < LEAST_CHUNK_TOKENS) {
        error_set(context->error, FAULT_INPUT,
                  "%s: has %" PRId64 " tokens, and one chunk takes %" PRId64
                  "; use a longer text, or a smaller --kld-context",
                  file->name, passage.tokens.count, passage.chunk_tokens);
        return NULL;
    }
    // The first half of each chunk is context alone.
    passage.first_scored = passage.chunk_tokens / 2;
    passage.chunk_work = text.size * passage.chunk_tokens / passage.tokens.count;
    passage.tokens.count =
        MIN(passage.tokens.count / passage.chunk_tokens, most_chunks) * passage.chunk_tokens;
    return reference_record(context, runtime, passage, meter);
}

struct reference *behaviour_of_source(struct context *context, const char *path, struct bytes *text,
                                      const struct behaviour_options *options, struct meter meter) {
    struct text content;
    if (!sample_text_read(context, text, &content)) {
        return NULL;
    }
    struct context own = {arena_create_scratch(context->arena), context->error, context->listener};
    struct runtime *runtime = open_model(&own, path, options);
    struct reference *reference = runtime == NULL ? NULL
                                                  : record_source(context, runtime, text, content,
                                                                  options->most_chunks, meter);
    arena_destroy(own.arena);
    return reference;
}

struct sums {
    double values;
    double squares;
};

static void add(struct sums *sums, double value) {
    sums->values += value;
    sums->squares += value * value;
}

static struct estimate mean_of(struct sums sums, int64_t count) {
    double mean = sums.values / (double)count;
    double variance = fmax(sums.squares / (double)count - mean * mean, 0);
    return (struct estimate){mean, sqrt(variance / (double)(count - 1))};
}

static struct estimate perplexity_of(struct sums surprises, int64_t count) {
    struct estimate mean = mean_of(surprises, count);
    return (struct estimate){exp(mean.value), exp(mean.value) * mean.error};
}

static int compare_divergences(const void *left, const void *right) {
    float a = ((const struct token_score *)left)->divergence;
    float b = ((const struct token_score *)right)->divergence;
    return (a > b) - (a < b);
}

static double percentile(const struct token_score *sorted, int64_t count, double fraction) {
    double place = fraction * (double)(count - 1);
    const struct token_score *below = &sorted[(int64_t)place];
    return below[0].divergence +
           (place - floor(place)) * (below[1].divergence - below[0].divergence);
}

static struct behaviour summarise(struct token_score *scores, int64_t count) {
    struct sums divergences = {0};
    struct sums agreements = {0};
    struct sums surprises = {0};
    struct sums source_surprises = {0};
    for (const struct token_score *score = scores; score < scores + count; score++) {
        add(&divergences, score->divergence);
        add(&agreements, score->agrees);
        add(&surprises, score->surprise);
        add(&source_surprises, score->reference_surprise);
    }
    qsort(scores, count, sizeof *scores, compare_divergences);
    return (struct behaviour){
        .tokens = count,
        .mean_divergence = mean_of(divergences, count),
        .divergence_p99 = percentile(scores, count, 0.99),
        .divergence_p999 = percentile(scores, count, 0.999),
        .largest_divergence = scores[count - 1].divergence,
        .top_agreement = mean_of(agreements, count),
        .perplexity = perplexity_of(surprises, count),
        .source_perplexity = perplexity_of(source_surprises, count),
    };
}

static void judge(struct report *report, const struct behaviour_options *options) {
    const struct behaviour *found = report->behaviour;
    if (options->most_divergence > 0 && found->mean_divergence.value > options->most_divergence) {
        report_add(report, CHECK_BEHAVIOUR, SEVERITY_ERROR, "large-divergence", "",
                   "the mean KL divergence from the source is %.4g, above the limit of %g",
                   found->mean_divergence.value, options->most_divergence);
    }
    if (found->top_agreement.value < options->least_agreement) {
        report_add(
            report, CHECK_BEHAVIOUR, SEVERITY_ERROR, "low-agreement", "",
            "the likeliest token is the source's %.2f%% of the time, below the limit of %g%%",
            100 * found->top_agreement.value, 100 * options->least_agreement);
    }
}

bool check_behaviour(struct context *context, struct report *report, const char *path,
                     struct reference *reference, const struct behaviour_options *options,
                     struct meter meter) {
    struct context own = {arena_create_scratch(context->arena), context->error, context->listener};
    int64_t count = reference_token_count(reference);
    struct token_score *scores = arena_new(own.arena, struct token_score, count);
    struct runtime *runtime = open_model(&own, path, options);
    bool has_run =
        runtime != NULL && reference_compare(reference, runtime, meter, scores, own.error);
    report->has_run[CHECK_BEHAVIOUR] = true;
    if (has_run) {
        struct behaviour found = summarise(scores, count);
        report->behaviour = arena_copy(report->arena, &found, sizeof found);
        judge(report, options);
    } else {
        report_add(report, CHECK_BEHAVIOUR, SEVERITY_ERROR, "does-not-run", "", "%s",
                   own.error->message);
    }
    arena_destroy(own.arena);
    return has_run || context->error->fault == FAULT_INPUT;
}
