#include "calibrate/quick/experts.h"

void experts_deliver(const struct schedule *schedule, size_t stage,
                     const struct ggml_tensor *routes) {
    for (size_t index = stage == 0 ? 0 : schedule->first_step[stage - 1];
         index < schedule->first_step[stage]; index++) {
        const struct step *step = &schedule->steps[index];
        if (step->all_results != NULL && (routes == NULL || routes_of(step->node) == routes)) {
            pick_routed_results(step->node, step->all_results->data);
        }
    }
}

// Marks, by the graph's tensors, those that would change with the step's routes.
static bool *find_followers(const struct pass *pass, const struct step *last) {
    const struct schedule *schedule = &pass->schedule;
    const struct ggml_tensor *tensors = pass->graph.tensors;
    bool *follows = arena_new(pass->stage_arena, bool, pass->graph.count);
    follows[base_of(routes_of(last->node)) - tensors] = true;
    for (const struct step *step = &schedule->steps[schedule->first_step[last->stage - 1]];
         step < last; step++) {
        bool *own = &follows[base_of(step->node) - tensors];
        if (step->stage < last->stage) {
            *own = *own ||
                   (step->all_results != NULL && routes_of(step->node) == routes_of(last->node));
            continue;
        }
        for (int index = 0; step->weight == NULL && index < GGML_MAX_SRC; index++) {
            struct ggml_tensor *input = step->node->src[index];
            *own = *own || (input != NULL && follows[base_of(input) - tensors]);
        }
    }
    return follows;
}

// Runs again what lies between the experts' first matrices and `last`, as the routes now say.
static bool run_between(struct pass *pass, const struct step *last, const bool *follows,
                        struct error *error) {
    const struct schedule *schedule = &pass->schedule;
    experts_deliver(schedule, last->stage, routes_of(last->node));
    for (const struct step *step = &schedule->steps[schedule->first_step[last->stage]]; step < last;
         step++) {
        if (step->weight == NULL && follows[base_of(step->node) - pass->graph.tensors] &&
            !pass_compute(pass, step, error)) {
            return false;
        }
    }
    return true;
}

// The mean squares of the input's vectors in some slots, over all tokens.
static const float *means_in_slots(struct arena *arena, const struct ggml_tensor *input,
                                   int64_t first_slot, int64_t slots) {
    struct vector_group group = {.count = slots * input->ne[2]};
    group.vectors = arena_new(arena, const float *, group.count);
    for (int64_t index = 0; index < group.count; index++) {
        group.vectors[index] = vector_at(input, first_slot + index % slots, index / slots, 0);
    }
    float *means = arena_new(arena, float, input->ne[0]);
    mean_squares(&group, input->ne[0], means);
    return means;
}

static bool visit_every_expert(struct pass *pass, const struct step *step, const float **priors,
                               struct error *error) {
    const struct ggml_tensor *routes = routes_of(step->node);
    const bool *follows = find_followers(pass, step);
    int64_t experts = step->node->src[0]->ne[2];
    int64_t slots = routes->ne[0];
    int64_t count = slots * routes->ne[1];
    int32_t *chosen = arena_new(pass->stage_arena, int32_t, count);
    for (int64_t index = 0; index < count; index++) {
        chosen[index] = *route_at(routes, index / slots, index % slots);
    }
    for (int64_t first = 0; first < experts; first += slots) {
        for (int64_t index = 0; index < count; index++) {
            *route_at(routes, index / slots, index % slots) =
                (int32_t)((first + index % slots) % experts);
        }
        if (!run_between(pass, step, follows, error)) {
            return false;
        }
        for (int64_t slot = 0; slot < slots && first + slot < experts; slot++) {
            priors[first + slot] = means_in_slots(pass->stage_arena, step->node->src[1], slot, 1);
        }
    }
    for (int64_t index = 0; index < count; index++) {
        *route_at(routes, index / slots, index % slots) = chosen[index];
    }
    return run_between(pass, step, follows, error);
}

// Whether the stage before this step's multiplied all experts for the same routes.
static bool follows_all_experts(const struct schedule *schedule, const struct step *step) {
    bool follows = false;
    for (const struct step *earlier = step;
         earlier-- > schedule->steps && earlier->stage + 1 >= step->stage;) {
        follows = follows || (earlier->stage < step->stage && earlier->all_results != NULL &&
                              routes_of(earlier->node) == routes_of(step->node));
    }
    return follows;
}

const float *const *expert_priors(struct pass *pass, const struct step *step, struct error *error) {
    const struct ggml_tensor *input = step->node->src[1];
    int64_t experts = step->node->src[0]->ne[2];
    const float **priors = arena_new(pass->stage_arena, const float *, experts);
    if (input->ne[1] == step->node->ne[1] && follows_all_experts(&pass->schedule, step)) {
        return visit_every_expert(pass, step, priors, error) ? priors : NULL;
    }
    const float *means = means_in_slots(pass->stage_arena, input, 0, input->ne[1]);
    for (int64_t expert = 0; expert < experts; expert++) {
        priors[expert] = means;
    }
    return priors;
}
