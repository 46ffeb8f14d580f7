// What `gguf set` is given: a type's name, a NUL, and a value.
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "cli/gguf/values.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// What `gguf get` prints of an item can be set again.
static void assert_round_trip(struct context *context, const struct value *value, size_t index) {
    const struct text shown = value_item_text(context->arena, value, index);
    struct value again = {.type = value->type};
    const bool is_parsed = value_parse(context, shown, &again);
    assert(is_parsed && text_equals(shown, value_item_text(context->arena, &again, 0)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct error error;
    struct context context = {.arena = arena_create(abort), .error = &error};
    const char *type = arena_copy(context.arena, data, size);
    const size_t start = strlen(type) + 1;
    struct value value = {0};
    if (start <= size && value_type_parse(type, &value, &error) &&
        value_parse(&context, (struct text){type + start, size - start}, &value)) {
        for (size_t index = 0; index < value.count; index++) {
            assert_round_trip(&context, &value, index);
        }
        value_summary(context.arena, &value, size % 2 == 0);
        cJSON *document = document_start(context.arena);
        cJSON_AddItemToObject(document, "value", value_json(context.arena, &value));
        const cJSON *parsed =
            json_parse(&context, "printed", text_of(json_print(context.arena, document)));
        assert(parsed != NULL);
    }
    arena_destroy(context.arena);
    return 0;
}
