#include "calibrate/sample_text.h"

#include <string.h>

bool sample_text_read(struct context *context, struct bytes *bytes, struct text *text) {
    if (!bytes_read_text(context, bytes, text)) {
        return false;
    }
    if (text->size == 0 || bytes_stand_in(bytes) != NULL || strlen(text->data) != text->size ||
        !utf8_is_valid(*text)) {
        return bytes_fail_not_a(bytes, "plain text in UTF-8 or UTF-16", context->error);
    }
    text->size -= text->data[text->size - 1] == '\n';
    return true;
}
