#include "validate/evidence.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/stream/encoder.h"
#include "core/support/numbers.h"
#include "quantize/roles.h"

#define LONG_ZERO_RUN (32 << 10)
// Sound data beside a run may begin or end with a few zero bytes of its own.
#define ZERO_RUN_SLACK 64
// Unrelated values lie 1.4 apart; no type is this far from its source.
#define SAME_VALUES 0.85
#define FLUSHED_ERROR 0.5

void row_range_widen(struct row_range *range, struct row_range more) {
    if (more.end > 0) {
        range->first = range->end == 0 ? more.first : MIN(range->first, more.first);
        range->end = MAX(range->end, more.end);
    }
}

static struct zero_run zeros_around(const uint8_t *data, size_t size, size_t place) {
    struct zero_run run = {place, place};
    while (run.start > 0 && data[run.start - 1] == 0) {
        run.start--;
    }
    while (run.end < size && data[run.end] == 0) {
        run.end++;
    }
    return run;
}

bool chunk_has_nonzero(const struct chunk *chunk) {
    const struct type *type = chunk->type;
    int64_t count = chunk->rows * chunk->tensor->shape[0];
    float values[1024];
    for (int64_t first = 0; first < count && type->kind != KIND_OPAQUE;
         first += (int64_t)COUNT_OF(values)) {
        int64_t taken = MIN(count - first, (int64_t)COUNT_OF(values));
        const char *blocks = (const char *)chunk->data + type_bytes(type, first);
        cpu_decode(&(struct decode_task){type, blocks, taken, values});
        if (cpu_largest_magnitude(type_of(TYPE_F32), values, taken) != 0) {
            return true;
        }
    }
    return type->kind == KIND_OPAQUE;
}

void find_zero_runs(const struct chunk *chunk, void (*found)(void *user, struct zero_run run),
                    void *user) {
    const uint8_t *data = chunk->data;
    size_t size = type_bytes(chunk->type, chunk->rows * chunk->tensor->shape[0]);
    uint64_t before = type_bytes(chunk->type, chunk->first_row * chunk->tensor->shape[0]);
    for (size_t place = 0;; place = MIN(place + LONG_ZERO_RUN / 2, size)) {
        struct zero_run run = zeros_around(data, size, place);
        bool is_at_end = run.start == 0 || run.end == size;
        if (run.end - run.start >= (is_at_end ? ZERO_RUN_SLACK : LONG_ZERO_RUN)) {
            found(user, (struct zero_run){before + run.start, before + run.end});
        }
        place = run.end;
        if (place == size) {
            return;
        }
    }
}

static double distance(const float *values, const float *source, int64_t count) {
    struct difference sums = {0};
    difference_add(&sums, values, source, NULL, count);
    return sums.squared_source > 0 ? difference_ratio(sums) : INFINITY;
}

bool rows_look_shuffled(const float *values, const float *source, int64_t rows, int64_t columns) {
    for (int64_t row = 0; row < MIN(rows, (int64_t)4); row++) {
        const float *own = values + row * columns;
        double to_own = distance(own, source + row * columns, columns);
        for (int64_t other = 0; to_own > SAME_VALUES && other < rows; other++) {
            if (distance(own, source + other * columns, columns) < fmin(to_own / 2, SAME_VALUES)) {
                return true;
            }
        }
    }
    return false;
}

static int compare_zero_runs(const void *left, const void *right) {
    const struct zero_run *a = left;
    const struct zero_run *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static bool is_mid_row(uint64_t place, uint64_t row_bytes) {
    return place % row_bytes > ZERO_RUN_SLACK && row_bytes - place % row_bytes > ZERO_RUN_SLACK;
}

// Padding and pruning leave whole rows of zeros. Damage pays no heed to rows.
static bool judge_zero_runs(struct report *report, const struct tensor *tensor,
                            struct evidence *evidence) {
    struct zero_run *runs = evidence->zero_runs;
    size_t count = evidence->zero_run_count;
    uint64_t row_bytes = type_bytes(tensor->type, tensor->shape[0]);
    bool is_vocabulary =
        strstr(tensor->name, "embd") != NULL || starts_with(tensor->name, "output.");
    if (count > 0) {
        qsort(runs, count, sizeof *runs, compare_zero_runs);
    }
    for (size_t index = 0; index < count;) {
        struct zero_run run = runs[index++];
        while (index < count && runs[index].start == run.end) {
            run.end = runs[index++].end;
        }
        bool is_damage = is_mid_row(run.start, row_bytes) || is_mid_row(run.end, row_bytes);
        bool is_padding = is_vocabulary || run.end == row_bytes * (uint64_t)tensor_rows(tensor);
        if (run.end - run.start >= MAX((uint64_t)LONG_ZERO_RUN, 2 * row_bytes) &&
            (is_damage || !is_padding)) {
            report_add(report, CHECK_NUMBERS,
                       is_damage || evidence->source != NULL ? SEVERITY_ERROR : SEVERITY_WARNING,
                       "zeroed-bytes", tensor->name,
                       "has %s of zero bytes from row %" PRIu64 "; %s",
                       size_text(run.end - run.start).text, run.start / row_bytes,
                       is_damage || evidence->source != NULL
                           ? "the file is damaged: download or make it again"
                           : "unless those rows were pruned, the file is damaged");
            return true;
        }
    }
    return false;
}

// A model is deepened by layers that add nothing yet: both of their output matrices are zeros.
static bool is_in_idle_layer(const struct report *report, const struct evidence *all,
                             const char *name) {
    static const char *const outputs[] = {".attn_output.weight", ".ffn_down.weight"};
    for (size_t side = 0; side < 2; side++) {
        const struct tensor *other = model_tensor(
            report->model, text_replace(report->arena, name, outputs[side], outputs[1 - side]));
        if (ends_with(name, outputs[side]) && other != NULL) {
            return !all[other - report->model->tensors].has_nonzero;
        }
    }
    return false;
}

// The last layers may use the keys and values of earlier ones. Their own matrices are placeholders.
static bool is_placeholder(const struct model *model, const char *name) {
    int64_t layers = 0;
    int64_t sharing = 0;
    value_integer(model_architecture_value(model, "block_count"), 0, &layers);
    value_integer(model_architecture_value(model, "attention.shared_kv_layers"), 0, &sharing);
    return sharing > 0 && sharing < layers && layer_of(name) >= layers - sharing &&
           (strstr(name, ".attn_k") != NULL || strstr(name, ".attn_v") != NULL);
}

static bool judge_all_zeros(struct report *report, const struct evidence *all, size_t index) {
    const struct tensor *tensor = &report->model->tensors[index];
    const struct evidence *evidence = &all[index];
    bool needs_nonzero = ends_with(tensor->name, ".weight") &&
                         (tensor_rows(tensor) > 1 || strstr(tensor->name, "norm") != NULL);
    if (evidence->has_nonzero || !needs_nonzero || is_placeholder(report->model, tensor->name)) {
        return false;
    }
    if (evidence->source == NULL && is_in_idle_layer(report, all, tensor->name)) {
        report_add(report, CHECK_NUMBERS, SEVERITY_NOTICE, "idle-layer", tensor->name,
                   "holds only zeros, as does its layer's other output: the layer does nothing");
        return true;
    }
    bool is_certain = evidence->rows == tensor_rows(tensor) || evidence->source != NULL;
    report_add(report, CHECK_NUMBERS, is_certain ? SEVERITY_ERROR : SEVERITY_WARNING, "dead-tensor",
               tensor->name, "holds only zeros%s",
               evidence->rows == tensor_rows(tensor) ? "" : " in the rows that were read");
    return true;
}

// The source tensor whose first values this one has, if that is plainly not its own.
static const struct tensor *find_true_source(const struct model *model,
                                             const struct evidence *evidence, size_t own) {
    int64_t count = MIN(tensor_count(&model->tensors[own]), (int64_t)HEAD_VALUES);
    double to_own = distance(evidence[own].head, evidence[own].source_head, count);
    double nearest = fmin(to_own / 2, SAME_VALUES);
    const struct tensor *found = NULL;
    for (size_t other = 0; other < model->tensor_count; other++) {
        if (other != own && evidence[other].source != NULL) {
            double to_other = distance(evidence[own].head, evidence[other].source_head, count);
            found = to_other < nearest ? evidence[other].source : found;
            nearest = fmin(nearest, to_other);
        }
    }
    return found;
}

// Fits head = scale * source + shift. Returns what is left, as a fraction of the source's spread.
static double fit_line(const struct evidence *evidence, int64_t count, double *scale,
                       double *shift) {
    double mean_x = 0;
    double mean_y = 0;
    for (int64_t index = 0; index < count; index++) {
        mean_x += evidence->source_head[index] / (double)count;
        mean_y += evidence->head[index] / (double)count;
    }
    double xx = 0;
    double xy = 0;
    double yy = 0;
    for (int64_t index = 0; index < count; index++) {
        double x = evidence->source_head[index] - mean_x;
        double y = evidence->head[index] - mean_y;
        xx += x * x;
        xy += x * y;
        yy += y * y;
    }
    if (xx == 0 || yy == 0) {
        return 1;
    }
    *scale = xy / xx;
    *shift = mean_y - *scale * mean_x;
    return sqrt(fmax(1 - xy * xy / (xx * yy), 0));
}

static void name_the_fault(struct report *report, const struct evidence *all, size_t index) {
    const struct tensor *tensor = &report->model->tensors[index];
    const struct evidence *evidence = &all[index];
    const struct tensor_figures *figures = &report->tensors[index];
    int64_t count = MIN(tensor_count(tensor), (int64_t)HEAD_VALUES);
    double head_error = distance(evidence->head, evidence->source_head, count);
    const struct tensor *true_source = find_true_source(report->model, all, index);
    double scale = 1;
    double shift = 0;
    const char *code = "large-error";
    const char *cause = "is further from its source than allowed";
    if (evidence->rows_are_shuffled) {
        code = "shuffled-rows";
        cause = strstr(tensor->name, "attn_q.") != NULL || strstr(tensor->name, "attn_k.") != NULL
                    ? "has the source's rows in another order: the Q/K permutation is missing or "
                      "was applied twice"
                    : "has the source's rows in another order";
    } else if (true_source != NULL) {
        code = "swapped-tensor";
        cause =
            arena_format(report->arena, "is swapped: it holds the values of %s", true_source->name);
    } else if (fit_line(evidence, count, &scale, &shift) < fmin(head_error / 3, SAME_VALUES / 2)) {
        code = "rescaled-tensor";
        cause = arena_format(report->arena, "is the source times %.3g, plus %.3g", scale, shift);
    } else if (evidence->bad_stretches.end > 0) {
        code = "damaged-rows";
        cause = arena_format(report->arena, "is damaged within rows %" PRId64 " to %" PRId64,
                             evidence->bad_stretches.first, evidence->bad_stretches.end - 1);
    }
    report_add(report, CHECK_NUMBERS, SEVERITY_ERROR, code, tensor->name,
               "%s (error %.3g, and %.3g in its worst rows; %s typically gives %.2g, and the limit "
               "is %.2g)",
               cause, figures->error, evidence->worst_stretch, tensor->type->name,
               (double)tensor->type->typical_error, figures->limit);
}

bool judge_flushing(struct report *report, const struct tensor *tensor, struct difference sums) {
    double error = difference_ratio(sums);
    double limit = fmax(FLUSHED_ERROR, tensor_error_limit(tensor->type, (struct error_limits){0}));
    if (error <= limit || difference_ratio_above_floor(sums, tensor->type) > FLUSHED_ERROR) {
        return false;
    }
    report_add(report, CHECK_NUMBERS, SEVERITY_ERROR, "flushed-tensor", tensor->name,
               "has weights of about %.1g, too small for %s, which loses them (error %.2g); give "
               "it BF16 with --tensor-type",
               sqrt(sums.squared_source / sums.weight), tensor->type->name, error);
    return true;
}

void judge_tensor(struct report *report, struct evidence *all, size_t index,
                  struct error_limits limits) {
    const struct tensor *tensor = &report->model->tensors[index];
    struct evidence *evidence = &all[index];
    struct tensor_figures *figures = &report->tensors[index];
    figures->checked_rows = evidence->rows;
    if (evidence->not_finite.end > 0) {
        report_add(report, CHECK_NUMBERS, SEVERITY_ERROR, "not-finite", tensor->name,
                   "holds NaN or infinity within rows %" PRId64 " to %" PRId64,
                   evidence->not_finite.first, evidence->not_finite.end - 1);
        return;
    }
    if (weight_is_wild(tensor->name, evidence->largest)) {
        report_add(report, CHECK_NUMBERS, SEVERITY_ERROR, "wild-weight", tensor->name,
                   "holds a weight of magnitude %g, which no training gives; the file or its "
                   "source is damaged",
                   (double)evidence->largest);
        return;
    }
    if (evidence->source_is_not_finite) {
        report_add(report, CHECK_NUMBERS, SEVERITY_ERROR, "source-not-finite", tensor->name,
                   "was made from a source that holds NaN or infinity");
        return;
    }
    if (evidence->source != NULL) {
        *figures =
            (struct tensor_figures){evidence->rows, true, difference_ratio(evidence->difference),
                                    tensor_error_limit(tensor->type, limits)};
        // Zeros decode to an error of at most 1, which a coarse type's limits let pass.
        bool hides_zeros =
            stretch_error_limit(tensor->type, limits) >= 1 && evidence->worst_stretch > 0.99;
        if (difference_ratio_above_floor(evidence->difference, tensor->type) <= figures->limit &&
            evidence->bad_stretches.end == 0) {
            if (!judge_flushing(report, tensor, evidence->difference) && hides_zeros) {
                judge_zero_runs(report, tensor, evidence);
            }
            return;
        }
    }
    if (!judge_all_zeros(report, all, index) && !judge_zero_runs(report, tensor, evidence) &&
        evidence->source != NULL) {
        name_the_fault(report, all, index);
    }
}
