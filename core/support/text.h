// Strings: comparing, suggesting, showing and decoding.
#pragma once

#include <stdint.h>

#include "core/support/context.h"

// A string that may hold NULs. One more NUL follows it, so `data` is also a C string.
struct text {
    const char *data;
    size_t size;
};

struct text text_of(const char *string);
bool text_equals(struct text a, struct text b);
bool equals(const char *a, const char *b); // false if either is NULL
bool starts_with(const char *string, const char *prefix);
bool ends_with(const char *string, const char *suffix);

// `string` with every `pattern` replaced.
char *text_replace(struct arena *arena, const char *string, const char *pattern,
                   const char *replacement);

// Tracks the nearest spelling of `wanted` among candidates offered one by one, ignoring case.
// `best` stays NULL while none is near enough to be a slip of the hand.
struct spelling {
    const char *wanted;
    const char *best;
    size_t distance;
};
void spelling_offer(struct spelling *spelling, const char *candidate);

// Reads the UTF-8 character at `data`. Returns its length, or 0 if it is malformed.
size_t utf8_read(const char *data, size_t size, uint32_t *code_point);
// Writes a character and returns its length.
size_t utf8_write(uint32_t code_point, char out[4]);
bool utf8_is_valid(struct text text);
// The size of the text's longest start, within `most` bytes, that cuts no character in two.
size_t utf8_prefix_size(struct text text, size_t most);
// Whether a terminal might act on the character rather than show it.
bool unicode_is_control(uint32_t code_point);

// Copies `text` into `out`, cut to fit, with control characters, bidirectional overrides and
// malformed bytes written as \xNN or \uNNNN. `keep_lines` lets newlines and tabs through.
void text_make_printable(struct text text, bool keep_lines, char *out, size_t out_size);
// The same, whole and on one line.
char *text_printable(struct arena *arena, struct text text);

// Turns a text file as people save it into UTF-8: drops a byte-order mark, decodes UTF-16, and
// turns CRLF into LF.
bool text_decode_file(struct context *context, struct text saved, struct text *decoded);

// "1.5 GiB".
struct size_text {
    char text[16];
};
struct size_text size_text(uint64_t bytes);
