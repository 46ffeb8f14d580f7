#include "run/likeness.h"

#include <inttypes.h>
#include <string.h>

#include "core/support/numbers.h"
#include "core/support/path.h"
#include "core/tensors/difference.h"
#include "quantize/recipes.h"
#include "quantize/signature.h"

#define MOST_COMPARED 8
#define FILE_TYPE "general.file_type"

static bool have_one_key(const struct model *file, const struct plan *plan, const char *key) {
    return equals(metadata_string(&file->metadata, key, ""),
                  metadata_string(&plan->metadata, key, ""));
}

// Pruning may have left tensors out of either.
static bool have_one_outline(const struct model *file, const struct plan *plan) {
    for (size_t index = 0; index < plan->tensor_count; index++) {
        const struct tensor *tensor = model_tensor(file, plan->tensors[index].name);
        if (tensor != NULL && !tensors_have_one_shape(tensor, plan->tensors[index].source)) {
            return false;
        }
    }
    return have_one_key(file, plan, "general.architecture");
}

bool is_same_model(struct context *context, const struct model *file, const struct plan *plan,
                   bool *is_same) {
    *is_same = have_one_outline(file, plan);
    for (size_t index = 0, compared = 0;
         *is_same && compared < MOST_COMPARED && index < plan->tensor_count; index++) {
        const struct tensor *tensor = model_tensor(file, plan->tensors[index].name);
        if (tensor == NULL || tensor->type->kind != KIND_FLOAT) {
            continue;
        }
        float values[2][FIRST_VALUES];
        int64_t counts[2];
        if (!tensor_first_values(tensor, values[0], &counts[0], context->error) ||
            !tensor_first_values(plan->tensors[index].source, values[1], &counts[1],
                                 context->error)) {
            return false;
        }
        struct difference sums = {0};
        difference_add(&sums, values[0], values[1], NULL, MIN(counts[0], counts[1]));
        // Rounding to nearest errs by less than three times what is typical.
        *is_same =
            difference_ratio_above_floor(sums, tensor->type) <= 3 * tensor->type->typical_error;
        compared++;
    }
    return true;
}

bool is_earlier_result(struct context *context, const struct model *file, const struct plan *plan,
                       bool *is_result) {
    int64_t type = metadata_integer(&file->metadata, FILE_TYPE, -1);
    if (type == metadata_integer(&plan->metadata, FILE_TYPE, -1)) {
        *is_result = have_one_outline(file, plan) && have_one_key(file, plan, "general.name");
        return *is_result || is_same_model(context, file, plan, is_result);
    }
    const struct recipe *recipe = recipe_find(arena_format(context->arena, "%" PRId64, type));
    const char *name = path_file_name(file->name);
    *is_result = false;
    return (recipe != NULL && strcasestr(name, recipe->name) != NULL &&
            strcasestr(name, plan->name) == NULL) ||
           is_same_model(context, file, plan, is_result);
}
