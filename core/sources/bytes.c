#include "core/sources/bytes.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

struct memory_bytes {
    struct bytes bytes;
    const uint8_t *data;
};

static bool read_memory(struct bytes *bytes, uint64_t offset, size_t size, void *out,
                        struct error *error) {
    (void)error;
    memcpy(out, ((struct memory_bytes *)bytes)->data + offset, size);
    return true;
}

struct bytes *bytes_from_memory(struct arena *arena, const char *name, const void *data,
                                size_t size) {
    static const struct bytes_methods methods = {.read = read_memory};
    struct memory_bytes *memory = arena_new(arena, struct memory_bytes, 1);
    memory->bytes =
        (struct bytes){.methods = &methods, .name = name, .size = size, .identity = "memory"};
    memory->data = data;
    return &memory->bytes;
}

bool bytes_read(struct bytes *bytes, uint64_t offset, size_t size, void *out, struct error *error) {
    if (offset > bytes->size || size > bytes->size - offset) {
        return fail(error, FAULT_INPUT,
                    "%s: is truncated: it has %" PRIu64 " bytes, and %zu are needed at %" PRIu64
                    "; download or copy it again",
                    bytes->name, bytes->size, size, offset);
    }
    return size == 0 || bytes->methods->read(bytes, offset, size, out, error);
}

bool bytes_read_all(struct context *context, struct bytes *bytes, struct text *content) {
    if (bytes->size > WHOLE_FILE_LIMIT) {
        return fail(
            context->error, FAULT_INPUT,
            "%s: is %s, above the limit of %s for a file of this kind; is it the right one?",
            bytes->name, size_text(bytes->size).text, size_text(WHOLE_FILE_LIMIT).text);
    }
    char *data = arena_new(context->arena, char, bytes->size + 1);
    *content = (struct text){data, bytes->size};
    return bytes_read(bytes, 0, bytes->size, data, context->error);
}

bool bytes_read_text(struct context *context, struct bytes *bytes, struct text *content) {
    if (!bytes_read_all(context, bytes, content)) {
        return false;
    }
    struct bytes *copy =
        bytes_from_memory(context->arena, bytes->name, content->data, content->size);
    if (content->size > 0 && bytes_stand_in(copy) != NULL) {
        return bytes_fail_not_a(copy, "the file itself", context->error);
    }
    return text_decode_file(context, *content, content) ||
           fail_within(context->error, "%s", bytes->name);
}

const char *bytes_stand_in(struct bytes *bytes) {
    if (bytes->size == 0) {
        return "empty; download or copy it again";
    }
    char start[256] = {0};
    struct error ignored;
    size_t size = bytes->size < sizeof start ? bytes->size : sizeof start - 1;
    if (!bytes_read(bytes, 0, size, start, &ignored)) {
        return NULL;
    }
    const char *text = start + strspn(start, " \t\r\n\xEF\xBB\xBF");
    if (starts_with(text, "version https://git-lfs")) {
        return "a Git LFS pointer; run 'git lfs pull' in its repository";
    }
    if (strncasecmp(text, "<!doctype html", 14) == 0 || strncasecmp(text, "<html", 5) == 0) {
        return "an HTML page; download the file itself (on the Hub, a /resolve/ link), logged in "
               "if it is gated";
    }
    return NULL;
}

bool bytes_fail_not_a(struct bytes *bytes, const char *expected, struct error *error) {
    const char *stand_in = bytes_stand_in(bytes);
    if (stand_in != NULL) {
        return fail(error, FAULT_INPUT, "%s: is not %s but %s", bytes->name, expected, stand_in);
    }
    return fail(error, FAULT_INPUT, "%s: is not %s; check the name, or download it again",
                bytes->name, expected);
}
