#include "calibrate/layers/cuts.h"

#include <ggml-impl.h>
#include <stdlib.h>

#include "core/support/numbers.h"

// Reading this many unwanted values costs about as much as one more request.
#define LOOKUP_GAP_VALUES (1 << 17)

static bool is_computed(const struct ggml_tensor *node) {
    return !ggml_op_is_empty(node->op) && (node->flags & GGML_TENSOR_FLAG_COMPUTE) != 0;
}

static void start_lives(struct cuts *cuts) {
    for (size_t index = 0; index < cuts->graph->count; index++) {
        const struct ggml_tensor *tensor = &cuts->graph->tensors[index];
        cuts->lives[index].first_write = NO_POSITION;
        if (tensor->op == GGML_OP_NONE && tensor->view_src == NULL && !is_graph_input(tensor)) {
            cuts->lives[index].weight = model_tensor(cuts->model, tensor->name);
        }
        cuts->result = is_computed(tensor) ? index : cuts->result;
    }
    for (size_t index = 0; index < cuts->model->tensor_count; index++) {
        cuts->weights[index].first = NO_POSITION;
    }
}

// From the result back to the inputs. A write to a cache that nothing reads afterwards is not run.
static void find_lives(struct cuts *cuts, const size_t *supplied_at) {
    struct ggml_tensor *tensors = cuts->graph->tensors;
    life_of(cuts, &tensors[cuts->result])->last_read = cuts->graph->count;
    for (size_t index = cuts->graph->count; index-- > 0;) {
        struct ggml_tensor *node = &tensors[index];
        struct life *written = life_of(cuts, node);
        if (!is_computed(node) || written->last_read <= index) {
            continue;
        }
        cuts->lives[index].is_run = supplied_at == NULL || supplied_at[index] == 0;
        size_t position = cuts->lives[index].is_run ? index : supplied_at[index];
        written->first_write = position;
        written->last_write = MAX(written->last_write, position);
        for (int source = 0; source < GGML_MAX_SRC; source++) {
            if (node->src[source] != NULL) {
                struct life *read = life_of(cuts, node->src[source]);
                read->last_read = MAX(read->last_read, position);
            }
        }
    }
}

static int compare_rows(const void *left, const void *right) {
    int32_t a = *(const int32_t *)left;
    int32_t b = *(const int32_t *)right;
    return (a > b) - (a < b);
}

// NULL if the node is no lookup.
static struct lookup *find_lookup(struct arena *arena, const struct cuts *cuts,
                                  struct ggml_tensor *node) {
    if (node->op != GGML_OP_GET_ROWS || node->type != GGML_TYPE_F32 || ggml_is_empty(node)) {
        return NULL;
    }
    struct ggml_tensor *numbers = node->src[1];
    const struct tensor *table = cuts->lives[position_of(cuts, node->src[0])].weight;
    if (table == NULL || tensor_rows(table) != table->shape[1] ||
        base_of(numbers)->op != GGML_OP_NONE || !is_graph_input(base_of(numbers)) ||
        life_of(cuts, numbers)->first_write != NO_POSITION || !ggml_is_contiguous(numbers)) {
        return NULL;
    }
    size_t size = ggml_nbytes(numbers);
    size_t count = cuts->graph->chunk_count * ggml_nelements(numbers);
    int32_t *rows = arena_new(arena, int32_t, count);
    for (int64_t chunk = 0; chunk < cuts->graph->chunk_count; chunk++) {
        const char *data = graph_leaf_data(cuts->graph, base_of(numbers), chunk);
        if (data != NULL) {
            memcpy((char *)rows + chunk * size, data + numbers->view_offs, size);
        }
    }
    qsort(rows, count, sizeof *rows, compare_rows);
    struct lookup lookup = {node, table, rows, 1};
    for (size_t index = 1; index < count; index++) {
        if (rows[index] != rows[lookup.row_count - 1]) {
            rows[lookup.row_count++] = rows[index];
        }
    }
    bool is_inside = rows[0] >= 0 && rows[lookup.row_count - 1] < table->shape[1];
    return is_inside ? arena_copy(arena, &lookup, sizeof lookup) : NULL;
}

// Notes the node's weights. Returns whether all that it reads follows from the inputs alone.
static bool note_sources(struct cuts *cuts, size_t position) {
    struct ggml_tensor *node = &cuts->graph->tensors[position];
    bool is_constant = true;
    for (int index = 0; index < GGML_MAX_SRC; index++) {
        struct ggml_tensor *source = node->src[index];
        const struct life *life = source == NULL || source == node ? NULL : life_of(cuts, source);
        if (life != NULL && life->weight != NULL) {
            struct weight_use *use = &cuts->weights[life->weight - cuts->model->tensors];
            bool is_product = node->op == GGML_OP_MUL_MAT || node->op == GGML_OP_MUL_MAT_ID;
            use->first = MIN(use->first, position);
            use->last = position;
            use->needs_floats |= !is_product || index > 0 || source->view_src != NULL;
        }
        is_constant &= life == NULL || life->is_constant ||
                       (life->weight == NULL && life->first_write == NO_POSITION);
    }
    return is_constant;
}

static void measure_cuts(struct arena *arena, struct cuts *cuts) {
    size_t count = cuts->graph->count;
    int64_t *rewritten = arena_new(arena, int64_t, count + 2);
    for (size_t index = 0; index < count; index++) {
        const struct life *life = &cuts->lives[index];
        if (!life->is_constant && life->first_write != NO_POSITION) {
            uint64_t size = ggml_nbytes(&cuts->graph->tensors[index]);
            cuts->state_bytes[life->first_write + 1] += size;
            cuts->state_bytes[life->last_read + 1] -= size;
            rewritten[life->first_write + 1]++;
            rewritten[life->last_write + 1]--;
        }
    }
    for (size_t index = 1; index <= count; index++) {
        cuts->state_bytes[index] += cuts->state_bytes[index - 1];
        rewritten[index] += rewritten[index - 1];
        cuts->is_clean[index] = rewritten[index] == 0;
    }
}

struct cuts *cuts_find(struct arena *arena, const struct model *model, const struct graph *graph,
                       const size_t *supplied_at) {
    struct cuts *cuts = arena_new(arena, struct cuts, 1);
    *cuts = (struct cuts){
        .model = model,
        .graph = graph,
        .lives = arena_new(arena, struct life, graph->count),
        .weights = arena_new(arena, struct weight_use, model->tensor_count),
        .state_bytes = arena_new(arena, uint64_t, graph->count + 2),
        .is_clean = arena_new(arena, bool, graph->count + 1),
    };
    start_lives(cuts);
    find_lives(cuts, supplied_at);
    for (size_t index = 0; index < graph->count; index++) {
        struct life *life = &cuts->lives[index];
        if (!life->is_run) {
            continue;
        }
        bool is_written_once = life->first_write == index && life->last_write == index;
        life->lookup = is_written_once ? find_lookup(arena, cuts, &graph->tensors[index]) : NULL;
        if (life->lookup != NULL) {
            *arena_push(arena, cuts->lookups, cuts->lookup_count) = life->lookup;
        }
        life->is_constant = life->lookup != NULL || (note_sources(cuts, index) && is_written_once);
    }
    measure_cuts(arena, cuts);
    return cuts;
}

size_t cuts_narrowest(const struct cuts *cuts, size_t first, size_t last) {
    size_t best = last;
    for (size_t cut = last; cut-- > first;) {
        if (cuts->is_clean[cut] && cuts->state_bytes[cut] < cuts->state_bytes[best]) {
            best = cut;
        }
    }
    return best;
}

void lookup_runs(const struct lookup *lookup, void (*take)(void *user, int64_t first, int64_t rows),
                 void *user) {
    int64_t gap = LOOKUP_GAP_VALUES / lookup->table->shape[0] + 1;
    const int32_t *rows = lookup->rows;
    for (size_t first = 0, last = 0; last < lookup->row_count; last++) {
        if (last + 1 == lookup->row_count || rows[last + 1] - rows[last] > gap) {
            take(user, rows[first], rows[last] - rows[first] + 1);
            first = last + 1;
        }
    }
}

size_t lookup_find(const struct lookup *lookup, int64_t row) {
    size_t low = 0;
    for (size_t high = lookup->row_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (lookup->rows[middle] < row) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}
