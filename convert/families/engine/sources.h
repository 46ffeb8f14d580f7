// A checkpoint's tensors under the names that family tables use, and which of them were used.
#pragma once

#include "convert/families/engine/scope.h"

// How the runtime must undo a tensor's rotation: see rotation.c.
enum rotation_kind {
    ROTATION_NONE,
    ROTATION_OF_PRODUCT, // by rotating the input
    ROTATION_OF_LOOKUP,  // by rotating a row back
};

struct source {
    const char *name; // after the family's renames
    const struct stored *stored;
    bool is_used;
    enum rotation_kind rotation;
};

struct sources {
    struct source *items;
    size_t count;
    struct map index;
    struct rename *renames; // the family's, filled in
    struct map first_words; // to a source whose name starts with that word
};

// Adds a checkpoint's tensors to `scope->sources`, with `prefix` in front of their names.
void sources_add(struct scope *scope, const struct checkpoint *checkpoint, const char *prefix);

// The weight or the bias that a rule's `source` names, or NULL.
struct source *sources_find(struct scope *scope, const char *pattern, bool is_bias);

// The source that the checkpoint, with or without its wrappers, calls so; or NULL.
struct source *sources_named(struct scope *scope, const char *name);

// What this checkpoint would call a tensor that it lacks.
const char *sources_expected_name(struct scope *scope, const char *pattern, bool is_bias);

// Marks the source as used, and gives it as a tensor.
struct datum sources_take(struct scope *scope, struct arena *arena, struct source *source);

// Adds a problem for each tensor that is neither used nor dropped by a rule.
void sources_check_leftovers(struct scope *scope);

// Whether any tensor that is still unused belongs to a vision or audio tower.
bool sources_hold_tower(struct scope *scope);
