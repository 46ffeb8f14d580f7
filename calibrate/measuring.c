#include "calibrate/measuring.h"

#include <xxhash.h>

#include "calibrate/quick/statistics.h"
#include "gguf/fingerprint.h"
#include "quantize/roles.h"
#include "quantize/signature.h"
#include "remote/check/check.h"

#define DRAFT "it lacks layers of the model that it is run with, as a draft does"

const char *reason_not_to_run(const struct model *model) {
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

bool describe_model(struct context *context, const struct model *model, const struct sample *sample,
                    uint32_t revision, struct graph *graph, uint64_t *fingerprint) {
    // The header is large, and of no use once the graph is known.
    struct context own = {arena_create_scratch(context->arena), context->error, context->listener};
    struct layout layout;
    bool ok =
        graph_lay_out(&own, model, &layout) && graph_describe(context, &layout, sample, graph);
    if (ok) {
        uint64_t of_tokens = XXH3_64bits_withSeed(
            graph->tokens, graph->chunk_count * graph->token_count * sizeof(int32_t), revision);
        struct fingerprint of_model = output_fingerprint(model, &layout, EFFORT_DEFAULT);
        *fingerprint = XXH3_64bits_withSeed(&of_model, sizeof of_model, of_tokens);
    }
    arena_destroy(own.arena);
    return ok;
}

bool take_as_obstacle(struct context *context, const char **obstacle) {
    struct arena *arena = context->arena;
    if (context->error->fault == FAULT_SYSTEM) {
        error_append(context->error, "; --calibrate off does without running the model");
    }
    *obstacle = arena_format(arena, "llama.cpp cannot run it (%s)",
                             text_printable(arena, text_of(context->error->message)));
    return context->error->fault == FAULT_INPUT;
}

void statistics_record(struct arena *arena, struct statistics *statistics, struct metadata *keys,
                       struct provenance provenance) {
    metadata_set_string(arena, keys, CALIBRATION_KEY, provenance.depth);
    metadata_set_u32(arena, keys, CALIBRATION_KEY ".revision", provenance.revision);
    metadata_set_u32(arena, keys, CALIBRATION_KEY ".tokens", (uint32_t)provenance.tokens);
    metadata_set_string(arena, keys, CALIBRATION_KEY ".text", provenance.text);
    statistics->importance.name = "calibration";
    statistics->importance.stream_keys = keys;
}

static bool wants_nothing(void *user, const struct tensor *tensor, int64_t first_row,
                          int64_t rows) {
    (void)user;
    (void)tensor;
    (void)first_row;
    (void)rows;
    return false;
}

bool stream_to_measure(struct context *context, struct stream stream, const char *path,
                       bool can_resume) {
    stream.wants = wants_nothing;
    struct source_check *check = source_check_begin(
        context, stream.model, (struct check_options){.path = path, .is_out_of_order = true});
    bool ok = check != NULL && stream_run(context, &stream);
    if (!ok) {
        source_check_explain(check, context->error);
    }
    bool will_resume =
        !ok && can_resume && context->error->fault != FAULT_INPUT && !context->error->spoils_work;
    stream.stages->end(stream.stages->user, will_resume, context->error);
    source_check_end(check, will_resume, context->error);
    return ok;
}

// The file holds sums, which its readers divide by the counts to get the very same means.
static bool add_entry(struct context *context, struct model *file, const char *name,
                      const struct statistic *statistic) {
    struct arena *arena = context->arena;
    int64_t columns = statistic->weight->shape[0];
    int64_t matrices = matrices_of(statistic->weight);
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

bool importance_keys(struct context *context, const struct model *model,
                     const struct statistics *statistics, const struct graph *graph,
                     struct metadata *keys) {
    struct arena *arena = context->arena;
    struct text dataset =
        text_of(metadata_string(statistics->importance.stream_keys, CALIBRATION_KEY ".text", ""));
    metadata_set_array(arena, keys, "imatrix.datasets", VALUE_STRING,
                       arena_copy(arena, &dataset, sizeof dataset), 1);
    metadata_set_u32(arena, keys, "imatrix.chunk_count", (uint32_t)graph->chunk_count);
    metadata_set_u32(arena, keys, "imatrix.chunk_size", (uint32_t)graph->token_count);
    return signature_record(context, model, keys);
}

const struct importance_file *calibration_importance(const struct calibration *calibration) {
    return &calibration->statistics->importance;
}

bool importance_save(struct context *context, const struct calibration *calibration,
                     struct device *device, const char *path) {
    struct arena *arena = context->arena;
    const struct model *model = calibration->model;
    const struct statistics *statistics = calibration->statistics;
    const struct importance_file *importance = &statistics->importance;
    struct model file = {
        .name = path, .sources = model->sources, .source_count = model->source_count};
    metadata_set_string(arena, &file.metadata, "general.type", "imatrix");
    if (!importance_keys(context, model, statistics, calibration->graph, &file.metadata)) {
        return false;
    }
    for (size_t index = 0; index < importance->entry_count; index++) {
        if (!add_entry(context, &file, importance->entries[index].name,
                       statistics->of_entry[index])) {
            return false;
        }
    }
    struct plan plan = plan_copy(arena, &file);
    struct output output = {0};
    struct write_options options = {.device = device, .threads = 1};
    return gguf_lay_out(context, &plan, path, &(struct layout_options){0}, &output.layout) &&
           gguf_write(context, &file, &output, 1, &options);
}
