#include "convert/tokenizers/places.h"

#include "convert/tokenizers/choose_file.h"

struct places places_of(struct folder *model, struct folder *adapter, struct folder *chosen) {
    const bool replaces = vocabulary_is_in(model) || (adapter != NULL && vocabulary_is_in(adapter));
    struct folder *const in_order[] = {replaces ? chosen : NULL, adapter, model,
                                       replaces ? NULL : chosen};
    struct places places = {0};
    for (size_t index = 0; index < COUNT_OF(in_order); index++) {
        struct folder *folder = in_order[index];
        if (folder == NULL) {
            continue;
        }
        places.folders[places.count++] = folder;
        if (places.vocabulary == NULL && vocabulary_is_in(folder)) {
            places.vocabulary = folder;
        }
    }
    if (places.vocabulary == NULL) {
        places.vocabulary = chosen != NULL ? chosen : model;
    }
    return places;
}

// What lies behind the vocabulary's folder describes another vocabulary.
struct folder *place_with(const struct places *places, const char *file) {
    for (size_t index = 0; places->folders[index] != places->vocabulary; index++) {
        if (folder_has(places->folders[index], file)) {
            return places->folders[index];
        }
    }
    return places->vocabulary;
}
