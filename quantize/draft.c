#include "quantize/draft.h"

#include <stdlib.h>
#include <string.h>

#include "quantize/roles.h"

#define QUANTIZATION_VERSION 2

// llama-quantize's order: what is in no layer, then layer by layer, each by name.
static int compare_tensors(const void *left, const void *right) {
    const char *a = ((const struct planned_tensor *)left)->name;
    const char *b = ((const struct planned_tensor *)right)->name;
    int64_t difference = layer_of(a) - layer_of(b);
    return difference != 0 ? (difference > 0) - (difference < 0) : strcmp(a, b);
}

bool draft_make(struct context *context, const struct model *model,
                const struct quantize_request *request, struct draft *draft) {
    struct arena *arena = context->arena;
    *draft = (struct draft){.model = model, .request = request, .plan = plan_copy(arena, model)};
    struct plan *plan = &draft->plan;
    if (!request->keep_order) {
        qsort(plan->tensors, plan->tensor_count, sizeof *plan->tensors, compare_tensors);
    }
    // Both keys take their places now, so that their order is the same in one step or in two.
    metadata_set_u32(arena, &plan->metadata, "general.quantization_version", QUANTIZATION_VERSION);
    if (metadata_get(&plan->metadata, "general.file_type") == NULL) {
        metadata_set_u32(arena, &plan->metadata, "general.file_type", 0);
    }
    if (request->leave_head && model_tensor(model, HEAD_NAME) == NULL) {
        note(context->listener, NOTE_NOTICE,
             "there is no " HEAD_NAME " to leave; for a head tied to the embeddings, use "
             "--token-embedding-type");
    }
    draft->overrides = arena_new(arena, const struct type_override *, plan->tensor_count);
    return (prune_layers(context, model, &request->pruned_layers, plan) &&
            importance_assign(context, model, &request->importance, plan,
                              &draft->uses_importance_file) &&
            type_overrides_match(context, &request->type_overrides, model, plan->tensors,
                                 plan->tensor_count, draft->overrides)) ||
           fail_within(context->error, "%s", model->name);
}
