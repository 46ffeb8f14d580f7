#include "gguf/format.h"

#include <stdlib.h>
#include <string.h>

#define DEFAULT_ALIGNMENT 32

bool gguf_alignment(const struct metadata *metadata, uint64_t *alignment, struct error *error) {
    const struct value *value = metadata_get(metadata, GGUF_ALIGNMENT);
    *alignment = (uint64_t)metadata_integer(metadata, GGUF_ALIGNMENT, DEFAULT_ALIGNMENT);
    if ((value != NULL && (value->type != VALUE_U32 || value->is_array)) || *alignment == 0 ||
        (*alignment & (*alignment - 1)) != 0 || *alignment > GGUF_MOST_ALIGNMENT) {
        return fail(error, FAULT_INPUT, "%s must be a u32 and a power of two, up to %s",
                    GGUF_ALIGNMENT, size_text(GGUF_MOST_ALIGNMENT).text);
    }
    return true;
}

const char *gguf_split_name(struct arena *arena, const char *stem, size_t index, size_t count) {
    return arena_format(arena, "%s-%05zu-of-%05zu.gguf", stem, index + 1, count);
}

bool gguf_split_name_parse(struct arena *arena, const char *name, const char **stem, size_t *index,
                           size_t *count) {
    size_t length = strlen(name);
    size_t ending = strlen("-00001-of-00003.gguf");
    *stem = name;
    if (length < ending) {
        return false;
    }
    const char *found = arena_copy(arena, name, length - ending);
    *index = strtoul(name + length - ending + strlen("-"), NULL, 10) - 1;
    *count = strtoul(name + length - strlen("00003.gguf"), NULL, 10);
    bool is_split = *index < *count && equals(name, gguf_split_name(arena, found, *index, *count));
    *stem = is_split ? found : name;
    return is_split;
}

void gguf_remove_split_keys(struct arena *arena, struct metadata *metadata) {
    metadata_remove(arena, metadata, GGUF_SPLIT_NUMBER);
    metadata_remove(arena, metadata, GGUF_SPLIT_COUNT);
    metadata_remove(arena, metadata, GGUF_SPLIT_TENSORS);
    metadata_remove(arena, metadata, GGUF_SPLIT_PLAN);
    metadata_remove(arena, metadata, GGUF_SPLIT_SOURCE);
}
