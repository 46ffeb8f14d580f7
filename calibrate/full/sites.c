#include "calibrate/full/sites.h"

#include <string.h>

#include "quantize/roles.h"

// How many tensors after a product its result may be added to the residual stream.
#define RESIDUAL_REACH 8

// The matrix that the node multiplies, if it may be quantized; or NULL.
static const struct tensor *weight_of(const struct cuts *cuts, struct ggml_tensor *node) {
    if (!cuts->lives[position_of(cuts, node)].is_run || ggml_is_empty(node) ||
        (node->op != GGML_OP_MUL_MAT && node->op != GGML_OP_MUL_MAT_ID) ||
        node->src[1]->type != GGML_TYPE_F32) {
        return NULL;
    }
    const struct tensor *weight = life_of(cuts, node->src[0])->weight;
    bool is_rows = weight != NULL && node->src[0]->ne[0] == weight->shape[0] &&
                   node->src[0]->nb[0] == sizeof(float) && node->src[0]->type == GGML_TYPE_F32;
    return is_rows && reason_never_quantized(weight) == NULL ? weight : NULL;
}

static struct ggml_tensor *routes_if_separable(const struct cuts *cuts, struct ggml_tensor *node,
                                               const struct tensor *weight) {
    const struct weight_use *use = &cuts->weights[weight - cuts->model->tensors];
    bool is_whole = ggml_is_contiguous(node->src[0]) && node->src[0]->ne[1] == weight->shape[1] &&
                    ggml_nelements(node->src[0]) == tensor_count(weight);
    return is_whole && use->first == use->last ? routes_of(node) : NULL;
}

// Follows a product's result, past a bias, to the sum with something that is older.
static struct ggml_tensor *find_residual(const struct cuts *cuts, struct ggml_tensor *product) {
    size_t start = position_of(cuts, product);
    struct ggml_tensor *result = product;
    for (size_t index = start + 1; index < start + RESIDUAL_REACH && index < cuts->graph->count;
         index++) {
        struct ggml_tensor *node = &cuts->graph->tensors[index];
        if (node->op != GGML_OP_ADD || !cuts->lives[index].is_run ||
            (node->src[0] != result && node->src[1] != result)) {
            continue;
        }
        struct ggml_tensor *other = node->src[node->src[0] == result];
        const struct life *life = life_of(cuts, other);
        if (life->weight == NULL) {
            bool fits = ggml_are_same_shape(other, product) && other->type == GGML_TYPE_F32;
            return fits && is_state(life, start) && life->last_write < start ? other : NULL;
        }
        result = node;
    }
    return NULL;
}

static struct site *site_for(struct arena *arena, struct sites *sites, struct ggml_tensor *node,
                             const struct tensor *weight) {
    struct ggml_tensor *routes = routes_if_separable(sites->cuts, node, weight);
    for (size_t index = sites->count; index-- > 0;) {
        if (sites->items[index].input == node->src[1] && sites->items[index].routes == routes) {
            sites->items[index].residual = NULL;
            return &sites->items[index];
        }
    }
    int64_t layer = layer_of(weight->name);
    struct site site = {
        .position = position_of(sites->cuts, node),
        .input = node->src[1],
        .routes = routes,
        .residual = find_residual(sites->cuts, node),
        .is_plain = true,
        .layer = layer >= 0 || sites->count == 0 ? layer : sites->items[sites->count - 1].layer,
    };
    *arena_push(arena, sites->items, sites->count) = site;
    return &sites->items[sites->count - 1];
}

// "attn_q.weight" for "blk.3.attn_q.weight".
static const char *role_name(const char *name) {
    return layer_of(name) >= 0 ? strchr(name + strlen("blk."), '.') : name;
}

static void find_roles(struct arena *arena, struct sites *sites) {
    struct map latest = {0};
    for (size_t index = 0; index < sites->count; index++) {
        struct site *site = &sites->items[index];
        size_t before =
            map_put(arena, &latest, text_of(role_name(site->products->weight->name)), index);
        site->role = before == MAP_ABSENT ? index : sites->items[before].role;
        site->rank = before == MAP_ABSENT ? 0 : sites->items[before].rank + 1;
    }
}

struct sites sites_find(struct arena *arena, const struct model *model, const struct graph *graph) {
    struct sites sites = {.cuts = cuts_find(arena, model, graph, NULL)};
    bool *has_site = arena_new(arena, bool, model->tensor_count);
    size_t *supplied_at = arena_new(arena, size_t, graph->count);
    for (struct ggml_tensor *node = graph->tensors; node < graph->tensors + graph->count; node++) {
        const struct tensor *weight = weight_of(sites.cuts, node);
        if (weight == NULL || has_site[weight - model->tensors]) {
            continue;
        }
        has_site[weight - model->tensors] = true;
        struct site *site = site_for(arena, &sites, node, weight);
        site->is_plain &= node->src[0]->view_src == NULL && tensor_rows(weight) == node->ne[0];
        *arena_push(arena, site->products, site->product_count) =
            (struct site_product){node, weight, statistic_new(arena, weight)};
        supplied_at[node - graph->tensors] = site->routes != NULL ? site->position : 0;
    }
    sites.cuts = cuts_find(arena, model, graph, supplied_at);
    find_roles(arena, &sites);
    sites.statistics.of_entry = arena_new(arena, struct statistic *, model->tensor_count);
    for (struct site *site = sites.items; site < sites.items + sites.count; site++) {
        for (size_t index = 0; index < site->product_count; index++) {
            statistics_add_entry(arena, &sites.statistics, site->products[index].weight,
                                 &site->products[index].statistic);
        }
    }
    return sites;
}
