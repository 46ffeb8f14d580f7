// What the readers of tokenizers' plain files have in common.
#include <limits.h>
#include <openssl/evp.h>
#include <string.h>

#include "convert/tokenizers/formats.h"

bool take_line(struct arena *arena, struct text *rest, struct text *line) {
    if (rest->size == 0) {
        return false;
    }
    const char *end = memchr(rest->data, '\n', rest->size);
    const size_t size = end == NULL ? rest->size : (size_t)(end - rest->data);
    const size_t taken = size + (end != NULL);
    *line = (struct text){arena_copy(arena, rest->data, size), size};
    *rest = (struct text){rest->data + taken, rest->size - taken};
    return true;
}

bool base64_decode(struct arena *arena, struct text encoded, struct text *decoded) {
    if (encoded.size > INT_MAX) {
        return false;
    }
    uint8_t *bytes = arena_new(arena, uint8_t, encoded.size + 1);
    int size = EVP_DecodeBlock(bytes, (const uint8_t *)encoded.data, (int)encoded.size);
    // libcrypto counts a zero byte for each '=' of the padding.
    for (size_t back = 1; back <= 2 && size > 0 && encoded.data[encoded.size - back] == '=';
         back++) {
        size--;
    }
    *decoded = (struct text){(const char *)bytes, size < 0 ? 0 : (size_t)size};
    return size >= 0;
}
