// A text file in any encoding, made printable and parsed as JSON.
#include <assert.h>
#include <stdlib.h>

#include "core/support/json.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void assert_harmless(struct text text, bool has_lines) {
    for (size_t at = 0; at < text.size;) {
        uint32_t code_point = 0;
        const size_t length = utf8_read(text.data + at, text.size - at, &code_point);
        assert(length > 0);
        assert(!unicode_is_control(code_point) || (has_lines && code_point == '\n'));
        at += length;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct error error;
    struct context context = {.arena = arena_create(abort), .error = &error};
    const struct text saved = {arena_copy(context.arena, data, size), size};
    assert_harmless(text_of(text_printable(context.arena, saved)), false);
    struct text text;
    const cJSON *tree =
        text_decode_file(&context, saved, &text) ? json_parse(&context, "fuzz", text) : NULL;
    if (tree != NULL) {
        const struct text printed = text_of(json_print(context.arena, tree));
        assert_harmless(printed, true);
        const cJSON *again = json_parse(&context, "printed", printed);
        assert(again != NULL);
    }
    arena_destroy(context.arena);
    return 0;
}
