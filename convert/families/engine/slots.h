// The places for tensors that a family's rules define: one for each rule, in each layer. Converting
// fills them, and checking looks for them.
#pragma once

#include "convert/families/engine/lazy_tensor.h"
#include "convert/families/engine/scope.h"

struct slot {
    const struct tensor_rule *rules; // alternatives
    size_t rule_count;
    int64_t layer; // or -1
};

// In file order: tensors outside the layers, then layer by layer. A count of layers that cannot be
// evaluated adds a problem.
struct slot *slots_list(struct scope *scope, size_t *count);

// The functions below work on `scope->layer`.

// The GGUF name of a rule's weight or bias.
const char *slot_name(struct scope *scope, const struct tensor_rule *rule, bool is_bias);

// The rule's own shape expression, or the catalog's; NULL if there is none.
const char *slot_shape_expression(const struct tensor_rule *rule);

// The shape that the keys imply. A size that they do not give is -1. False, with `trouble` set, if
// there is no such shape.
bool slot_shape(struct scope *scope, const struct tensor_rule *rule, bool is_bias,
                struct shape *shape);

// Axes of size 1 in front do not count, as GGUF cannot tell them from none.
bool slot_shape_fits(const struct shape *expected, const struct shape *actual);

// The type that the runtime needs for this tensor, or NULL if any will do.
const struct type *slot_fixed_type(const struct tensor_rule *rule, const char *name, int rank);

enum presence {
    PRESENCE_NEVER,
    PRESENCE_OPTIONAL,
    PRESENCE_REQUIRED
};
enum presence slot_bias(struct scope *scope, const struct tensor_rule *rule);
