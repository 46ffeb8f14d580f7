#include "quantize/layer_set.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

int64_t layer_set_count(const struct layer_set *set, int64_t first, int64_t end) {
    int64_t count = 0;
    for (size_t index = 0; index < set->count; index++) {
        count += set->layers[index] >= first && set->layers[index] < end;
    }
    return count;
}

bool layer_set_holds(const struct layer_set *set, int64_t layer) {
    return layer >= 0 && layer < INT64_MAX && layer_set_count(set, layer, layer + 1) > 0;
}

bool layer_set_add(struct context *context, struct layer_set *set, const char *list) {
    char *rest = arena_string(context->arena, list);
    while (rest != NULL) {
        const char *word = strsep(&rest, ",");
        word += strspn(word, " ");
        char *end = NULL;
        int64_t layer = strtoll(word, &end, 10);
        if (!isdigit((unsigned char)*word) || *end != '\0' || layer > INT32_MAX) {
            return fail(context->error, FAULT_USAGE,
                        "'%s' is not a list of layer numbers, such as 20,21,22", list);
        }
        if (!layer_set_holds(set, layer)) {
            *arena_push(context->arena, set->layers, set->count) = layer;
        }
    }
    return true;
}
