#include "calibrate/full/record.h"

#include "gguf/partial.h"

// Where a site's factors go.
struct places {
    size_t order; // the tensors' numbers in the plan
    size_t factor;
    size_t pivots;
};

struct record {
    const struct full_pass *pass;
    struct partial_file file;
    struct plan plan;
    struct layout layout;
    struct places *places; // by the sites; zeros for one that has no factor
    int64_t factor_count;  // of those that are not zeros
    bool is_finished;
};

// A stack that shares its vectors between its matrices has one factor, for the first.
static int64_t factors_of(const struct site *site) {
    return site->routes != NULL ? matrices_of(site->products->weight) : 1;
}

// Returns its number in the plan.
static size_t add_tensor(struct arena *arena, struct record *record, const struct tensor *subject,
                         const char *suffix, enum type_id id, int64_t columns, int64_t rows) {
    struct tensor *tensor = arena_new(arena, struct tensor, 1);
    // A piece of no source: the layout asks only for its type.
    struct stored *stored = arena_new(arena, struct stored, 1);
    *stored = (struct stored){.rank = 1, .shape = {columns * rows}, .type = type_of(id)};
    struct piece piece = {.view = view_of(stored)};
    *tensor = (struct tensor){
        .name = arena_format(arena, "%s%s", subject->name, suffix),
        .rank = 2,
        .shape = {columns, rows, 1, 1},
        .type = stored->type,
        .pieces = arena_copy(arena, &piece, sizeof piece),
        .piece_count = 1,
    };
    *arena_push(arena, record->plan.tensors, record->plan.tensor_count) =
        (struct planned_tensor){.source = tensor, .name = tensor->name, .type = tensor->type};
    return record->plan.tensor_count - 1;
}

// The importance comes first, two tensors for each entry.
static void plan_tensors(struct arena *arena, struct record *record) {
    const struct sites *sites = &record->pass->sites;
    for (size_t index = 0; index < sites->statistics.importance.entry_count; index++) {
        const struct tensor *weight = sites->statistics.of_entry[index]->weight;
        add_tensor(arena, record, weight, SUMS_SUFFIX, TYPE_F32, weight->shape[0],
                   matrices_of(weight));
        add_tensor(arena, record, weight, COUNTS_SUFFIX, TYPE_F32, 1, matrices_of(weight));
    }
    for (size_t number = 0; number < sites->count; number++) {
        const struct site *site = &sites->items[number];
        const struct tensor *owner = site->products->weight;
        int64_t count = factors_of(site);
        if (!pass_moments_shape(record->pass, site, false).has_hessian) {
            continue;
        }
        add_tensor(arena, record, owner, MATRICES_SUFFIX, TYPE_I32, count, 1);
        struct places *places = &record->places[number];
        places->order =
            add_tensor(arena, record, owner, ORDER_SUFFIX, TYPE_I32, site_columns(site), count);
        places->factor = add_tensor(arena, record, owner, FACTOR_SUFFIX, TYPE_BF16,
                                    factor_coefficient_count(site_columns(site)), count);
        places->pivots =
            add_tensor(arena, record, owner, PIVOTS_SUFFIX, TYPE_F32, site_columns(site), count);
        for (size_t index = 1; index < site->product_count; index++) {
            const char *name = site->products[index].weight->name;
            metadata_set_string(arena, &record->plan.metadata,
                                arena_format(arena, SHARED_INPUT_PREFIX "%s", name), owner->name);
        }
    }
}

static void discard(void *resource) {
    struct record *record = resource;
    if (!record->is_finished) {
        partial_discard(&record->file);
    }
}

struct record *record_begin(struct context *context, const struct full_pass *pass,
                            const char *path) {
    struct arena *arena = context->arena;
    struct record *record = arena_new(arena, struct record, 1);
    record->pass = pass;
    record->places = arena_new(arena, struct places, pass->sites.count);
    record->plan.name = CALIBRATION_TYPE;
    metadata_set_string(arena, &record->plan.metadata, "general.type", CALIBRATION_TYPE);
    metadata_set_u32(arena, &record->plan.metadata, CALIBRATION_VERSION_KEY, CALIBRATION_VERSION);
    plan_tensors(arena, record);
    record->file.descriptor = -1;
    bool ok =
        importance_keys(context, pass->model, &pass->sites.statistics, &pass->graph,
                        &record->plan.metadata) &&
        gguf_lay_out(context, &record->plan, path, &(struct layout_options){0}, &record->layout) &&
        partial_open(context, pass->model, path, record->layout.size, &record->file);
    arena_defer(arena, discard, record);
    return ok && partial_empty(&record->file, context->error) &&
                   partials_reserve(&record->file, 1, context->error)
               ? record
               : NULL;
}

const struct plan *record_trial_plan(struct arena *arena, const struct full_pass *pass) {
    struct plan *plan = arena_new(arena, struct plan, 1);
    for (size_t number = 0; number < pass->sites.count; number++) {
        const struct statistic *statistic = &pass->sites.items[number].products->statistic;
        *arena_push(arena, plan->tensors, plan->tensor_count) =
            (struct planned_tensor){statistic->weight, statistic->weight->name, type_of(TYPE_Q4_0),
                                    .importance = statistic->means};
    }
    return plan;
}

// One of the equal parts of a tensor.
static bool write_part(struct record *record, size_t tensor, int64_t part, const void *data,
                       size_t size, struct error *error) {
    return partial_write(&record->file, record->layout.offsets[tensor] + part * size, data, size,
                         error);
}

bool record_factor(struct record *record, const struct site *site, int64_t matrix,
                   const struct factor *factor, struct error *error) {
    struct places places = record->places[site - record->pass->sites.items];
    if (places.factor == 0) {
        return true;
    }
    struct arena *arena = arena_create_scratch(record->pass->arena);
    int64_t columns = site_columns(site);
    int32_t *order = arena_new(arena, int32_t, columns);
    float *pivots = arena_new(arena, float, columns);
    for (int32_t column = 0; column < columns; column++) {
        order[column] = factor != NULL ? factor->order[column] : column;
        // Without a factor, U is the identity and D the importance.
        pivots[column] = factor != NULL
                             ? factor->pivots[column]
                             : site->products->statistic.means[matrix * columns + column];
    }
    size_t size = factor_coefficient_count(columns) * sizeof(uint16_t);
    void *coefficients = arena_array(arena, size, 1);
    record->factor_count += factor != NULL;
    bool ok =
        (factor == NULL || bytes_read(factor->bytes, factor->offset, size, coefficients, error)) &&
        write_part(record, places.order - 1, matrix, &(int32_t){(int32_t)matrix}, sizeof(int32_t),
                   error) &&
        write_part(record, places.order, matrix, order, columns * sizeof *order, error) &&
        write_part(record, places.pivots, matrix, pivots, columns * sizeof *pivots, error) &&
        write_part(record, places.factor, matrix, coefficients, size, error);
    arena_destroy(arena);
    return ok;
}

// The file holds sums, which its readers divide by the counts.
static bool write_importance(struct record *record, size_t entry, struct error *error) {
    const struct statistic *statistic = record->pass->sites.statistics.of_entry[entry];
    int64_t columns = statistic->weight->shape[0];
    int64_t matrices = matrices_of(statistic->weight);
    struct arena *arena = arena_create_scratch(record->pass->arena);
    float *sums = arena_new(arena, float, matrices *columns);
    for (int64_t index = 0; index < matrices * columns; index++) {
        sums[index] = statistic->means[index] * statistic->counts[index / columns];
    }
    bool ok =
        write_part(record, 2 * entry, 0, sums, matrices * columns * sizeof *sums, error) &&
        write_part(record, 2 * entry + 1, 0, statistic->counts, matrices * sizeof(float), error);
    arena_destroy(arena);
    return ok;
}

bool record_finish(struct context *context, struct record *record,
                   struct calibration_counts *counts) {
    const struct full_pass *pass = record->pass;
    bool ok = true;
    for (size_t entry = 0; ok && entry < pass->sites.statistics.importance.entry_count; entry++) {
        ok = write_importance(record, entry, context->error);
    }
    *counts = (struct calibration_counts){record->layout.size,
                                          pass->graph.chunk_count * pass->graph.token_count, 0,
                                          record->factor_count};
    for (size_t number = 0; number < pass->sites.count; number++) {
        counts->inputs += factors_of(&pass->sites.items[number]);
    }
    struct text header = record->layout.files[0].header;
    return record->is_finished =
               ok && partial_write(&record->file, 0, header.data, header.size, context->error) &&
               partial_sync(&record->file, context->error) &&
               partials_publish(context, &record->file, 1);
}
