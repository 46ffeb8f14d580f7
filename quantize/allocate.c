#include "quantize/allocate.h"

#include <inttypes.h>
#include <math.h>

#include "gguf/format.h"
#include "quantize/calibration.h"
#include "quantize/choose.h"
#include "quantize/knapsack.h"
#include "quantize/priors.h"
#include "quantize/roles.h"
#include "quantize/rules.h"

// A result further below its target than this is worth a notice.
#define CLOSE_ENOUGH 0.99

struct allocator {
    struct context *context;
    struct context quiet; // for plans that are only tried
    struct draft draft;   // with overrides of its own
    struct size_target target;
    const struct layout_options *options;
    uint64_t alignment;

    size_t *places; // in the plan, of each tensor whose type is ours to choose
    struct item *items;
    size_t count;
};

static const struct tensor *source_of(const struct allocator *allocator, size_t item) {
    return allocator->draft.plan.tensors[allocator->places[item]].source;
}

static void add_offer(const struct allocator *allocator, size_t index, const struct type *type,
                      double cost) {
    struct item *item = &allocator->items[index];
    uint64_t bytes = type_bytes(type, tensor_count(source_of(allocator, index)));
    item->offers[item->offer_count++] =
        (struct offer){type, round_up(bytes, allocator->alignment), cost};
}

static bool may_offer(const struct draft *draft, const struct planned_tensor *tensor,
                      const struct type *type) {
    const char *architecture = metadata_string(&draft->model->metadata, "general.architecture", "");
    return type != NULL && type->kind == KIND_QUANTIZED &&
           tensor->source->shape[0] % type->block_values == 0 &&
           (type_bits_per_value(type) >= 8 || !is_delicate(architecture, tensor->name)) &&
           (tensor->importance != NULL ||
            !type_needs_importance(recipe_for_type(type_of(TYPE_Q8_0)), type));
}

static void add_offers(const struct allocator *allocator, size_t index,
                       const float costs[TYPE_ID_END]) {
    const struct planned_tensor *tensor = &allocator->draft.plan.tensors[allocator->places[index]];
    const struct type *lossless = tensor->source->type;
    add_offer(allocator, index, lossless, 0);
    for (uint32_t id = 0; id < TYPE_ID_END; id++) {
        if (costs[id] != UNKNOWN_COST && type_of(id) != lossless &&
            may_offer(&allocator->draft, tensor, type_of(id))) {
            add_offer(allocator, index, type_of(id), costs[id]);
        }
    }
}

static void add_prior_offers(const struct allocator *allocator, size_t index, double sensitivity) {
    float costs[TYPE_ID_END];
    for (uint32_t id = 0; id < TYPE_ID_END; id++) {
        double distortion = type_of(id) == NULL ? 0 : prior_distortion(type_of(id));
        costs[id] = distortion > 0 ? (float)(sensitivity * distortion) : UNKNOWN_COST;
    }
    add_offers(allocator, index, costs);
}

// Makes the offers of the tensors whose costs a calibration file holds. `*scale` brings the priors
// of the others, such as a layer that never ran, to the same unit.
static bool add_measured_offers(const struct allocator *allocator, const double *sensitivities,
                                double *scale) {
    const struct importance_file *file = allocator->draft.request->importance.file;
    double measured = 0;
    double expected = 0;
    for (size_t index = 0; file != NULL && file->calibration != NULL && index < allocator->count;
         index++) {
        float costs[TYPE_ID_END];
        if (!calibration_costs(allocator->context, file->calibration,
                               source_of(allocator, index)->name, costs)) {
            return false;
        }
        if (costs[TYPE_Q8_0] != UNKNOWN_COST) {
            add_offers(allocator, index, costs);
            measured += costs[TYPE_Q8_0];
            expected +=
                sensitivities[allocator->places[index]] * prior_distortion(type_of(TYPE_Q8_0));
        }
    }
    *scale = measured > 0 ? measured / expected : 1;
    return true;
}

static bool make_items(struct allocator *allocator) {
    struct context *context = allocator->context;
    const struct draft *draft = &allocator->draft;
    size_t most = draft->plan.tensor_count;
    allocator->places = arena_new(context->arena, size_t, most);
    allocator->items = arena_new(context->arena, struct item, most);
    for (size_t place = 0; place < most; place++) {
        if (is_left_to_recipe(context, draft, place)) {
            allocator->places[allocator->count++] = place;
        }
    }
    double *sensitivities = arena_new(context->arena, double, most);
    prior_sensitivities(context->arena, draft->model, &draft->plan, sensitivities);
    double scale = 1;
    if (!add_measured_offers(allocator, sensitivities, &scale)) {
        return false;
    }
    for (size_t index = 0; index < allocator->count; index++) {
        if (allocator->items[index].offer_count == 0) {
            add_prior_offers(allocator, index, scale * sensitivities[allocator->places[index]]);
        }
    }
    return true;
}

// Makes the picks the draft's overrides. Returns the recipe of the type that most weights have.
static const struct recipe *adopt_picks(struct allocator *allocator) {
    int64_t weights[TYPE_ID_END] = {0};
    const struct type *commonest = type_of(TYPE_Q8_0);
    for (size_t index = 0; index < allocator->count; index++) {
        const struct item *item = &allocator->items[index];
        struct type_override *override =
            arena_new(allocator->context->arena, struct type_override, 1);
        *override = (struct type_override){.pattern = "", .type = item->offers[item->picked].type};
        allocator->draft.overrides[allocator->places[index]] = override;
        if (override->type->kind == KIND_QUANTIZED) {
            weights[override->type->id] += tensor_count(source_of(allocator, index));
            commonest =
                weights[override->type->id] > weights[commonest->id] ? override->type : commonest;
        }
    }
    return recipe_for_type(commonest);
}

static int64_t weights_of(const struct plan *plan) {
    int64_t weights = 0;
    for (size_t index = 0; index < plan->tensor_count; index++) {
        weights += tensor_count(plan->tensors[index].source);
    }
    return weights;
}

// Picks within `budget`, and finds the size of the plan, as the target counts it.
static bool try_budget(struct allocator *allocator, uint64_t budget, struct plan *plan,
                       uint64_t *size) {
    knapsack_pick(allocator->context->arena, allocator->items, allocator->count, budget);
    struct layout layout;
    if (!choose_types(&allocator->quiet, &allocator->draft, adopt_picks(allocator), plan) ||
        !gguf_lay_out(&allocator->quiet, plan, "the output", allocator->options, &layout)) {
        return false;
    }
    bool counts_files = allocator->target.kind != TARGET_BITS;
    *size = counts_files ? layout.size + allocator->target.reserved_bytes : 0;
    for (size_t index = 0; !counts_files && index < plan->tensor_count; index++) {
        *size += type_bytes(plan->tensors[index].type, tensor_count(plan->tensors[index].source));
    }
    return true;
}

static const char *size_words(const struct allocator *allocator, uint64_t size) {
    struct arena *arena = allocator->context->arena;
    double bits = 8.0 * (double)size / (double)weights_of(&allocator->draft.plan);
    return allocator->target.kind != TARGET_BITS
               ? arena_format(arena, "%" PRIu64 " bytes (%s)", size, size_text(size).text)
               : arena_format(arena, "%.3f bits a weight", ceil(1000 * bits) / 1000);
}

static bool meet_target(struct allocator *allocator, struct plan *plan) {
    struct context *context = allocator->context;
    double wanted =
        allocator->target.bits_per_weight / 8 * (double)weights_of(&allocator->draft.plan);
    uint64_t limit = allocator->target.kind != TARGET_BITS ? allocator->target.bytes
                                                           : (uint64_t)fmin(wanted, 0x1p62);
    uint64_t least = knapsack_least_bytes(allocator->items, allocator->count);
    uint64_t size = 0;
    if (!try_budget(allocator, least, plan, &size)) {
        return false;
    }
    if (size > limit) {
        return fail(context->error, FAULT_INPUT, "%s: cannot be made smaller than %s; %s",
                    allocator->draft.model->name, size_words(allocator, size),
                    allocator->target.kind == TARGET_MEMORY ? "raise --fit, or lower --ctx-size"
                                                            : "raise the target");
    }
    // Finer types can bring more headers: splits, or feedback's key. Any excess is given back.
    uint64_t extra = limit - size;
    do {
        if (!try_budget(allocator, least + extra, plan, &size)) {
            return false;
        }
        extra -= size > limit ? MIN(extra, size - limit) : 0;
    } while (size > limit);
    if ((double)size < CLOSE_ENOUGH * (double)limit) {
        note(context->listener, NOTE_NOTICE,
             "the result has %s: no finer type fits in the rest of the target",
             size_words(allocator, size));
    }
    return true;
}

// The plan was made with a recipe that quantizes, though a large target may leave most weights as
// floats.
static void name_by_commonest_type(struct arena *arena, const struct draft *draft,
                                   struct plan *plan) {
    int64_t weights[TYPE_ID_END] = {0};
    const struct type *commonest = type_of(TYPE_F32);
    for (size_t index = 0; index < plan->tensor_count; index++) {
        const struct type *type = plan->tensors[index].type;
        weights[type->id] += tensor_count(plan->tensors[index].source);
        commonest = weights[type->id] > weights[commonest->id] ? type : commonest;
    }
    if (commonest->kind != KIND_FLOAT) {
        return;
    }
    const struct recipe *recipe = recipe_for_type(commonest);
    plan->name = recipe->name;
    if (metadata_get(&draft->request->key_overrides, "general.file_type") == NULL) {
        metadata_set_u32(arena, &plan->metadata, "general.file_type",
                         (uint32_t)recipe_file_type(recipe));
    }
}

double target_bits_per_weight(const struct model *model, struct size_target target) {
    double weights = 1;
    for (size_t index = 0; index < model->tensor_count; index++) {
        weights += (double)tensor_count(&model->tensors[index]);
    }
    return target.kind == TARGET_BITS
               ? target.bits_per_weight
               : 8 * ((double)target.bytes - (double)target.reserved_bytes) / weights;
}

bool allocate_types(struct context *context, const struct draft *draft, struct size_target target,
                    const struct layout_options *options, struct plan *plan) {
    struct allocator allocator = {
        context, {context->arena, context->error, NULL}, *draft, target, options, .alignment = 0};
    allocator.draft.overrides = arena_copy(context->arena, draft->overrides,
                                           draft->plan.tensor_count * sizeof *draft->overrides);
    if (!gguf_alignment(&draft->plan.metadata, &allocator.alignment, context->error) ||
        !make_items(&allocator) || !meet_target(&allocator, plan)) {
        return false;
    }
    name_by_commonest_type(context->arena, draft, plan);
    for (size_t index = 0; index < allocator.count; index++) {
        plan->tensors[allocator.places[index]].reason = "the size target";
    }
    return true;
}
