#include "quantize/conditions.h"

#include "core/support/numbers.h"

#define MOST_LOOPS 512 // llama.cpp runs no more layers than this

// The models that llama.cpp calls 70B.
static const struct {
    const char *architecture;
    int64_t layers;
    bool needs_shared_heads; // Llama 65B is as deep
} large_models[] = {
    {"llama", 80, true}, {"llama-embed", 80, true}, {"qwen2", 80, false},
    {"deci", 80, false}, {"olmo", 80, false},       {"jais2", 68, false},
};

// Where a key has a value for each layer, the first layer's.
static int64_t setting(const struct model *model, const char *key, int64_t fallback) {
    int64_t integer = 0;
    bool is_known = value_integer(model_architecture_value(model, key), 0, &integer);
    return is_known && integer >= 0 && integer <= INT32_MAX ? integer : fallback;
}

static unsigned when(bool holds, enum condition condition) {
    return holds ? (unsigned)condition : 0;
}

struct situation situation_of(const struct model *model, const struct planned_tensor *tensors,
                              size_t tensor_count, bool has_importance) {
    const char *architecture = metadata_string(&model->metadata, "general.architecture", "");
    int64_t experts = setting(model, "expert_count", 0);
    int64_t heads = setting(model, "attention.head_count", 0);
    int64_t value_heads = setting(model, "attention.head_count_kv", heads);
    struct situation situation = {
        .architecture = architecture,
        .of_model = (has_importance ? IF_IMPORTANCE : IF_NO_IMPORTANCE) |
                    when(value_heads > 0 && heads / value_heads >= 4, IF_SHARED_VALUES) |
                    when(experts >= 4, IF_SEVERAL_EXPERTS) | when(experts == 8, IF_EIGHT_EXPERTS) |
                    when(equals(architecture, "falcon"), IF_FALCON),
        .has_experts = experts > 1,
        .layer_count = setting(model, "block_count", 0),
    };
    // llama.cpp counts each pass through Nanbeige's layers.
    if (equals(architecture, "nanbeige")) {
        situation.layer_count *= MIN(setting(model, "num_loops", 1), (int64_t)MOST_LOOPS);
    }
    for (size_t index = 0; index < COUNT_OF(large_models); index++) {
        situation.of_model |=
            when(equals(architecture, large_models[index].architecture) &&
                     situation.layer_count == large_models[index].layers &&
                     (heads != value_heads || !large_models[index].needs_shared_heads),
                 IF_70B);
    }
    for (size_t index = 0; index < tensor_count; index++) {
        situation.value_count += role_of(tensors[index].name) == ROLE_VALUE;
    }
    return situation;
}

static unsigned conditions_of_place(int64_t place, int64_t count) {
    bool is_middle = place >= count / 8 && place < 7 * count / 8;
    return when(place < 2, IF_FIRST_TWO) | when(place < 4, IF_FIRST_FOUR) |
           when(place < count / 16, IF_FIRST_SIXTEENTH) | when(place < count / 8, IF_FIRST_EIGHTH) |
           when(is_middle, IF_MIDDLE) |
           when(!is_middle || (place - count / 8) % 3 == 2, IF_FAVOURED);
}

unsigned situation_next(struct situation *situation, const struct planned_tensor *tensor,
                        enum role role, const struct type *base) {
    const int64_t *shape = tensor->source->shape;
    int64_t ordinal = situation->seen[role]++;
    int64_t layer = layer_of(tensor->name);
    // Only some layers of a hybrid have attention; a layer with experts has several of each role.
    unsigned of_place =
        role == ROLE_VALUE
            ? conditions_of_place(ordinal, situation->value_count)
            : conditions_of_place(situation->has_experts && layer >= 0 ? layer : ordinal,
                                  situation->layer_count);
    return situation->of_model | of_place | when(is_expert_stack(tensor->name), IF_EXPERTS) |
           when(is_delicate(situation->architecture, tensor->name), IF_DELICATE) |
           when(shape[0] % base->block_values != 0, IF_MISFIT) |
           when(ordinal < situation->layer_count / 8, IF_EARLY_TENSOR);
}

const char *conditions_describe(struct arena *arena, unsigned conditions) {
    static const struct {
        enum condition condition;
        const char *words;
    } descriptions[] = {
        {IF_IMPORTANCE, "with importance"},
        {IF_NO_IMPORTANCE, "without importance"},
        {IF_SHARED_VALUES, "shared by 4 or more heads"},
        {IF_SEVERAL_EXPERTS, "4 or more experts"},
        {IF_EIGHT_EXPERTS, "8 experts"},
        {IF_70B, "a 70B model"},
        {IF_FALCON, "Falcon"},
        {IF_EXPERTS, "a stack of experts"},
        {IF_DELICATE, "delicate in this architecture"},
        {IF_MISFIT, "rows do not fit the recipe's blocks"},
        {IF_FIRST_TWO, "first two"},
        {IF_FIRST_FOUR, "first four"},
        {IF_FIRST_SIXTEENTH, "first sixteenth"},
        {IF_FIRST_EIGHTH, "first eighth"},
        {IF_EARLY_TENSOR, "first eighth"},
        {IF_MIDDLE, "a middle layer"},
        {IF_FAVOURED, "an outer or every third layer"},
    };
    const char *text = "";
    for (size_t index = 0; index < COUNT_OF(descriptions); index++) {
        if ((conditions & descriptions[index].condition) != 0) {
            text = arena_format(arena, "%s, %s", text, descriptions[index].words);
        }
    }
    return text;
}
