#include "calibrate/quick/quick.h"

#include <string.h>
#include <xxhash.h>

#include "calibrate/quick/snapshot.h"
#include "calibrate/quick/text.h"
#include "gguf/fingerprint.h"
#include "gguf/partial.h"
#include "gguf/writer.h"
#include "quantize/roles.h"
#include "quantize/signature.h"
#include "remote/check/check.h"

// Raised when the same model and tokens give other importance, or a snapshot changes its layout.
#define QUICK_REVISION 1

#define DRAFT "it lacks layers of the model that it is run with, as a draft does"

struct quick {
    struct pass pass;
    struct stages stages;
    struct snapshots *snapshots;
    const struct listener *listener;
    struct metadata keys;
    const char *text_name;
    uint64_t fingerprint;
};

static const char *reason_not_to_run(const struct model *model) {
    if (equals(metadata_string(&model->metadata, "general.type", ""), "adapter")) {
        return "it is an adapter";
    }
    const char *architecture = metadata_string(&model->metadata, "general.architecture", "");
    if (equals(architecture, "clip")) {
        return "it is a projector";
    }
    if (ends_with(architecture, "-assistant") ||
        model_architecture_value(model, "target_layers") != NULL) {
        return DRAFT;
    }
    int64_t first_layer = INT64_MAX;
    for (size_t index = 0; index < model->tensor_count; index++) {
        int64_t layer = layer_of(model->tensors[index].name);
        first_layer = layer >= 0 && layer < first_layer ? layer : first_layer;
    }
    if (first_layer > 0 && first_layer < INT64_MAX) {
        return DRAFT;
    }
    return NULL;
}

static bool describe(struct context *context, const struct quick_options *options,
                     struct quick *quick) {
    struct pass *pass = &quick->pass;
    struct sample sample;
    // The header is large, and of no use once the graph is known.
    struct context own = {arena_create_scratch(context->arena), context->error, context->listener};
    struct layout layout;
    bool ok = choose_sample(context, pass->model, options, &sample, &quick->text_name) &&
              graph_lay_out(&own, pass->model, &layout) &&
              graph_describe(context, &layout, &sample, &pass->graph);
    if (ok) {
        uint64_t of_tokens = XXH3_64bits_withSeed(
            pass->graph.tokens, pass->graph.token_count * sizeof(int32_t), QUICK_REVISION);
        struct fingerprint of_model = output_fingerprint(pass->model, &layout, EFFORT_DEFAULT);
        quick->fingerprint = XXH3_64bits_withSeed(&of_model, sizeof of_model, of_tokens);
    }
    arena_destroy(own.arena);
    return ok;
}

static void record_keys(struct arena *arena, struct quick *quick) {
    metadata_set_string(arena, &quick->keys, CALIBRATION_KEY, "quick");
    metadata_set_u32(arena, &quick->keys, CALIBRATION_KEY ".revision", QUICK_REVISION);
    metadata_set_u32(arena, &quick->keys, CALIBRATION_KEY ".tokens",
                     (uint32_t)quick->pass.graph.token_count);
    metadata_set_string(arena, &quick->keys, CALIBRATION_KEY ".text", quick->text_name);
    quick->pass.statistics.importance.name = "calibration";
    quick->pass.statistics.importance.stream_keys = &quick->keys;
}

bool quick_open(struct context *context, const struct model *model,
                const struct quick_options *options, struct quick **opened, const char **obstacle) {
    struct arena *arena = context->arena;
    *opened = NULL;
    if ((*obstacle = reason_not_to_run(model)) != NULL) {
        return true;
    }
    struct quick *quick = arena_new(arena, struct quick, 1);
    struct pass *pass = &quick->pass;
    pass->model = model;
    if (!describe(context, options, quick) ||
        !schedule_make(context, model, &pass->graph, &pass->schedule)) {
        if (context->error->fault == FAULT_SYSTEM) {
            error_append(context->error, "; --calibrate off does without running the model");
        }
        *obstacle = arena_format(arena, "llama.cpp cannot run it (%s)",
                                 text_printable(arena, text_of(context->error->message)));
        return context->error->fault == FAULT_INPUT;
    }
    statistics_plan(arena, model, &pass->schedule, &pass->statistics);
    pass_plan(arena, pass, &quick->stages);
    record_keys(arena, quick);
    *opened = quick;
    return true;
}

const struct importance_file *quick_importance(const struct quick *quick) {
    return &quick->pass.statistics.importance;
}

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

const struct stages *quick_stages(struct context *context, struct quick *quick,
                                  const struct device *device, const char *output_path) {
    const char *path = arena_format(context->arena, "%s.activations", output_path);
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

static bool wants_nothing(void *user, const struct tensor *tensor, int64_t first_row,
                          int64_t rows) {
    (void)user;
    (void)tensor;
    (void)first_row;
    (void)rows;
    return false;
}

bool quick_measure(struct context *context, struct quick *quick, struct device *device, int threads,
                   const char *output_path) {
    struct meter meter = task_begin(context->listener, "Calibrating");
    struct stream stream = {
        .model = quick->pass.model,
        .device = device,
        .threads = threads,
        .stages = quick_stages(context, quick, device, output_path),
        .wants = wants_nothing,
        .progress = meter.update,
        .progress_user = meter.user,
    };
    struct source_check *check =
        source_check_begin(context, stream.model,
                           (struct check_options){.path = output_path, .is_out_of_order = true});
    bool ok = check != NULL && stream.stages != NULL && stream_run(context, &stream);
    if (!ok) {
        source_check_explain(check, context->error);
    }
    task_end(context->listener);
    bool will_resume = !ok && context->error->fault != FAULT_INPUT && !context->error->spoils_work;
    if (stream.stages != NULL) {
        end(quick, will_resume, context->error);
    }
    source_check_end(check, will_resume, context->error);
    return ok;
}

// The file holds sums, which its readers divide by the counts to get the very same means.
static bool add_entry(struct context *context, struct model *file, const char *name,
                      const struct statistic *statistic) {
    struct arena *arena = context->arena;
    int64_t columns = statistic->weight->shape[0];
    int64_t matrices = statistic->weight->shape[2] * statistic->weight->shape[3];
    struct view means = view_of_values(arena, statistic->means, matrices * columns);
    struct piece *pieces = arena_new(arena, struct piece, matrices + 1);
    for (int64_t matrix = 0; matrix < matrices; matrix++) {
        pieces[matrix] = (struct piece){view_slice(means, 0, matrix * columns, columns),
                                        {ADJUST_LINEAR, statistic->counts[matrix], 0}};
    }
    pieces[matrices].view = view_of_values(arena, statistic->counts, matrices);
    struct tensor sums = {arena_format(arena, "%s" SUMS_SUFFIX, name),
                          2,
                          {columns, matrices, 1, 1},
                          type_of(TYPE_F32),
                          .pieces = pieces,
                          .piece_count = matrices};
    struct tensor counts = {arena_format(arena, "%s" COUNTS_SUFFIX, name),
                            2,
                            {1, matrices, 1, 1},
                            type_of(TYPE_F32),
                            .pieces = pieces + matrices,
                            .piece_count = 1};
    return model_add_tensor(context, file, sums) && model_add_tensor(context, file, counts);
}

bool quick_save(struct context *context, const struct quick *quick, struct device *device,
                const char *path) {
    struct arena *arena = context->arena;
    const struct pass *pass = &quick->pass;
    struct model file = {
        .name = path, .sources = pass->model->sources, .source_count = pass->model->source_count};
    struct text dataset = text_of(quick->text_name);
    metadata_set_string(arena, &file.metadata, "general.type", "imatrix");
    metadata_set_array(arena, &file.metadata, "imatrix.datasets", VALUE_STRING, &dataset, 1);
    metadata_set_u32(arena, &file.metadata, "imatrix.chunk_count", 1);
    metadata_set_u32(arena, &file.metadata, "imatrix.chunk_size",
                     (uint32_t)pass->graph.token_count);
    if (!signature_record(context, pass->model, &file.metadata)) {
        return false;
    }
    const struct importance_file *importance = &pass->statistics.importance;
    for (size_t index = 0; index < importance->entry_count; index++) {
        if (!add_entry(context, &file, importance->entries[index].name,
                       pass->statistics.of_entry[index])) {
            return false;
        }
    }
    struct plan plan = plan_copy(arena, &file);
    struct output output = {0};
    struct write_options options = {.device = device, .threads = 1};
    return gguf_lay_out(context, &plan, path, &(struct layout_options){0}, &output.layout) &&
           gguf_write(context, &file, &output, 1, &options);
}
