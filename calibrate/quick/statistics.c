#include "calibrate/quick/statistics.h"

#include <float.h>
#include <string.h>

// The statistic of an earlier step of the same stage that meets the same vectors, or NULL.
static struct statistic *find_sibling(const struct model *model, const struct schedule *schedule,
                                      const struct statistics *statistics, const int *uses,
                                      size_t index) {
    const struct step *step = &schedule->steps[index];
    for (size_t other = schedule->first_step[step->stage]; other < index; other++) {
        const struct step *sibling = &schedule->steps[other];
        if (statistics->of_step[other] != NULL && uses[step->weight - model->tensors] == 1 &&
            uses[sibling->weight - model->tensors] == 1 &&
            sibling->node->src[1] == step->node->src[1] &&
            routes_of(sibling->node) == routes_of(step->node) &&
            matrices_of(sibling->weight) == matrices_of(step->weight) &&
            (routes_of(step->node) != NULL || matrices_of(step->weight) == 1)) {
            return statistics->of_step[other];
        }
    }
    return NULL;
}

struct statistic statistic_new(struct arena *arena, const struct tensor *weight) {
    return (struct statistic){weight,
                              arena_new(arena, float, matrices_of(weight) * weight->shape[0]),
                              arena_new(arena, float, matrices_of(weight))};
}

static struct statistic *new_statistic(struct arena *arena, const struct tensor *weight) {
    struct statistic statistic = statistic_new(arena, weight);
    return arena_copy(arena, &statistic, sizeof statistic);
}

void statistics_add_entry(struct arena *arena, struct statistics *statistics,
                          const struct tensor *weight, struct statistic *statistic) {
    struct importance_file *file = &statistics->importance;
    map_put(arena, &file->index, text_of(weight->name), file->entry_count);
    statistics->of_entry[file->entry_count] = statistic;
    *arena_push(arena, file->entries, file->entry_count) = (struct importance_entry){
        weight->name, statistic->means, matrices_of(weight) * weight->shape[0]};
}

void statistics_plan(struct arena *arena, const struct model *model,
                     const struct schedule *schedule, struct statistics *statistics) {
    *statistics = (struct statistics){
        .of_step = arena_new(arena, struct statistic *, schedule->step_count),
        .of_entry = arena_new(arena, struct statistic *, model->tensor_count),
    };
    int *uses = arena_new(arena, int, model->tensor_count);
    for (size_t index = 0; index < schedule->step_count; index++) {
        if (schedule->steps[index].is_measured) {
            uses[schedule->steps[index].weight - model->tensors]++;
        }
    }
    for (size_t index = 0; index < schedule->step_count; index++) {
        const struct step *step = &schedule->steps[index];
        if (!step->is_measured) {
            continue;
        }
        size_t entry = map_get(&statistics->importance.index, text_of(step->weight->name));
        struct statistic *shared = find_sibling(model, schedule, statistics, uses, index);
        struct statistic *statistic = shared != NULL        ? shared
                                      : entry != MAP_ABSENT ? statistics->of_entry[entry]
                                                            : new_statistic(arena, step->weight);
        if (entry == MAP_ABSENT) {
            statistics_add_entry(arena, statistics, step->weight, statistic);
        }
        statistics->of_step[index] = shared != NULL ? NULL : statistic;
    }
}

static void add_squares(const struct vector_group *group, int64_t columns, double *sums) {
    for (int64_t index = 0; index < group->count; index++) {
        const float *vector = group->vectors[index];
#pragma omp simd
        for (int64_t column = 0; column < columns; column++) {
            sums[column] += (double)vector[column] * vector[column];
        }
    }
}

void mean_squares(const struct vector_group *group, int64_t columns, float *means) {
    for (int64_t column = 0; column < columns; column++) {
        means[column] = 0;
    }
    float weight = 1 / (float)group->count;
    for (int64_t index = 0; index < group->count; index++) {
        const float *vector = group->vectors[index];
#pragma omp simd
        for (int64_t column = 0; column < columns; column++) {
            means[column] += weight * vector[column] * vector[column];
        }
    }
}

bool means_of_sums(const double *sums, double seen, const float *prior, int64_t columns,
                   float *means, float *count) {
    double total = 0;
    for (int64_t column = 0; column < columns; column++) {
        total += sums[column];
    }
    double missing = seen < LEAST_VECTORS ? LEAST_VECTORS - seen : 0;
    double flat = seen > 0 ? total / seen / (double)columns : 0;
    *count = (float)(seen + missing);
    total = 0;
    for (int64_t column = 0; column < columns; column++) {
        means[column] =
            (float)(sums[column] + missing * (prior != NULL ? prior[column] : flat)) / *count;
        total += means[column];
    }
    // Inputs that are all zero say nothing, as in an importance file.
    for (int64_t column = 0; total == 0 && column < columns; column++) {
        means[column] = 1;
    }
    return total <= FLT_MAX;
}

// Takes the group into the running means of one matrix. `sums` is room for one of each column.
static bool add_group(const struct vector_group *group, const float *prior, int64_t columns,
                      double *sums, float *means, float *count) {
    for (int64_t column = 0; column < columns; column++) {
        sums[column] = (double)means[column] * *count;
    }
    add_squares(group, columns, sums);
    return means_of_sums(sums, (double)*count + (double)group->count, prior, columns, means, count);
}

bool statistic_add(struct arena *arena, struct statistic *statistic, const struct step *step,
                   const struct product_groups *groups, const float *const *priors) {
    double *sums = arena_new(arena, double, groups->columns);
    int64_t matrix_rows = statistic->weight->shape[1];
    bool is_finite = true;
    for (int64_t index = 0; index < groups->count; index++) {
        // The graph may see a weight's matrices as more, or as fewer, than the file does.
        int64_t first_row = step->first_row + index * groups->rows;
        for (int64_t matrix = first_row / matrix_rows;
             matrix * matrix_rows < first_row + groups->rows; matrix++) {
            is_finite =
                add_group(&groups->items[index], priors == NULL ? NULL : priors[index],
                          groups->columns, sums, statistic->means + matrix * groups->columns,
                          &statistic->counts[matrix]) &&
                is_finite;
        }
    }
    return is_finite;
}

bool fail_activation(const struct tensor *weight, struct error *error) {
    const char *name = weight->name;
    const char *number = strstr(name, "blk.");
    const char *layer = number == NULL ? "" : number + strlen("blk.");
    return fail(error, FAULT_INPUT,
                "an activation is NaN or overflows %s%.*s, at the input of %s; weights before that "
                "are damaged, or the config does not fit them: download or save the model again",
                number == NULL ? "outside the layers" : "in layer ",
                (int)strspn(layer, "0123456789"), layer, name);
}
