// The default name of a converted model's file, from its card's keys.
#include <string.h>
#include <xxhash.h>

#include "convert/card/card.h"

// Four parts, a type and a split's numbers fit the 255 bytes of a file name.
#define LONGEST_FIRST_PART 96
#define LONGEST_PART 32

// Anything that a file system, a terminal or the {ftype} template would act on becomes a hyphen.
static const char *make_plain(struct arena *arena, const char *part, size_t longest) {
    char *plain = arena_new(arena, char, longest + 1);
    size_t size = 0;
    part += strspn(part, " .-");
    for (size_t left = strlen(part); left > 0;) {
        uint32_t character = 0;
        const size_t length = utf8_read(part, left, &character);
        const bool is_plain =
            length > 0 && !unicode_is_control(character) && strchr(" /\\{}:*?\"<>|", *part) == NULL;
        if (size + (is_plain ? length : 1) > longest) {
            break;
        }
        if (is_plain || size > 0) {
            memcpy(plain + size, is_plain ? part : "-", is_plain ? length : 1);
            size += is_plain ? length : 1;
        }
        part += length > 0 ? length : 1;
        left -= length > 0 ? length : 1;
    }
    while (size > 0 && plain[size - 1] == '-') {
        plain[--size] = '\0';
    }
    return plain + strspn(plain, ".-");
}

const char *card_plain_name(struct arena *arena, const char *text) {
    const char *name = make_plain(arena, text, LONGEST_FIRST_PART);
    return name[0] != '\0' ? name : "ggml-model";
}

const char *card_name_suffix(struct arena *arena, const char *text) {
    const char *part = make_plain(arena, text, LONGEST_PART);
    // Two texts that are cut may differ only in what is lost.
    if (strlen(make_plain(arena, text, strlen(text))) > LONGEST_PART) {
        return arena_format(arena, "-%s-%08x", make_plain(arena, text, LONGEST_PART / 2),
                            XXH32(text, strlen(text), 0));
    }
    return part[0] != '\0' ? arena_format(arena, "-%s", part) : "";
}

const char *card_file_name(struct arena *arena, const struct model *model, bool vocabulary_only) {
    static const char *const keys[] = {"general.size_label", "general.finetune", "general.version"};
    const struct metadata *metadata = &model->metadata;
    const char *title = metadata_string(metadata, "general.name", "");
    const char *name = card_plain_name(arena, metadata_string(metadata, "general.basename", title));
    for (size_t index = vocabulary_only ? 1 : 0; index < COUNT_OF(keys); index++) {
        const char *part =
            make_plain(arena, metadata_string(metadata, keys[index], ""), LONGEST_PART);
        name = part[0] != '\0' ? arena_format(arena, "%s-%s", name, part) : name;
    }
    return arena_format(arena, "%s-%s.gguf", name, vocabulary_only ? "vocab" : "{FTYPE}");
}
