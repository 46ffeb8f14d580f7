#include "quantize/importance_layout.h"

#include <stdio.h>
#include <string.h>

#define MOST_SHARERS 4

// Within a layer, the matrices of each row read one input.
static const char *const sharers[][MOST_SHARERS + 1] = {
    {"attn_qkv", "attn_q", "attn_k", "attn_v"},
    {"ssm_in", "attn_qkv", "attn_gate"},
    {"ssm_ba", "ssm_beta", "ssm_alpha"},
    {"ffn_up", "ffn_gate", "ffn_gate_up"},
    {"ffn_up_exps", "ffn_gate_exps", "ffn_gate_up_exps"},
    {"ffn_up_shexp", "ffn_gate_shexp", "ffn_gate_up_shexp"},
};

// Walks the names of the matrices that share an input with "PREFIX.WORD.weight".
struct walk {
    const char *name;
    size_t row;
    size_t place;
    char sharer[2 * TENSOR_MAX_NAME_BYTES];
};

// The length of the name before the word, or -1 if it does not end in the word.
static int prefix_before(const char *name, const char *word) {
    char ending[TENSOR_MAX_NAME_BYTES];
    const int size = snprintf(ending, sizeof ending, ".%s.weight", word);
    return ends_with(name, ending) ? (int)strlen(name) - size : -1;
}

static bool walk_next(struct walk *walk) {
    for (; walk->row < COUNT_OF(sharers); walk->row++, walk->place = 0) {
        const char *const *words = sharers[walk->row];
        for (size_t own = 0; words[own] != NULL && words[walk->place] != NULL; own++) {
            const int prefix = prefix_before(walk->name, words[own]);
            if (prefix >= 0) {
                snprintf(walk->sharer, sizeof walk->sharer, "%.*s.%s.weight", prefix, walk->name,
                         words[walk->place++]);
                return true;
            }
        }
    }
    return false;
}

static bool fits(const struct importance_entry *entry, const struct tensor *tensor) {
    return entry != NULL && tensor != NULL &&
           entry->count == tensor->shape[0] * matrices_of(tensor);
}

const struct importance_entry *entry_of_other_layout(const struct importance_file *file,
                                                     const struct model *model,
                                                     const struct tensor *tensor) {
    const struct importance_entry *found = NULL;
    bool is_other_layout = false;
    for (struct walk walk = {.name = tensor->name}; walk_next(&walk);) {
        const struct importance_entry *entry = importance_file_entry(file, walk.sharer);
        if (fits(entry, tensor) && found == NULL) {
            found = entry;
        }
        // A fused gate and up matrix keeps the name of the up matrix.
        is_other_layout |= fits(entry, tensor) && (model_tensor(model, walk.sharer) == NULL ||
                                                   ends_with(tensor->name, ".ffn_gate.weight"));
    }
    return is_other_layout ? found : NULL;
}

bool entry_has_other_layout(const struct importance_entry *entry, const struct model *model) {
    for (struct walk walk = {.name = entry->name}; walk_next(&walk);) {
        if (fits(entry, model_tensor(model, walk.sharer))) {
            return true;
        }
    }
    return false;
}
