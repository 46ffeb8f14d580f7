#include "convert/lora/base.h"

#include <string.h>

#include "convert/containers/compare.h"
#include "convert/lora/low_rank.h"
#include "convert/trainers/names.h"

static bool changes_token_rows(const struct tensor_set *adapter) {
    static const char *const marks[] = {"lm_head.", "embed", "wte."};
    for (size_t slot = 0; slot < adapter->slot_count; slot++) {
        for (size_t row = 0; row < COUNT_OF(marks); row++) {
            if (strstr(adapter->slots[slot]->name, marks[row]) != NULL) {
                return true;
            }
        }
    }
    return false;
}

bool base_prepare(struct merge *merge) {
    struct context *context = merge->context;
    for (size_t slot = 0; slot < merge->base->slot_count; slot++) {
        const struct stored *stored = merge->base->slots[slot];
        if (stored == NULL) {
            continue;
        }
        const char *plain = name_plain(context->arena, stored->name);
        map_put(context->arena, &merge->plain_names, text_of(plain), slot);
        if (equals(plain, HEAD_NAME)) {
            merge->head = stored->name;
        } else if (merge->embedding == NULL && name_is_embedding(stored->name)) {
            merge->embedding = stored->name;
        }
    }
    if (merge->embedding == NULL || !changes_token_rows(&merge->adapter) ||
        (merge->head == NULL && tensor_set_get(merge->base, "embed_out.weight") != NULL)) {
        return true;
    }
    const struct stored *embedding = tensor_set_get(merge->base, merge->embedding);
    if (merge->head != NULL) {
        // Some releases save a tied matrix under both of its names.
        return cJSON_IsFalse(json_get(merge->config, "tie_word_embeddings")) ||
               stored_equal(context, embedding, tensor_set_get(merge->base, merge->head),
                            &merge->is_tied);
    }
    merge->is_tied = merge->has_added_head = true;
    merge->head = HEAD_NAME;
    return base_replace(merge, stored_renamed(context->arena, embedding, HEAD_NAME));
}

bool base_finish(struct merge *merge) {
    if (!merge->has_added_head) {
        return true;
    }
    const struct stored *embedding = tensor_set_get(merge->base, merge->embedding);
    const struct stored *head = tensor_set_get(merge->base, merge->head);
    bool is_same = false;
    if (low_rank_of(embedding) == NULL && low_rank_of(head) == NULL &&
        !stored_equal(merge->context, embedding, head, &is_same)) {
        return false;
    }
    if (is_same) {
        tensor_set_take(merge->base, merge->head);
        return true;
    }
    return merge->use == LORA_MERGE ||
           fail(merge->context->error, FAULT_INPUT,
                "it changes the embedding or the head, and llama.cpp cannot adapt one of two tied "
                "matrices; " MERGE_ADVICE);
}

const struct stored *base_find(const struct merge *merge, const char *name) {
    const struct stored *exact = tensor_set_get(merge->base, name);
    if (exact != NULL) {
        return exact;
    }
    const char *plain = name_plain(merge->context->arena, name);
    const size_t slot = map_get(&merge->plain_names, text_of(plain));
    if (slot != MAP_ABSENT) {
        return merge->base->slots[slot];
    }
    return name_is_embedding(name) && merge->embedding != NULL
               ? tensor_set_get(merge->base, merge->embedding)
               : NULL;
}

const struct stored *base_require(const struct merge *merge, const char *name) {
    const struct stored *base = base_find(merge, name);
    if (base == NULL) {
        const bool is_classifier =
            equals(json_get_string(merge->settings.tree, "task_type"), "SEQ_CLS");
        error_set(merge->context->error, FAULT_INPUT, "the base model has no tensor %s%s", name,
                  is_classifier ? "; an adapter that brings a new classifier needs PEFT's "
                                  "merge_and_unload, which saves the config for it too"
                                : WRONG_BASE);
    }
    return base;
}

bool base_replace(struct merge *merge, const struct stored *changed) {
    struct context *context = merge->context;
    const bool is_new = tensor_set_get(merge->base, changed->name) == NULL;
    if (!tensor_set_replace(context, merge->base, changed->name, changed)) {
        return false;
    }
    if (is_new) {
        map_put(context->arena, &merge->plain_names,
                text_of(name_plain(context->arena, changed->name)),
                map_get(&merge->base->index, text_of(changed->name)));
    }
    return true;
}

bool base_claim(struct merge *merge, const struct stored *stored, const char *change) {
    struct arena *arena = merge->context->arena;
    const char *claim = arena_format(arena, "%s for %s", change, stored->name);
    return map_put(arena, &merge->claims, text_of(claim), 0) == MAP_ABSENT ||
           fail(merge->context->error, FAULT_INPUT, "it has more than one %s", claim);
}

const struct stored *base_twin(const struct merge *merge, const struct stored *stored) {
    const char *name = equals(stored->name, merge->embedding) ? merge->head
                       : equals(stored->name, merge->head)    ? merge->embedding
                                                              : NULL;
    return merge->is_tied && name != NULL ? tensor_set_get(merge->base, name) : NULL;
}
