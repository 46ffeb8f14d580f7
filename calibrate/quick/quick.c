#include "calibrate/quick/quick.h"

#include "calibrate/quick/snapshot.h"
#include "calibrate/quick/stages.h"
#include "calibrate/quick/text.h"
#include "core/support/path.h"
#include "gguf/partial.h"

// Raised when the same model and tokens give other importance, or a snapshot changes its layout.
#define QUICK_REVISION 1

struct quick {
    struct calibration calibration;
    struct pass pass;
    struct stages stages;
    struct snapshots *snapshots;
    const struct listener *listener;
    struct metadata keys;
    uint64_t fingerprint;
};

static size_t resume(void *user) {
    const struct quick *quick = user;
    size_t stage = snapshots_restore(quick->snapshots);
    if (stage > 0) {
        note(quick->listener, NOTE_DETAIL, "the model goes on from stage %zu of %zu", stage,
             quick->stages.count);
    }
    return stage;
}

static bool begin(void *user, size_t stage, struct error *error) {
    struct quick *quick = user;
    return snapshots_offer(quick->snapshots, stage, error) &&
           pass_begin_stage(&quick->pass, stage, error);
}

static bool has_failed(const void *user) {
    return ((const struct quick *)user)->pass.has_failed;
}

static void end(void *user, bool will_resume, struct error *error) {
    snapshots_end(((struct quick *)user)->snapshots, will_resume, error);
}

static const struct stages *start(struct context *context, struct quick *quick,
                                  const struct device *device, const char *output_path) {
    const char *path = arena_format(context->arena, "%s" ACTIVATIONS_ENDING, output_path);
    if (!output_path_check(quick->pass.model, path, context->error)) {
        return NULL;
    }
    quick->listener = context->listener;
    quick->pass.device = device;
    quick->snapshots =
        snapshots_plan(context->arena, &quick->pass, &quick->stages, path, quick->fingerprint);
    quick->stages.user = quick;
    quick->stages.resume = resume;
    quick->stages.begin = begin;
    quick->stages.has_failed = has_failed;
    quick->stages.end = end;
    return &quick->stages;
}

static bool attach(struct context *context, struct calibration *calibration,
                   const struct calibration_run *run, struct meter meter,
                   struct write_options *writing) {
    writing->progress = meter.update;
    writing->progress_user = meter.user;
    writing->stages = start(context, (struct quick *)calibration, run->device, run->path);
    return writing->stages != NULL;
}

static bool measure(struct context *context, struct calibration *calibration,
                    const struct calibration_run *run) {
    struct meter meter = task_begin(context->listener, "Calibrating");
    struct stream stream = {
        .model = calibration->model,
        .device = run->device,
        .threads = run->threads,
        .stages = start(context, (struct quick *)calibration, run->device, run->path),
        .progress = meter.update,
        .progress_user = meter.user,
    };
    bool ok = stream.stages != NULL && stream_to_measure(context, stream, run->path, true);
    task_end(context->listener);
    return ok;
}

bool quick_open(struct context *context, const struct model *model,
                const struct calibration_text *options, struct calibration **opened,
                const char **obstacle) {
    struct arena *arena = context->arena;
    *opened = NULL;
    if ((*obstacle = reason_not_to_run(model)) != NULL) {
        return true;
    }
    struct quick *quick = arena_new(arena, struct quick, 1);
    struct pass *pass = &quick->pass;
    pass->model = model;
    struct sample sample;
    const char *text_name = NULL;
    if (!choose_sample(context, model, options, &sample, &text_name)) {
        return false;
    }
    if (!describe_model(context, model, &sample, QUICK_REVISION, &pass->graph,
                        &quick->fingerprint) ||
        !schedule_make(context, model, &pass->graph, &pass->schedule)) {
        return take_as_obstacle(context, obstacle);
    }
    statistics_plan(arena, model, &pass->schedule, &pass->statistics);
    pass_plan(arena, pass, &quick->stages);
    statistics_record(
        arena, &pass->statistics, &quick->keys,
        (struct provenance){"quick", QUICK_REVISION, pass->graph.token_count, text_name});
    quick->calibration = (struct calibration){model, &pass->graph, &pass->statistics,
                                              .attach = attach, .measure = measure};
    *opened = &quick->calibration;
    return true;
}
