#include "calibrate/full/full.h"

#include <inttypes.h>
#include <xxhash.h>

#include "calibrate/full/loading.h"
#include "calibrate/full/record.h"
#include "calibrate/full/setup.h"
#include "calibrate/full/snapshot.h"
#include "core/support/clock.h"
#include "core/support/path.h"
#include "gguf/fingerprint.h"
#include "gguf/partial.h"

// Raised when the same statistics give other bytes, or a snapshot changes its layout.
#define FULL_REVISION 2

#define CHUNK_TOKENS 1024
// A short text gets shorter chunks, so that little of it is held back.
#define LEAST_CHUNKS 32

struct full {
    struct calibration calibration;
    struct full_pass pass;
    struct stages stages;
    struct arrivals *arrivals;
    struct full_snapshot snapshot;
    struct metadata keys;
    size_t done_sites;
    bool must_restore;
    bool has_failed; // through the model's fault
};

// A snapshot is of no use unless the outputs still have all that was written before it.
static size_t resume(void *user) {
    struct full *full = user;
    struct full_pass *pass = &full->pass;
    size_t done = pass->record == NULL ? snapshot_peek(&full->snapshot) : 0;
    uint64_t values = 0;
    for (const struct site *site = pass->sites.items; site < pass->sites.items + done; site++) {
        values += site_values(site);
        for (size_t index = 0; pass->writer != NULL && index < site->product_count; index++) {
            if (!row_writer_has(pass->writer, site->products[index].weight)) {
                return 0;
            }
        }
    }
    if (done > 0) {
        note(pass->listener, NOTE_NOTICE, "calibration goes on in layer %" PRId64,
             pass->sites.items[done - 1].layer + 1);
    }
    pass->done_values = values;
    full->must_restore = done > 0;
    return full->done_sites = done;
}

// A snapshot is smallest just after a layer's first site, when the state is one residual stream.
static bool do_site(struct full *full, struct error *error) {
    struct full_pass *pass = &full->pass;
    const struct site *site = &pass->sites.items[full->done_sites];
    if (!(site->routes != NULL ? pass_do_experts : pass_do_matrices)(pass, site, error)) {
        full->has_failed = error->fault == FAULT_INPUT;
        return false;
    }
    pass_close_weights(pass);
    pass->done_values += site_values(site);
    bool starts_layer = full->done_sites++ > 0 && site[-1].layer != site->layer;
    return !starts_layer || pass->record != NULL ||
           snapshot_offer(&full->snapshot, full->done_sites, error);
}

static bool begin_alone(void *user, size_t stage, struct error *error) {
    struct full *full = user;
    if (full->must_restore && !snapshot_restore(&full->snapshot, error)) {
        return false;
    }
    full->must_restore = false;
    return (stage == full->done_sites || do_site(full, error)) &&
           arrivals_begin(full->arrivals, stage, error);
}

static bool begin(void *user, size_t stage, struct error *error) {
    const struct full *full = user;
    return stage_run_alone(begin_alone, user, stage, full->pass.engine->threads, error);
}

static bool has_failed(const void *user) {
    const struct full *full = user;
    return full->has_failed || full->arrivals->has_found_damage;
}

static void end(void *user, bool will_resume, struct error *error) {
    snapshot_end(&((struct full *)user)->snapshot, will_resume, error);
}

static bool start(struct context *context, struct full *full, const struct calibration_run *run) {
    struct full_snapshot *snapshot = &full->snapshot;
    snapshot->pass = &full->pass;
    snapshot->path = arena_format(context->arena, "%s" ACTIVATIONS_ENDING, run->path);
    snapshot->last_time = clock_seconds();
    for (size_t index = 0; index < run->output_count; index++) {
        struct fingerprint output =
            output_fingerprint(full->pass.model, &run->outputs[index].layout, run->effort);
        snapshot->fingerprint = XXH3_64bits_withSeed(&output, sizeof output, snapshot->fingerprint);
    }
    full->stages.user = full;
    full->stages.resume = resume;
    full->stages.begin = begin;
    full->stages.has_failed = has_failed;
    full->stages.end = end;
    if (!output_path_check(full->pass.model, snapshot->path, context->error) ||
        !pass_set_up(context, &full->pass, run)) {
        return false;
    }
    full->arrivals = loading_plan(&full->pass, &full->stages);
    return true;
}

static bool attach(struct context *context, struct calibration *calibration,
                   const struct calibration_run *run, struct meter meter,
                   struct write_options *writing) {
    struct full *full = (struct full *)calibration;
    struct full_pass *pass = &full->pass;
    bool *is_put = arena_new(context->arena, bool, pass->model->tensor_count);
    const struct statistics *statistics = &pass->sites.statistics;
    for (size_t index = 0; index < statistics->importance.entry_count; index++) {
        is_put[statistics->of_entry[index]->weight - pass->model->tensors] = true;
    }
    pass->meter = meter;
    writing->stages = &full->stages;
    writing->is_put = is_put;
    writing->row_writer = &pass->writer;
    return start(context, full, run);
}

static bool measure(struct context *context, struct calibration *calibration,
                    const struct calibration_run *run) {
    struct full *full = (struct full *)calibration;
    full->pass.meter = task_begin(context->listener, "Running the text");
    struct stream stream = {full->pass.model, run->device, run->threads, .stages = &full->stages};
    bool ok = start(context, full, run) &&
              stream_to_measure(context, stream, run->path, full->pass.record == NULL);
    task_end(context->listener);
    return ok;
}

bool full_record(struct context *context, struct calibration *calibration,
                 const struct calibration_run *run, struct calibration_counts *counts) {
    struct full *full = (struct full *)calibration;
    struct context own = {arena_create_scratch(context->arena), context->error, context->listener};
    bool ok = (full->pass.record = record_begin(&own, &full->pass, run->path)) != NULL &&
              measure(&own, calibration, run) && record_finish(&own, full->pass.record, counts);
    arena_destroy(own.arena);
    return ok;
}

static bool describe(struct context *context, const struct full_request *request,
                     const struct documents *documents, int64_t tokens, struct full *full) {
    struct full_pass *pass = &full->pass;
    struct corpus corpus = {documents->items, documents->count, true, CHUNK_TOKENS, LEAST_CHUNKS};
    if (request->chunk_tokens > 0) {
        corpus = (struct corpus){documents->items, documents->count, !request->ignores_special,
                                 request->chunk_tokens, 0};
    }
    struct sample sample = {&corpus, .most_tokens = tokens};
    if (!describe_model(context, pass->model, &sample, FULL_REVISION, &pass->graph,
                        &full->snapshot.fingerprint)) {
        return false;
    }
    pass->sites = sites_find(context->arena, pass->model, &pass->graph);
    return pass->sites.count > 0 ||
           fail(context->error, FAULT_INPUT, "it has no matrix to measure");
}

static double feedback_products(const struct full_pass *pass) {
    const struct sites *sites = &pass->sites;
    double products = 0;
    for (const struct site *site = sites->items; site < sites->items + sites->count; site++) {
        products += (double)site_values(site) * (double)site_columns(site) / 2;
    }
    return pass->has_feedback ? products : 0;
}

bool full_open(struct context *context, const struct model *model,
               const struct full_request *request, struct calibration **opened,
               const char **obstacle) {
    struct arena *arena = context->arena;
    const struct calibration_text *text = &request->text;
    *opened = NULL;
    if ((*obstacle = reason_not_to_run(model)) != NULL) {
        return true;
    }
    struct full *full = arena_new(arena, struct full, 1);
    struct full_pass *pass = &full->pass;
    pass->model = model;
    int64_t tokens = text->tokens > 0 ? text->tokens : FULL_TOKENS;
    struct documents documents;
    if (!documents_read(context, &model->metadata, text, tokens, &documents)) {
        return false;
    }
    if (!describe(context, request, &documents, tokens, full)) {
        return take_as_obstacle(context, obstacle);
    }
    int64_t count = pass->graph.chunk_count * pass->graph.token_count;
    if (count + pass->graph.token_count <= tokens && (text->name != NULL || text->tokens > 0) &&
        request->chunk_tokens == 0) {
        note(context->listener, NOTE_NOTICE, "the calibration text has only %" PRId64 " tokens",
             count);
    }
    statistics_record(arena, &pass->sites.statistics, &full->keys,
                      (struct provenance){"full", FULL_REVISION, count, documents.name});
    if (request->has_feedback) {
        metadata_set_bool(arena, &full->keys, FEEDBACK_KEY, true);
    }
    pass->has_feedback = request->has_feedback;
    full->calibration = (struct calibration){
        model, &pass->graph, &pass->sites.statistics, feedback_products(pass), attach, measure};
    *opened = &full->calibration;
    return true;
}
