// A run: find the inputs; pass over the text once for each batch of Hessians that fits the memory,
// factoring and writing them after each; then probe the tensors one by one.
#include "calibrate/calibrate.h"

#include <float.h>
#include <inttypes.h>
#include <string.h>

#include "calibrate/factoring.h"
#include "calibrate/record.h"
#include "calibrate/sensitivity.h"
#include "core/support/numbers.h"
#include "core/support/path.h"

// The probes' tokens are kept from the Hessians if the text is this many times as long.
#define TEXT_PER_PROBE 8

// One matrix's turn to have its Hessian gathered.
struct turn {
    struct input *input;
    int64_t matrix;
};

struct calibration {
    struct context *context;
    const struct calibration_request *request;
    struct calibration_outcome *outcome;
    struct partial_file files[2];
    struct record records[2]; // the calibration file, then perhaps the plain one
    size_t record_count;
    struct bytes *written; // the first of those, for reading factors back

    struct runtime *runtime;
    struct inputs inputs;
    struct tokens tokens;
    int64_t chunk_tokens;
    int64_t chunk_count;
    struct turn *turns;
    size_t turn_count;
    uint64_t room;   // for the Hessians of one pass
    bool *is_probed; // by the model's tensors
};

static bool cut_text(struct calibration *run) {
    const struct calibration_request *request = run->request;
    if (!runtime_tokenize(run->context, run->runtime, request->text, request->reads_special,
                          &run->tokens)) {
        return false;
    }
    int64_t count = run->tokens.count;
    run->chunk_tokens = runtime_chunk_tokens(run->runtime);
    if (count < run->chunk_tokens || run->chunk_tokens < LEAST_CHUNK_TOKENS) {
        return fail(run->context->error, FAULT_INPUT,
                    "%s: has %" PRId64 " tokens, and one chunk takes %" PRId64
                    "; use a longer text (100,000 tokens is a good size)",
                    request->text_name, count, run->chunk_tokens);
    }
    int64_t spared = count / TEXT_PER_PROBE >= request->probe_tokens ? request->probe_tokens : 0;
    run->chunk_count = MAX((count - spared) / run->chunk_tokens, (int64_t)1);
    if (request->most_chunks > 0) {
        run->chunk_count = MIN(run->chunk_count, request->most_chunks);
    }
    run->outcome->tokens = run->chunk_count * run->chunk_tokens;
    return true;
}

static uint64_t hessian_bytes(const struct input *input) {
    return (uint64_t)input->columns * input->columns * sizeof(float);
}

static bool plan_turns(struct calibration *run) {
    const struct input *widest = NULL;
    for (size_t index = 0; index < run->inputs.count; index++) {
        struct input *input = run->inputs.items[index];
        run->outcome->input_count += input->matrix_count;
        // No expert sees more tokens than all of them do.
        if (!factor_fits(input->columns) ||
            shrinkage_for(run->outcome->tokens, input->columns) > MOST_SHRINKAGE) {
            continue;
        }
        widest = widest == NULL || input->columns > widest->columns ? input : widest;
        for (int64_t matrix = 0; matrix < input->matrix_count; matrix++) {
            *arena_push(run->context->arena, run->turns, run->turn_count) =
                (struct turn){input, matrix};
            input->matrices[matrix].has_factor = true;
        }
    }
    uint64_t spare = widest == NULL ? 0 : factoring_bytes(widest->columns);
    if (widest != NULL && run->request->memory < spare + hessian_bytes(widest)) {
        return fail(run->context->error, FAULT_USAGE,
                    "the Hessian of %s needs --memory %" PRIu64 "MiB or more", widest->owner->name,
                    (spare + hessian_bytes(widest)) / MEBIBYTE + 1);
    }
    run->room = run->request->memory - spare;
    return run->inputs.count > 0 ||
           fail(run->context->error, FAULT_INPUT, "%s: has no matrix to calibrate",
                run->request->model_path);
}

// The end of the turns that share a pass with `first`.
static size_t pass_end(const struct calibration *run, size_t first) {
    size_t end = first;
    for (uint64_t used = 0; end < run->turn_count; end++) {
        const struct turn *turn = &run->turns[end];
        used += turn->input->matrices[turn->matrix].has_factor ? hessian_bytes(turn->input) : 0;
        if (used > run->room) {
            break;
        }
    }
    return end;
}

static bool read_text(struct calibration *run, size_t first_turn) {
    int64_t passes = run->outcome->passes++;
    do {
        first_turn = pass_end(run, first_turn);
        passes++;
    } while (first_turn < run->turn_count);
    const char *label =
        arena_format(run->context->arena, "Running the text, pass %" PRId64 " of %" PRId64,
                     run->outcome->passes, passes);
    struct meter meter = task_begin(run->context->listener, label);
    uint64_t chunk_bytes = run->request->text.size * run->chunk_tokens / run->tokens.count;
    for (int64_t chunk = 0; chunk < run->chunk_count; chunk++) {
        struct tokens tokens = {run->tokens.items + chunk * run->chunk_tokens, run->chunk_tokens};
        if (!inputs_gather(&run->inputs, run->runtime, tokens, run->context->error)) {
            return false;
        }
        meter_update(meter, (chunk + 1) * chunk_bytes, run->chunk_count * chunk_bytes);
    }
    return true;
}

static bool fail_overflow(const struct calibration *run, const struct input *input) {
    return fail(
        run->context->error, FAULT_INPUT,
        "%s: the inputs of %s overflow or are NaN; if the model is in F16, calibrate it in BF16",
        run->request->model_path, input->owner->name);
}

// Decides which matrices get a factor, now that their tokens are counted.
static bool judge_samples(struct calibration *run) {
    int64_t thin_count = 0;
    int64_t bare_count = 0;
    struct turn thinnest = {0};
    double most_shrinkage = 0;
    for (size_t index = 0; index < run->inputs.count; index++) {
        struct input *input = run->inputs.items[index];
        for (int64_t matrix = 0; matrix < input->matrix_count; matrix++) {
            struct moments *moments = &input->matrices[matrix];
            double total = 0;
            for (int64_t column = 0; column < input->columns; column++) {
                total += moments->squares[column];
            }
            if (!(total <= FLT_MAX)) {
                return fail_overflow(run, input);
            }
            double shrinkage = shrinkage_for(moments->tokens, input->columns);
            moments->has_factor = moments->has_factor && shrinkage <= MOST_SHRINKAGE && total > 0;
            thin_count += shrinkage > NOTABLE_SHRINKAGE;
            bare_count += shrinkage > MOST_SHRINKAGE;
            thinnest = shrinkage > most_shrinkage ? (struct turn){input, matrix} : thinnest;
            most_shrinkage = MAX(most_shrinkage, shrinkage);
        }
    }
    if (thin_count > 0 && thinnest.input != NULL) {
        note(run->context->listener, NOTE_NOTICE,
             "too few tokens reached %" PRId64 " of %" PRId64 " inputs (%" PRId64
             " for the %" PRId64 " columns of %s), so "
             "their Hessians fall back toward the diagonal, %" PRId64
             " of them wholly; more text makes a better model",
             thin_count, run->outcome->input_count,
             thinnest.input->matrices[thinnest.matrix].tokens, thinnest.input->columns,
             thinnest.input->owner->name, bare_count);
    }
    return true;
}

static bool begin_records(struct calibration *run) {
    const struct model *model = run->request->model;
    run->is_probed = arena_new(run->context->arena, bool, model->tensor_count);
    for (size_t index = 0; index < model->tensor_count; index++) {
        run->is_probed[index] =
            run->request->probe_tokens > 0 && can_probe(run->runtime, &model->tensors[index]);
    }
    for (size_t index = 0; index < run->record_count; index++) {
        run->records[index] = (struct record){
            .file = &run->files[index],
            .is_plain = index > 0,
            .dataset = text_printable(run->context->arena,
                                      text_of(path_file_name(run->request->text_name))),
            .chunk_count = run->chunk_count,
            .chunk_tokens = run->chunk_tokens,
            .has_costs = run->is_probed,
        };
        if (!record_begin(run->context, &run->records[index], &run->inputs)) {
            return false;
        }
    }
    run->outcome->bytes = run->files[0].size;
    run->written = bytes_open_file(run->context, run->files[0].path);
    return run->written != NULL;
}

static bool factor_turn(struct calibration *run, struct turn turn) {
    struct context *context = run->context;
    struct moments *moments = &turn.input->matrices[turn.matrix];
    int64_t columns = turn.input->columns;
    int32_t *order = arena_new(context->arena, int32_t, columns);
    moments->pivots = arena_new(context->arena, float, columns);
    if (!factor_hessian(context->arena, run->inputs.blas, moments, columns, order)) {
        return fail_overflow(run, turn.input);
    }
    turn.input->factors[turn.matrix] = (struct factor){order, run->written, 0, NULL};
    run->outcome->factor_count++;
    return record_factor(context, &run->records[0], turn.input, turn.matrix,
                         (const uint16_t *)moments->hessian) &&
           keep_going(context->listener, context->error);
}

static bool make_pass(struct calibration *run, size_t first, size_t end) {
    struct arena *hessians = arena_create_scratch(run->context->arena);
    bool is_first = run->outcome->passes == 0;
    bool has_work = is_first;
    for (size_t index = first; index < end; index++) {
        const struct turn *turn = &run->turns[index];
        struct moments *moments = &turn->input->matrices[turn->matrix];
        moments->hessian =
            moments->has_factor ? arena_array(hessians, hessian_bytes(turn->input), 1) : NULL;
        has_work = has_work || moments->has_factor;
    }
    run->inputs.counts_tokens = is_first;
    bool ok = (!has_work || read_text(run, first)) &&
              (!is_first || (judge_samples(run) && begin_records(run)));
    for (size_t index = first; index < end; index++) {
        struct moments *moments = &run->turns[index].input->matrices[run->turns[index].matrix];
        ok = ok && (!moments->has_factor || factor_turn(run, run->turns[index]));
        moments->hessian = NULL;
    }
    arena_destroy(hessians);
    return ok;
}

static bool make_passes(struct calibration *run) {
    size_t first = 0;
    do {
        size_t end = pass_end(run, first);
        if (!make_pass(run, first, end)) {
            return false;
        }
        first = end;
    } while (first < run->turn_count);
    return true;
}

static bool probe_tensors(struct calibration *run) {
    const struct calibration_request *request = run->request;
    const struct model *model = request->model;
    int64_t used = run->outcome->tokens;
    used = run->tokens.count - used >= request->probe_tokens ? used : 0;
    struct meter meter = task_begin(run->context->listener, "Running probes of sensitivity");
    struct prober *prober =
        prober_start(run->context, request, &run->inputs, run->runtime,
                     (struct tokens){run->tokens.items + used, run->tokens.count - used});
    if (prober == NULL) {
        return false;
    }
    // Every probe takes about as long, so each counts as an equal share of the model.
    uint64_t count = 0;
    for (size_t index = 0; index < model->tensor_count; index++) {
        count += run->is_probed[index];
    }
    uint64_t share = model->sources[0]->size / MAX(count, (uint64_t)1);
    for (size_t index = 0; index < model->tensor_count; index++) {
        float costs[TYPE_ID_END];
        if (!run->is_probed[index]) {
            continue;
        }
        if (!probe_tensor(run->context, prober, &model->tensors[index], costs) ||
            !record_costs(run->context, &run->records[0], &model->tensors[index], costs)) {
            return false;
        }
        meter_update(meter, ++run->outcome->measured_count * share, count * share);
    }
    return true;
}

static bool measure(struct calibration *run) {
    struct context *context = run->context;
    const struct calibration_request *request = run->request;
    const struct blas *blas = blas_open(context, request->threads);
    if (blas == NULL) {
        return false;
    }
    inputs_start(&run->inputs, context->arena, request->model, blas);
    struct runtime_options options = {request->threads, request->uses_gpu, request->chunk_tokens,
                                      &run->inputs.observer};
    run->runtime = runtime_open(context, request->model_path, &options);
    return run->runtime != NULL && cut_text(run) &&
           inputs_discover(&run->inputs, run->runtime,
                           (struct tokens){run->tokens.items, LEAST_CHUNK_TOKENS},
                           context->error) &&
           plan_turns(run) && make_passes(run) &&
           (request->probe_tokens == 0 || probe_tensors(run));
}

bool calibrate(struct context *context, const struct calibration_request *request,
               struct calibration_outcome *outcome) {
    struct context own = {arena_create_scratch(context->arena), context->error, context->listener};
    *outcome = (struct calibration_outcome){0};
    struct calibration run = {.context = &own, .request = request, .outcome = outcome};
    const char *paths[] = {request->path, request->importance_path};
    bool ok = true;
    // The files are opened first, so that a wrong path costs no waiting.
    for (; ok && run.record_count < COUNT_OF(paths) && paths[run.record_count] != NULL;
         run.record_count++) {
        run.files[run.record_count].descriptor = -1;
        ok = partial_open(&own, request->model, paths[run.record_count], 0,
                          &run.files[run.record_count]);
    }
    ok = ok && measure(&run);
    for (size_t index = 0; ok && index < run.record_count; index++) {
        ok = record_finish(&run.records[index], own.error);
    }
    ok = ok && partials_publish(&own, run.files, run.record_count);
    for (size_t index = 0; !ok && index < run.record_count; index++) {
        partial_discard(&run.files[index]);
    }
    arena_destroy(own.arena);
    return ok;
}
