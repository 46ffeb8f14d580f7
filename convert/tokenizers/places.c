#include "convert/tokenizers/places.h"

// What lies behind the vocabulary's folder describes another vocabulary.
struct folder *place_with(const struct places *places, const char *file) {
    for (size_t index = 0; places->folders[index] != places->vocabulary; index++) {
        if (folder_has(places->folders[index], file)) {
            return places->folders[index];
        }
    }
    return places->vocabulary;
}
