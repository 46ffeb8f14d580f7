//     local header, name, extra, data    for each member
//     central header, name, extra        for each member
//     ZIP64 end record, its locator      optional
//     end record, comment
//
// Only the central headers have the sizes; only the local ones tell where the data starts.
#include "convert/containers/zip.h"

#include <string.h>
#include <zlib.h>

#include "convert/containers/dtype.h"
#include "core/support/numbers.h"

enum {
    LOCAL_BYTES = 30,
    CENTRAL_BYTES = 46,
    END_BYTES = 22,
    END64_BYTES = 56,
    LOCATOR_BYTES = 20,
    ZIP64_EXTRA = 1,
    DEFLATED = 8,
};

static bool fail_damaged(struct error *error, const char *what) {
    return fail(error, FAULT_INPUT, "the archive is truncated or damaged (%s); download it again",
                what);
}

static bool find_directory(struct context *context, struct bytes *file, struct span *directory) {
    const size_t most = LOCATOR_BYTES + END_BYTES + UINT16_MAX;
    const size_t size = MIN(file->size, most);
    uint8_t *tail = arena_new(context->arena, uint8_t, size + 1);
    if (!bytes_read(file, file->size - size, size, tail, context->error)) {
        return false;
    }
    int64_t at = (int64_t)size - END_BYTES;
    while (at >= 0 && (memcmp(tail + at, "PK\5\6", 4) != 0 ||
                       at + END_BYTES + load_little_endian(tail + at + 20, 2) != size)) {
        at--;
    }
    if (at < 0) {
        return fail_damaged(context->error, "it has no end record");
    }
    directory->size = load_little_endian(tail + at + 12, 4);
    directory->offset = load_little_endian(tail + at + 16, 4);
    if (at >= LOCATOR_BYTES && memcmp(tail + at - LOCATOR_BYTES, "PK\6\7", 4) == 0) {
        uint8_t end[END64_BYTES];
        const uint64_t offset = load_little_endian(tail + at - LOCATOR_BYTES + 8, 8);
        if (!bytes_read(file, offset, sizeof end, end, context->error)) {
            return false;
        }
        if (memcmp(end, "PK\6\6", 4) != 0) {
            return fail_damaged(context->error, "its ZIP64 end record is missing");
        }
        directory->size = load_little_endian(end + 40, 8);
        directory->offset = load_little_endian(end + 48, 8);
    }
    if (directory->size > ZIP_DIRECTORY_LIMIT) {
        return fail(context->error, FAULT_INPUT,
                    "the archive's directory is larger than the limit of %s",
                    size_text(ZIP_DIRECTORY_LIMIT).text);
    }
    return directory->size <= file->size ||
           fail_damaged(context->error, "its directory passes the end");
}

// The numbers that did not fit in 32 bits follow, in this order, in the ZIP64 extra field.
static void read_wide_numbers(const uint8_t *extra, size_t size, struct zip_member *member) {
    while (size >= 4) {
        const size_t length = load_little_endian(extra + 2, 2);
        if (length > size - 4) {
            return;
        }
        uint64_t *numbers[] = {&member->size, &member->stored_size, &member->header_offset};
        const bool is_zip64 = load_little_endian(extra, 2) == ZIP64_EXTRA;
        for (size_t index = 0, used = 0; is_zip64 && index < COUNT_OF(numbers); index++) {
            if (*numbers[index] == UINT32_MAX && used + 8 <= length) {
                *numbers[index] = load_little_endian(extra + 4 + used, 8);
                used += 8;
            }
        }
        extra += 4 + length;
        size -= 4 + length;
    }
}

bool zip_open(struct context *context, struct bytes *file, struct zip *zip) {
    struct arena *arena = context->arena;
    struct span directory;
    *zip = (struct zip){.file = file};
    if (!find_directory(context, file, &directory)) {
        return false;
    }
    uint8_t *header = arena_new(arena, uint8_t, directory.size + 1);
    if (!bytes_read(file, directory.offset, directory.size, header, context->error)) {
        return false;
    }
    for (size_t left = directory.size; left > 0;) {
        if (left < CENTRAL_BYTES || memcmp(header, "PK\1\2", 4) != 0) {
            return fail_damaged(context->error, "its directory is malformed");
        }
        const size_t name_size = load_little_endian(header + 28, 2);
        const size_t extra_size = load_little_endian(header + 30, 2);
        const size_t size =
            CENTRAL_BYTES + name_size + extra_size + load_little_endian(header + 32, 2);
        if (size > left) {
            return fail_damaged(context->error, "its directory is cut short");
        }
        struct zip_member member = {
            .name = arena_copy(arena, header + CENTRAL_BYTES, name_size),
            .method = (int)load_little_endian(header + 10, 2),
            .crc = load_little_endian(header + 16, 4),
            .stored_size = load_little_endian(header + 20, 4),
            .size = load_little_endian(header + 24, 4),
            .header_offset = load_little_endian(header + 42, 4),
        };
        read_wide_numbers(header + CENTRAL_BYTES + name_size, extra_size, &member);
        if (map_put(arena, &zip->index, text_of(member.name), zip->count) != MAP_ABSENT) {
            return fail_damaged(context->error, "two members have one name");
        }
        *arena_push(arena, zip->members, zip->count) = member;
        header += size;
        left -= size;
    }
    return true;
}

const struct zip_member *zip_find(const struct zip *zip, const char *name) {
    const size_t index = map_get(&zip->index, text_of(name));
    return index == MAP_ABSENT ? NULL : &zip->members[index];
}

bool zip_locate(const struct zip *zip, const struct zip_member *member, uint64_t *offset,
                struct error *error) {
    uint8_t header[LOCAL_BYTES];
    if (!bytes_read(zip->file, member->header_offset, sizeof header, header, error)) {
        return false;
    }
    *offset = member->header_offset + LOCAL_BYTES + load_little_endian(header + 26, 2) +
              load_little_endian(header + 28, 2);
    if (memcmp(header, "PK\3\4", 4) != 0 || *offset > zip->file->size ||
        member->stored_size > zip->file->size - *offset ||
        (member->method == 0 && member->size != member->stored_size)) {
        return fail_damaged(error, "a member is not where the directory says");
    }
    return true;
}

static bool inflate_whole(uint8_t *in, uint64_t in_size, uint8_t *out, uint64_t out_size) {
    z_stream stream = {.avail_in = (uInt)in_size, .avail_out = (uInt)out_size};
    stream.next_in = in;
    stream.next_out = out;
    if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) {
        return false;
    }
    const bool is_whole = inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.avail_out == 0;
    inflateEnd(&stream);
    return is_whole;
}

bool zip_read(struct context *context, const struct zip *zip, const struct zip_member *member,
              uint64_t limit, struct text *content) {
    if (member->size > limit || member->stored_size > 2 * limit) {
        return fail(context->error, FAULT_INPUT, "its member %s is larger than the limit of %s",
                    member->name, size_text(limit).text);
    }
    uint64_t offset = 0;
    if (!zip_locate(zip, member, &offset, context->error)) {
        return false;
    }
    uint8_t *data = arena_new(context->arena, uint8_t, member->stored_size + 1);
    if (!bytes_read(zip->file, offset, member->stored_size, data, context->error)) {
        return false;
    }
    if (member->method != 0) {
        uint8_t *inflated = arena_new(context->arena, uint8_t, member->size + 1);
        if (member->method != DEFLATED ||
            !inflate_whole(data, member->stored_size, inflated, member->size)) {
            return fail_damaged(context->error, "a member does not inflate");
        }
        data = inflated;
    }
    *content = (struct text){(const char *)data, member->size};
    // PyTorch leaves the CRCs at zero when told not to compute them.
    return member->crc == 0 || crc32_z(0, data, member->size) == member->crc ||
           fail_damaged(context->error, "a member's CRC is wrong");
}
