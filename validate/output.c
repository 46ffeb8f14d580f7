#include "validate/output.h"

#include <pthread.h>

#include "quantize/calibration.h"
#include "validate/evidence.h"

#define MOST_LISTED 20
// Above so many times a type's error floor, a tensor's largest weight shows that it is not flushed.
#define CLEAR_OF_FLOOR 4
// Weights that were trained for a ternary or binary type fit it but for the rounding of a scale.
#define MOST_TERNARY_ERROR 0.1

struct audit {
    bool is_thorough;
    struct model model;   // the output's tensors, in the types in which the source gives them
    struct report report; // its arena, and the evidence, are guarded by the lock
    struct evidence *evidence;
    pthread_mutex_t lock;
};

// The file as a reader would see it, less its data.
static struct model model_of_plan(struct arena *arena, const struct plan *plan, const char *name) {
    struct model model = {.name = name, .metadata = plan->metadata};
    for (size_t index = 0; index < plan->tensor_count; index++) {
        struct tensor *tensor = arena_push(arena, model.tensors, model.tensor_count);
        *tensor = *plan->tensors[index].source;
        tensor->name = plan->tensors[index].name;
        tensor->type = plan->tensors[index].type;
        map_put(arena, &model.tensor_index, text_of(tensor->name), index);
    }
    return model;
}

static struct report report_on(struct arena *arena, const struct model *model,
                               const struct audit_options *options) {
    return (struct report){.arena = arena,
                           .name = model->name,
                           .model = model,
                           .ignored = options->ignored.items,
                           .ignored_count = options->ignored.count};
}

// Findings below `least_shown` are left to --verbose.
static bool give_verdict(struct context *context, const struct report *report,
                         enum severity least_shown, const char *way_out) {
    size_t error_count = report_count(report, SEVERITY_ERROR);
    if (error_count > 0) {
        error_set(context->error, FAULT_INPUT,
                  "%s: failed validation, and was not written:", report->name);
    }
    size_t listed = 0;
    for (size_t index = 0; index < report->finding_count; index++) {
        const struct finding *finding = &report->findings[index];
        enum note_level level = finding->severity == SEVERITY_WARNING ? NOTE_WARNING : NOTE_NOTICE;
        if (finding->severity != SEVERITY_ERROR) {
            note(context->listener, finding->severity < least_shown ? NOTE_DETAIL : level, "%s: %s",
                 report->name, finding->message);
        } else if (listed++ < MOST_LISTED) {
            error_append(context->error, "\n  %.300s [%s]", finding->message, finding->code);
        }
    }
    if (error_count > MOST_LISTED) {
        error_append(context->error, "\n  and %zu more", error_count - MOST_LISTED);
    }
    if (error_count > 0) {
        error_append(context->error, "\n%s; or pass --ignore CODE to write it as it is.", way_out);
    }
    return error_count == 0;
}

static bool check_header(struct context *context, struct report *report) {
    check_model(context, report);
    check_tokenizer(report);
    return check_template_syntax(context, report);
}

static void drop_known_findings(struct report *report, const struct report *known) {
    struct map messages = {0};
    for (size_t index = 0; index < known->finding_count; index++) {
        map_put(report->arena, &messages, text_of(known->findings[index].message), index);
    }
    size_t kept = 0;
    for (size_t index = 0; index < report->finding_count; index++) {
        if (map_get(&messages, text_of(report->findings[index].message)) == MAP_ABSENT) {
            report->findings[kept++] = report->findings[index];
        }
    }
    report->finding_count = kept;
}

bool audit_plan(struct context *context, const struct plan *plan, const char *path,
                const struct audit_options *options, const struct model *earlier) {
    struct context own = {arena_create_scratch(context->arena), context->error, context->listener};
    struct model model = model_of_plan(own.arena, plan, path);
    struct report report = report_on(own.arena, &model, options);
    report.wants_only_errors = !options->is_thorough;
    bool ok = check_header(&own, &report);
    if (ok && earlier != NULL && !report_passed(&report)) {
        struct report known = report_on(own.arena, earlier, options);
        ok = check_header(&own, &known);
        drop_known_findings(&report, &known);
    }
    ok = ok && give_verdict(&own, &report, options->is_thorough ? SEVERITY_NOTICE : SEVERITY_ERROR,
                            "Mend the source, or the keys that you set");
    arena_destroy(own.arena);
    return ok;
}

// Weights that are computed from codes and scales have true zeros, in runs that heed no rows.
static bool may_be_zeroed(const struct tensor *tensor) {
    // Padding comes last, so the two ends stand for all of the pieces.
    const struct stored *first = tensor->pieces[0].view.stored;
    const struct stored *last = tensor->pieces[tensor->piece_count - 1].view.stored;
    return tensor->type->kind != KIND_OPAQUE && first != NULL && first->type != NULL &&
           last != NULL;
}

struct sighting {
    struct audit *audit;
    struct evidence *evidence;
    bool has_zeros;
};

static void keep_zero_run(void *user, struct zero_run run) {
    struct sighting *sighting = user;
    struct evidence *evidence = sighting->evidence;
    pthread_mutex_lock(&sighting->audit->lock);
    *arena_push(sighting->audit->report.arena, evidence->zero_runs, evidence->zero_run_count) = run;
    pthread_mutex_unlock(&sighting->audit->lock);
    sighting->has_zeros = true;
}

static bool finds_zeros(struct audit *audit, size_t index, const struct chunk *chunk) {
    const struct tensor *tensor = &audit->model.tensors[index];
    if (report_ignores(&audit->report, "dead-tensor", tensor->name) &&
        report_ignores(&audit->report, "zeroed-bytes", tensor->name)) {
        return false;
    }
    struct sighting sighting = {audit, &audit->evidence[index], !chunk_has_nonzero(chunk)};
    pthread_mutex_lock(&audit->lock);
    sighting.evidence->has_nonzero |= !sighting.has_zeros;
    pthread_mutex_unlock(&audit->lock);
    if (may_be_zeroed(tensor)) {
        find_zero_runs(chunk, keep_zero_run, &sighting);
    }
    return sighting.has_zeros;
}

static bool may_be_flushed(const struct audit *audit, size_t index, const struct type *type,
                           const struct tensor_error *measured) {
    const struct tensor *source = &audit->model.tensors[index];
    return type != source->type && measured->largest <= CLEAR_OF_FLOOR * type->error_floor &&
           !report_ignores(&audit->report, "flushed-tensor", source->name);
}

// Feedback and aim move weights on purpose, so a file with them has its wider limits here too.
// Written so that NaN fails.
static bool is_within_limits(const struct audit *audit, const struct tensor_error *measured,
                             double error, const struct type *type) {
    struct error_limits defaults = {
        .has_feedback = metadata_integer(&audit->model.metadata, FEEDBACK_KEY, 0) != 0};
    return measured->sums.squared_error >= 0 && error <= tensor_error_limit(type, defaults) &&
           measured->worst_stretch <= stretch_error_limit(type, defaults);
}

static enum vetting vet_rows(const struct output *output, size_t index, const struct chunk *chunk,
                             const struct tensor_error *measured, struct error *error) {
    struct audit *audit = output->audit;
    const struct planned_tensor *planned = &output->layout.plan->tensors[index];
    const struct type *type = planned->type;
    if (type->needs_weights != NULL &&
        difference_ratio_above_floor(measured->plain_sums, type) > MOST_TERNARY_ERROR &&
        !report_ignores(&audit->report, "not-ternary", planned->name)) {
        error_set(error, FAULT_INPUT,
                  "its weights are not %s, so %s would ruin the model; choose a type such as IQ2_M "
                  "or Q2_K, or pass --ignore not-ternary",
                  type->needs_weights, type->name);
        return ROWS_REFUSED;
    }
    bool is_in_doubt =
        finds_zeros(audit, index, chunk) || may_be_flushed(audit, index, type, measured) ||
        (audit->is_thorough &&
         !is_within_limits(audit, measured, difference_ratio_above_floor(measured->sums, type),
                           type));
    return is_in_doubt ? ROWS_IN_DOUBT : ROWS_SOUND;
}

static void judge_encoding(struct audit *audit, size_t index, const struct type *type,
                           const struct tensor_error *measured) {
    struct tensor tensor = audit->model.tensors[index];
    tensor.type = type;
    if (!measured->has_earlier_rows && may_be_flushed(audit, index, type, measured) &&
        judge_flushing(&audit->report, &tensor, measured->plain_sums)) {
        return;
    }
    if (audit->is_thorough &&
        !is_within_limits(audit, measured, tensor_error_above_floor(measured, type), type)) {
        report_add(&audit->report, CHECK_NUMBERS, SEVERITY_ERROR, "large-error", tensor.name,
                   "has an error of %.3g, and %.3g in its worst rows, where %s typically gives "
                   "%.2g; give it a finer type with --tensor-type",
                   difference_ratio(measured->sums), measured->worst_stretch, type->name,
                   (double)type->typical_error);
    }
}

static bool accept_output(struct context *context, const struct output *output) {
    struct audit *audit = output->audit;
    const struct layout *layout = &output->layout;
    for (size_t index = 0; index < audit->model.tensor_count; index++) {
        audit->evidence[index].rows = tensor_rows(&audit->model.tensors[index]);
        audit->evidence[index].has_nonzero |= output->errors[index].has_earlier_rows;
    }
    for (size_t index = layout_first_tensor(layout); index < layout_tensor_end(layout); index++) {
        judge_tensor(&audit->report, audit->evidence, index, (struct error_limits){0});
    }
    bool is_source_sound = report_passed(&audit->report);
    for (size_t index = layout_first_tensor(layout); index < layout_tensor_end(layout); index++) {
        judge_encoding(audit, index, layout->plan->tensors[index].type, &output->errors[index]);
    }
    return give_verdict(context, &audit->report,
                        audit->is_thorough ? SEVERITY_NOTICE : SEVERITY_WARNING,
                        is_source_sound ? "Choose other types"
                                        : "The source has these zeros: download or save it again");
}

static void release_arena(void *arena) {
    arena_destroy(arena);
}

static struct audit *audit_make(struct arena *owner, const struct layout *layout,
                                const struct audit_options *options) {
    // Its own arena, since the workers add to it.
    struct arena *arena = arena_create_scratch(owner);
    arena_defer(owner, release_arena, arena);
    struct audit *audit = arena_new(arena, struct audit, 1);
    audit->is_thorough = options->is_thorough;
    audit->model = model_of_plan(arena, layout->plan, layout->files[0].path);
    for (size_t index = 0; index < audit->model.tensor_count; index++) {
        audit->model.tensors[index].type = tensor_exact_type(layout->plan->tensors[index].source);
    }
    audit->report = report_on(arena, &audit->model, options);
    audit->report.tensors = arena_new(arena, struct tensor_figures, audit->model.tensor_count);
    audit->evidence = arena_new(arena, struct evidence, audit->model.tensor_count);
    audit->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return audit;
}

void audit_attach(struct arena *arena, const struct audit_options *options, struct output *outputs,
                  size_t output_count, struct write_options *writing) {
    for (size_t index = 0; index < output_count; index++) {
        outputs[index].audit = audit_make(arena, &outputs[index].layout, options);
    }
    const char *terms = options->is_thorough ? "thorough" : NULL;
    for (size_t index = 0; index < options->ignored.count; index++) {
        terms = arena_format(arena, "%s\n%s", terms != NULL ? terms : "",
                             options->ignored.items[index]);
    }
    writing->vetting_terms = terms;
    writing->measure_all_rows = options->is_thorough;
    writing->vet = vet_rows;
    writing->accept = accept_output;
}
