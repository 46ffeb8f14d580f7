#include "validate/behaviour.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "calibrate/sample_text.h"
#include "core/support/numbers.h"
#include "validate/checks.h"
#include "validate/predictions.h"

#define DEFAULT_CONTEXT 512
#define DEFAULT_CHUNKS 16
#define TOKENIZER_PREFIX "tokenizer."
// A space may become a mark of three bytes, each a token.
#define MOST_TOKENS_A_BYTE 4

struct reference {
    struct context own; // its arena holds the source's run, and ends when that is over
    const struct model *source;
    struct bytes *text;
    struct behaviour_options options;
    struct forward *forward;
    struct predictions *predictions;
    bool has_run;
};

static int64_t own_integer(const struct model *model, const char *key, int64_t fallback) {
    value_integer(model_architecture_value(model, key), 0, &fallback);
    return fallback;
}

static int64_t vocabulary_of(const struct model *model) {
    const struct value *tokens = metadata_get(&model->metadata, "tokenizer.ggml.tokens");
    return tokens == NULL ? 0 : (int64_t)tokens->count;
}

static bool predicts_tokens(const struct model *model) {
    return is_text_model(model) && vocabulary_of(model) > 0 &&
           own_integer(model, "attention.causal", 1) != 0 &&
           own_integer(model, "pooling_type", 0) == 0 &&
           model_tensor(model, "enc.output_norm.weight") == NULL;
}

struct forward *behaviour_describe(struct context *context, const struct model *model,
                                   struct bytes *text, const struct behaviour_options *options) {
    struct text content;
    if (!sample_text_read(context, text, &content)) {
        return NULL;
    }
    int64_t length = options->chunk_tokens > 0 ? options->chunk_tokens : DEFAULT_CONTEXT;
    int64_t trained = own_integer(model, "context_length", 0);
    length = trained > 0 ? MIN(length, trained) : length;
    if (!predicts_tokens(model) || length < LEAST_KLD_CONTEXT) {
        error_set(context->error, FAULT_INPUT,
                  "%s: only a model that predicts a text's next token can be measured",
                  model->name);
        return NULL;
    }
    int64_t chunks = MIN(options->most_chunks > 0 ? options->most_chunks : DEFAULT_CHUNKS,
                         MOST_TOKENS_A_BYTE * (int64_t)content.size / length + 1);
    struct corpus corpus = {.documents = &content, .document_count = 1, .chunk_tokens = length};
    struct sample sample = {&corpus, .most_tokens = chunks * length, .first_output = length / 2};
    struct forward *forward = forward_open(context, model, &sample);
    if (forward == NULL && context->error->fault == FAULT_USAGE) {
        error_set(context->error, FAULT_INPUT,
                  "%s: is shorter than one chunk of %" PRId64 " tokens; use a longer text",
                  text->name, length);
    } else if (forward == NULL) {
        (void)fail_within(context->error, "%s: llama.cpp cannot run it", model->name);
    }
    return forward;
}

static void end_source_run(void *user) {
    struct reference *reference = user;
    arena_destroy(reference->own.arena);
    reference->own.arena = NULL;
}

struct reference *reference_open(struct context *context, const struct model *source,
                                 struct bytes *text, const struct behaviour_options *options) {
    struct reference *reference = arena_new(context->arena, struct reference, 1);
    *reference =
        (struct reference){.own = *context, .source = source, .text = text, .options = *options};
    if ((reference->forward = behaviour_describe(context, source, text, options)) == NULL) {
        return NULL;
    }
    struct chunks chunks = forward_chunks(reference->forward);
    struct forward_options *machine = &reference->options.machine;
    const char *folder = getenv("TMPDIR");
    machine->spill_path =
        arena_format(context->arena, "%s/ingot", folder == NULL || !*folder ? "/tmp" : folder);
    reference->options.chunk_tokens = chunks.chunk_tokens;
    reference->predictions = predictions_open(context, chunks, vocabulary_of(source),
                                              machine->spill_path, machine->threads);
    reference->own.arena = arena_create_scratch(context->arena);
    arena_defer(context->arena, end_source_run, reference);
    return reference->predictions == NULL ? NULL : reference;
}

const struct stages *reference_stages(struct reference *reference, const struct model *model) {
    if (model != reference->source || reference->has_run) {
        return NULL;
    }
    reference->has_run = true;
    return forward_stages(&reference->own, reference->forward, &reference->options.machine,
                          predictions_recorder(reference->predictions));
}

static bool wants_nothing(void *user, const struct tensor *tensor, int64_t first, int64_t rows) {
    (void)user, (void)tensor, (void)first, (void)rows;
    return false;
}

static bool run_stages(struct context *context, const struct reference *reference,
                       const struct model *model, const struct stages *stages) {
    struct meter meter = task_begin(context->listener, "Running");
    struct stream stream = {
        .model = model,
        .device = reference->options.machine.device,
        .threads = reference->options.machine.threads,
        .stages = stages,
        .wants = wants_nothing,
        .progress = meter.update,
        .progress_user = meter.user,
    };
    bool ok = stream_run(context, &stream);
    task_end(context->listener);
    return ok;
}

// The file must be given the source's tokens, even if its own tokenizer would choose others.
static const struct model *with_tokenizer_of(struct arena *arena, const struct model *file,
                                             const struct model *source) {
    struct model *model = arena_copy(arena, file, sizeof *file);
    model->metadata = (struct metadata){0};
    const struct metadata *parts[] = {&file->metadata, &source->metadata};
    for (size_t part = 0; part < COUNT_OF(parts); part++) {
        for (size_t index = 0; index < parts[part]->count; index++) {
            const struct metadata_entry *entry = &parts[part]->entries[index];
            if (starts_with(entry->key, TOKENIZER_PREFIX) == (part == 1)) {
                metadata_set(arena, &model->metadata, entry->key, entry->value);
            }
        }
    }
    return model;
}

static bool score_file(struct context *context, const struct reference *reference,
                       const struct model *file, struct token_score *scores) {
    const struct model *model = with_tokenizer_of(context->arena, file, reference->source);
    struct forward *forward =
        behaviour_describe(context, model, reference->text, &reference->options);
    if (forward == NULL) {
        return false;
    }
    if (forward_chunks(forward).chunk_tokens != reference->options.chunk_tokens) {
        return fail(context->error, FAULT_INPUT, "the model has a shorter context than its source");
    }
    return run_stages(context, reference, model,
                      forward_stages(context, forward, &reference->options.machine,
                                     predictions_scorer(reference->predictions, scores)));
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

static struct estimate perplexity_of(struct sums losses, int64_t count) {
    struct estimate mean = mean_of(losses, count);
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
    struct sums losses = {0};
    struct sums source_losses = {0};
    for (const struct token_score *score = scores; score < scores + count; score++) {
        add(&divergences, score->divergence);
        add(&agreements, score->agrees);
        add(&losses, score->loss);
        add(&source_losses, score->source_loss);
    }
    qsort(scores, count, sizeof *scores, compare_divergences);
    return (struct behaviour){
        .tokens = count,
        .mean_divergence = mean_of(divergences, count),
        .divergence_p99 = percentile(scores, count, 0.99),
        .divergence_p999 = percentile(scores, count, 0.999),
        .largest_divergence = scores[count - 1].divergence,
        .top_agreement = mean_of(agreements, count),
        .perplexity = perplexity_of(losses, count),
        .source_perplexity = perplexity_of(source_losses, count),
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

bool check_behaviour(struct context *context, struct report *report, struct reference *reference) {
    const struct stages *stages = reference_stages(reference, reference->source);
    if (stages != NULL && !run_stages(context, reference, reference->source, stages)) {
        return false;
    }
    end_source_run(reference);
    struct context own = {arena_create_scratch(context->arena), context->error, context->listener};
    int64_t count = predictions_count(reference->predictions);
    struct token_score *scores = arena_new(own.arena, struct token_score, count);
    bool has_run = score_file(&own, reference, report->model, scores);
    report->has_run[CHECK_BEHAVIOUR] = true;
    if (has_run) {
        struct behaviour found = summarise(scores, count);
        report->behaviour = arena_copy(report->arena, &found, sizeof found);
        judge(report, &reference->options);
    } else {
        report_add(report, CHECK_BEHAVIOUR, SEVERITY_ERROR, "does-not-run", "", "%s",
                   own.error->message);
    }
    arena_destroy(own.arena);
    return has_run || context->error->fault == FAULT_INPUT;
}
