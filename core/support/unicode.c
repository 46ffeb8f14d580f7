// The part of text.h that knows about encodings.
#include "core/support/text.h"

#include <iconv.h>
#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

size_t utf8_read(const char *data, size_t size, uint32_t *code_point) {
    utf8proc_int32_t character = 0;
    utf8proc_ssize_t length =
        utf8proc_iterate((const uint8_t *)data, (utf8proc_ssize_t)size, &character);
    if (length <= 0) {
        return 0;
    }
    *code_point = (uint32_t)character;
    return (size_t)length;
}

size_t utf8_write(uint32_t code_point, char out[4]) {
    return (size_t)utf8proc_encode_char((utf8proc_int32_t)code_point, (uint8_t *)out);
}

bool utf8_is_valid(struct text text) {
    for (size_t at = 0; at < text.size;) {
        uint32_t code_point = 0;
        size_t length = utf8_read(text.data + at, text.size - at, &code_point);
        if (length == 0) {
            return false;
        }
        at += length;
    }
    return true;
}

size_t utf8_prefix_size(struct text text, size_t most) {
    size_t size = 0;
    while (size < text.size) {
        uint32_t code_point = 0;
        size_t length = utf8_read(text.data + size, text.size - size, &code_point);
        length += length == 0; // a malformed byte stands alone
        if (length > most - size) {
            break;
        }
        size += length;
    }
    return size;
}

bool unicode_is_control(uint32_t code_point) {
    return code_point < 0x20 || (code_point >= 0x7F && code_point < 0xA0) ||
           (code_point >= 0x2028 && code_point <= 0x202E) ||
           (code_point >= 0x2066 && code_point <= 0x2069);
}

void text_make_printable(struct text text, bool keep_lines, char *out, size_t out_size) {
    size_t used = 0;
    for (size_t at = 0; at < text.size;) {
        uint32_t code_point = 0;
        size_t length = utf8_read(text.data + at, text.size - at, &code_point);
        bool is_kept_space = keep_lines && (code_point == '\n' || code_point == '\t');
        char shown[16] = {0};
        if (length > 0 && (is_kept_space || !unicode_is_control(code_point))) {
            memcpy(shown, text.data + at, length);
        } else if (length > 1) {
            snprintf(shown, sizeof shown, "\\u%04X", code_point);
        } else {
            snprintf(shown, sizeof shown, "\\x%02X", (uint8_t)text.data[at]);
            length = 1;
        }
        size_t shown_length = strlen(shown);
        if (used + shown_length >= out_size) {
            break;
        }
        memcpy(out + used, shown, shown_length + 1);
        used += shown_length;
        at += length;
    }
    out[used] = '\0';
}

char *text_printable(struct arena *arena, struct text text) {
    size_t size = 4 * text.size + 1;
    char *out = arena_new(arena, char, size);
    text_make_printable(text, false, out, size);
    return out;
}

static bool decode_utf16(struct context *context, const char *encoding, struct text *text) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) {
        return fail_errno(context->error, "cannot read UTF-16 here; save the file as UTF-8");
    }
    size_t room = text->size / 2 * 3;
    char *decoded = arena_new(context->arena, char, room + 1);
    char *out = decoded;
    char *in = (char *)text->data;
    size_t left = text->size;
    size_t result = iconv(converter, &in, &left, &out, &room);
    iconv_close(converter);
    if (result == (size_t)-1) {
        return fail(context->error, FAULT_INPUT, "is malformed UTF-16; save it as UTF-8");
    }
    *text = (struct text){decoded, (size_t)(out - decoded)};
    return true;
}

static bool has_mark(struct text text, const char *mark) {
    return text.size >= strlen(mark) && memcmp(text.data, mark, strlen(mark)) == 0;
}

static struct text with_unix_line_ends(struct arena *arena, struct text text) {
    if (text.size == 0 || memchr(text.data, '\r', text.size) == NULL) {
        return text;
    }
    char *out = arena_new(arena, char, text.size + 1);
    size_t size = 0;
    for (size_t at = 0; at < text.size; at++) {
        if (text.data[at] != '\r' || at + 1 == text.size || text.data[at + 1] != '\n') {
            out[size++] = text.data[at];
        }
    }
    return (struct text){out, size};
}

bool text_decode_file(struct context *context, struct text saved, struct text *decoded) {
    if (has_mark(saved, "\xFF\xFE") || has_mark(saved, "\xFE\xFF")) {
        if (!decode_utf16(context, "UTF-16", &saved)) {
            return false;
        }
    }
    if (has_mark(saved, "\xEF\xBB\xBF")) {
        saved = (struct text){saved.data + 3, saved.size - 3};
    }
    *decoded = with_unix_line_ends(context->arena, saved);
    return true;
}
