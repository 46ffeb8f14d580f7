#include "calibrate/full/loading.h"

// That of the first site after the position.
static size_t stage_at(const struct sites *sites, size_t position) {
    size_t stage = 0;
    while (stage < sites->count && sites->items[stage].position <= position) {
        stage++;
    }
    return stage;
}

// Sets `site_stages` to one more than the stage of each site's weights.
static void add_products(const struct full_pass *pass, struct arrivals *arrivals,
                         size_t *site_stages) {
    const struct sites *sites = &pass->sites;
    for (size_t stage = 0; stage < sites->count; stage++) {
        const struct site *site = &sites->items[stage];
        // Experts are multiplied outside the graph, and nothing is run after the last site. BF16
        // takes half the memory of F32, and its rounding is a fiftieth of a four-bit type's.
        bool is_run = site->routes == NULL && stage + 1 < sites->count;
        for (size_t index = 0; index < site->product_count; index++) {
            const struct tensor *weight = site->products[index].weight;
            arrivals_add_weight(arrivals, stage, weight, is_run ? type_of(TYPE_BF16) : NULL,
                                &pass->weights[index]);
            site_stages[weight - pass->model->tensors] = stage + 1;
        }
    }
}

struct arrivals *loading_plan(const struct full_pass *pass, struct stages *stages) {
    struct arena *arena = pass->arena;
    const struct model *model = pass->model;
    const struct sites *sites = &pass->sites;
    struct arrivals *arrivals = arena_new(arena, struct arrivals, 1);
    *arrivals = (struct arrivals){arena, pass->source, .refuses_damage = true};
    size_t *site_stages = arena_new(arena, size_t, model->tensor_count);
    size_t *stage_of_tensor = arena_new(arena, size_t, model->tensor_count);
    add_products(pass, arrivals, site_stages);
    for (size_t index = 0; index < model->tensor_count; index++) {
        size_t stage = stage_of_tensor[index] = stage_at(sites, sites->cuts->weights[index].first);
        if (stage < (site_stages[index] > 0 ? site_stages[index] : sites->count)) {
            arrivals_add_weight(arrivals, stage, &model->tensors[index], type_of(TYPE_F32), NULL);
        }
    }
    // A table is read whole, and encoded then, unless it is also a head and must wait for its site.
    for (size_t number = 0; number < sites->cuts->lookup_count; number++) {
        const struct lookup *lookup = sites->cuts->lookups[number];
        size_t index = (size_t)(lookup->table - model->tensors);
        stage_of_tensor[index] = stage_at(sites, position_of(sites->cuts, lookup->node));
        arrivals_add_lookup(arrivals, stage_of_tensor[index], number, site_stages[index] == 0);
    }
    stages->count = sites->count + 1;
    stages->stage_of_tensor = stage_of_tensor;
    arrivals_attach(arrivals, stages);
    return arrivals;
}
