#include "calibrate/quick/product.h"

#include <string.h>

#include "core/support/numbers.h"

static struct product_groups empty_groups(struct arena *arena, const struct ggml_tensor *node) {
    const struct ggml_tensor *matrices = node->src[0];
    int64_t count = matrices->ne[2] * matrices->ne[3];
    return (struct product_groups){arena_new(arena, struct vector_group, count), count,
                                   matrices->ne[1], matrices->ne[0]};
}

static void add_vector(struct arena *arena, struct vector_group *group, const float *vector,
                       float *result) {
    size_t count = (size_t)group->count;
    *arena_push(arena, group->vectors, count) = vector;
    *arena_push(arena, group->results, group->count) = result;
}

struct product_groups groups_of_node(struct arena *arena, const struct ggml_tensor *node) {
    struct product_groups groups = empty_groups(arena, node);
    const struct ggml_tensor *matrices = node->src[0];
    const struct ggml_tensor *input = node->src[1];
    bool has_results = node->data != NULL; // not if the product is only measured
    for (int64_t outer = 0; outer < node->ne[2] * node->ne[3]; outer++) {
        int64_t i2 = outer % node->ne[2];
        int64_t i3 = outer / node->ne[2];
        int64_t matrix = i3 * matrices->ne[3] / node->ne[3] * matrices->ne[2] +
                         i2 * matrices->ne[2] / node->ne[2];
        for (int64_t i1 = 0; i1 < node->ne[1]; i1++) {
            matrix = routes_of(node) != NULL ? *route_at(routes_of(node), i2, i1) : matrix;
            add_vector(arena, &groups.items[matrix], vector_at(input, i1 % input->ne[1], i2, i3),
                       has_results ? vector_at(node, i1, i2, i3) : NULL);
        }
    }
    return groups;
}

struct product_groups groups_of_all_experts(struct arena *arena, const struct ggml_tensor *node,
                                            float *all_results) {
    struct product_groups groups = empty_groups(arena, node);
    const struct ggml_tensor *input = node->src[1];
    int64_t count = ggml_nrows(input);
    const float **vectors = arena_new(arena, const float *, count);
    for (int64_t index = 0; index < count; index++) {
        vectors[index] = vector_at(input, index % input->ne[1], index / input->ne[1], 0);
    }
    for (int64_t expert = 0; expert < groups.count; expert++) {
        float **results = arena_new(arena, float *, count);
        for (int64_t index = 0; index < count; index++) {
            results[index] = all_results + (expert * count + index) * groups.rows;
        }
        groups.items[expert] = (struct vector_group){vectors, results, count, NULL};
    }
    return groups;
}

void pick_routed_results(struct ggml_tensor *node, const float *all_results) {
    const struct ggml_tensor *input = node->src[1];
    for (int64_t token = 0; token < node->ne[2]; token++) {
        for (int64_t slot = 0; slot < node->ne[1]; slot++) {
            int64_t vector = *route_at(routes_of(node), token, slot) * ggml_nrows(input) +
                             token * input->ne[1] + slot % input->ne[1];
            memcpy(vector_at(node, slot, token, 0), all_results + vector * node->ne[0],
                   node->ne[0] * sizeof(float));
        }
    }
}

void groups_pack(struct product_groups *groups, float *panels) {
    for (struct vector_group *group = groups->items; group < groups->items + groups->count;
         group++) {
        if (group > groups->items && group->vectors == group[-1].vectors) {
            group->panels = group[-1].panels;
            continue;
        }
        product_pack(group->vectors, group->count, groups->columns, panels);
        group->panels = panels;
        panels += round_up(group->count, PRODUCT_PANEL) * groups->columns;
    }
}

void groups_multiply(const struct product_groups *groups, const struct device *device,
                     struct product_task rows, int64_t first_row) {
    for (int64_t done = 0; done < rows.rows;) {
        const struct vector_group *group = &groups->items[(first_row + done) / groups->rows];
        struct product_task task = rows;
        task.weights = (const char *)rows.weights + done * rows.row_bytes;
        task.first_result = (first_row + done) % groups->rows;
        task.rows = MIN(rows.rows - done, groups->rows - task.first_result);
        task.columns = groups->columns;
        task.panels = group->panels;
        task.count = group->count;
        task.results = group->results;
        device_multiply(device, &task);
        done += task.rows;
    }
}

bool is_plain_product(const struct ggml_tensor *node) {
    return node->op == GGML_OP_MUL_MAT && !ggml_is_empty(node) &&
           node->src[0]->type == GGML_TYPE_F32 && node->src[0]->nb[0] == sizeof(float) &&
           node->src[1]->type == GGML_TYPE_F32 && node->src[1]->nb[0] == sizeof(float);
}

bool multiply_activations(struct arena *arena, const struct device *device,
                          const struct ggml_tensor *node, struct scratch *panels,
                          struct error *error) {
    const struct ggml_tensor *matrices = node->src[0];
    struct product_groups all = groups_of_node(arena, node);
    for (int64_t matrix = 0; matrix < all.count; matrix++) {
        struct product_groups one = {&all.items[matrix], 1, all.rows, all.columns};
        size_t size = round_up(one.items->count, PRODUCT_PANEL) * all.columns * sizeof(float);
        if (scratch_reserve(panels, size, error) == NULL) {
            return false;
        }
        groups_pack(&one, panels->data);
        struct product_task rows = {
            .weight_type = type_of(TYPE_F32),
            .weights = vector_at(matrices, 0, matrix % matrices->ne[2], matrix / matrices->ne[2]),
            .row_bytes = matrices->nb[1],
            .rows = all.rows,
        };
        groups_multiply(&one, device, rows, 0);
    }
    return true;
}
