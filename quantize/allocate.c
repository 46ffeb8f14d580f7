#include "quantize/allocate.h"

#include <inttypes.h>
#include <math.h>

#include "gguf/format.h"
#include "quantize/calibration.h"
#include "quantize/choose.h"
#include "quantize/knapsack.h"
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
    float (*costs)[TYPE_ID_END];
    struct item *items;
    size_t count;
};

static const struct tensor *source_of(const struct allocator *allocator, size_t item) {
    return allocator->draft.plan.tensors[allocator->places[item]].source;
}

static bool is_measured(const float costs[TYPE_ID_END]) {
    return costs[TYPE_Q8_0] != UNKNOWN_COST;
}

// A tensor that calibration never ran, such as a layer that predicts further tokens, is taken to
// be typical: each of its weights costs the geometric mean of what the others' do.
static void guess_costs(struct allocator *allocator) {
    for (int id = 0; id < TYPE_ID_END; id++) {
        double log_sum = 0;
        double count = 0;
        for (size_t item = 0; item < allocator->count; item++) {
            if (allocator->costs[item][id] > 0) {
                log_sum += log(allocator->costs[item][id] /
                               (double)tensor_count(source_of(allocator, item)));
                count++;
            }
        }
        for (size_t item = 0; count > 0 && item < allocator->count; item++) {
            const struct tensor *source = source_of(allocator, item);
            if (allocator->items[item].offer_count == 0 &&
                source->shape[0] % type_of(id)->block_values == 0) {
                allocator->costs[item][id] =
                    (float)(exp(log_sum / count) * (double)tensor_count(source));
            }
        }
    }
}

static void add_offer(const struct allocator *allocator, size_t index, const struct type *type,
                      double cost) {
    struct item *item = &allocator->items[index];
    uint64_t bytes = type_bytes(type, tensor_count(source_of(allocator, index)));
    item->offers[item->offer_count++] =
        (struct offer){type, round_up(bytes, allocator->alignment), cost};
}

static void add_offers(const struct allocator *allocator, size_t index) {
    const struct planned_tensor *tensor = &allocator->draft.plan.tensors[allocator->places[index]];
    // What loses nothing; as for a recipe, a checkpoint's own 16 bits.
    const struct stored *stored = tensor->source->pieces[0].view.stored;
    const struct type *exact = allocator->draft.request->is_conversion && stored != NULL &&
                                       stored->type != NULL && stored->type->kind == KIND_FLOAT
                                   ? stored->type
                                   : tensor->source->type;
    add_offer(allocator, index, exact, 0);
    for (uint32_t id = 0; id < TYPE_ID_END; id++) {
        const struct type *type = type_of(id);
        bool is_usable = type != NULL && type->kind == KIND_QUANTIZED && type != exact &&
                         tensor->source->shape[0] % type->block_values == 0 &&
                         (tensor->importance != NULL ||
                          !type_needs_importance(recipe_for_type(type_of(TYPE_Q8_0)), type));
        if (is_usable && allocator->costs[index][id] != UNKNOWN_COST) {
            add_offer(allocator, index, type, allocator->costs[index][id]);
        }
    }
}

static bool make_items(struct allocator *allocator) {
    struct context *context = allocator->context;
    const struct draft *draft = &allocator->draft;
    const struct importance_file *file = draft->request->importance.file;
    size_t most = draft->plan.tensor_count;
    allocator->places = arena_new(context->arena, size_t, most);
    allocator->costs = arena_array(context->arena, most, sizeof *allocator->costs);
    allocator->items = arena_new(context->arena, struct item, most);
    size_t measured_count = 0;
    for (size_t place = 0; place < most; place++) {
        if (!is_left_to_recipe(context, draft, place)) {
            continue;
        }
        size_t index = allocator->count++;
        allocator->places[index] = place;
        if (!calibration_costs(context, file->calibration, source_of(allocator, index)->name,
                               allocator->costs[index])) {
            return false;
        }
        if (is_measured(allocator->costs[index])) {
            add_offers(allocator, index);
            measured_count++;
        }
    }
    guess_costs(allocator);
    for (size_t index = 0; index < allocator->count; index++) {
        if (allocator->items[index].offer_count == 0) {
            add_offers(allocator, index);
        }
    }
    return measured_count > 0 || allocator->count == 0 ||
           fail(context->error, FAULT_INPUT,
                "%s: holds no sensitivities, which a size target needs; run calibrate without "
                "--no-sensitivity",
                file->name);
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
    *size = allocator->target.bytes > 0 ? layout.size : 0;
    for (size_t index = 0; allocator->target.bytes == 0 && index < plan->tensor_count; index++) {
        *size += type_bytes(plan->tensors[index].type, tensor_count(plan->tensors[index].source));
    }
    return true;
}

static const char *size_words(const struct allocator *allocator, uint64_t size) {
    struct arena *arena = allocator->context->arena;
    double bits = 8.0 * (double)size / (double)weights_of(&allocator->draft.plan);
    return allocator->target.bytes > 0
               ? arena_format(arena, "%" PRIu64 " bytes (%s)", size, size_text(size).text)
               : arena_format(arena, "%.3f bits a weight", ceil(1000 * bits) / 1000);
}

static bool meet_target(struct allocator *allocator, struct plan *plan) {
    struct context *context = allocator->context;
    double wanted =
        allocator->target.bits_per_weight / 8 * (double)weights_of(&allocator->draft.plan);
    uint64_t limit =
        allocator->target.bytes > 0 ? allocator->target.bytes : (uint64_t)fmin(wanted, 0x1p62);
    uint64_t least = knapsack_least_bytes(allocator->items, allocator->count);
    uint64_t size = 0;
    if (!try_budget(allocator, least, plan, &size)) {
        return false;
    }
    if (size > limit) {
        return fail(context->error, FAULT_INPUT,
                    "%s: cannot be made smaller than %s; raise the target",
                    allocator->draft.model->name, size_words(allocator, size));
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
    double total = 0;
    for (size_t index = 0; index < allocator.count; index++) {
        double cost = allocator.items[index].offers[allocator.items[index].picked].cost;
        plan->tensors[allocator.places[index]].reason =
            arena_format(context->arena, "the size target; divergence %.2g", cost);
        total += cost;
    }
    note(context->listener, NOTE_NOTICE,
         "the chosen types are predicted to cause a KL divergence of %.2g", total);
    return true;
}
