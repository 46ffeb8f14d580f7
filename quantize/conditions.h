// The facts about a model and one of its tensors that a recipe's rules can depend on.
#pragma once

#include "quantize/roles.h"

// Bits of a set.
enum condition {
    ALWAYS = 0,
    // Of the model.
    IF_IMPORTANCE = 1 << 0,
    IF_NO_IMPORTANCE = 1 << 1,
    IF_SHARED_VALUES = 1 << 2, // four or more query heads to each key-value head
    IF_SEVERAL_EXPERTS = 1 << 3,
    IF_EIGHT_EXPERTS = 1 << 4,
    IF_70B = 1 << 5,
    IF_FALCON = 1 << 6,
    // Of the tensor's name and shape.
    IF_EXPERTS = 1 << 7,
    IF_DELICATE = 1 << 16,
    IF_MISFIT = 1 << 8, // its rows are no whole number of the recipe's blocks
    // Of its place among its kind.
    IF_FIRST_TWO = 1 << 9,
    IF_FIRST_FOUR = 1 << 10,
    IF_FIRST_SIXTEENTH = 1 << 11,
    IF_FIRST_EIGHTH = 1 << 12,
    IF_EARLY_TENSOR = 1 << 13, // the same, but shared and routed experts count one each
    IF_MIDDLE = 1 << 14,       // in neither the first eighth nor the last
    IF_FAVOURED = 1 << 15,     // in the first or last eighth, or every third between
};

// Follows a model's tensors in file order, because a place is counted among those seen before.
struct situation {
    const char *architecture;
    unsigned of_model;
    bool has_experts;
    int64_t layer_count;
    int64_t value_count;
    int64_t seen[ROLE_END];
};

struct situation situation_of(const struct model *model, const struct planned_tensor *tensors,
                              size_t tensor_count, bool has_importance);

// The conditions that hold for the next tensor that rules decide. As in llama-quantize, a tensor
// whose type the user gave takes up no place.
unsigned situation_next(struct situation *situation, const struct planned_tensor *tensor,
                        enum role role, const struct type *base);

// For people: ", 8 experts, first eighth".
const char *conditions_describe(struct arena *arena, unsigned conditions);
