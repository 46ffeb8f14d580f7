// ZIP archives, ZIP64 included, as far as PyTorch's files need.
#pragma once

#include "core/sources/bytes.h"
#include "core/support/map.h"

#define ZIP_DIRECTORY_LIMIT ((uint64_t)64 << 20)

struct zip_member {
    const char *name;
    uint64_t header_offset;
    uint64_t size;
    uint64_t stored_size;
    uint32_t crc;
    int method; // 0: stored; 8: deflated
};

struct zip {
    struct bytes *file;
    struct zip_member *members;
    size_t count;
    struct map index;
};

// Reads the central directory. Messages do not name the file.
bool zip_open(struct context *context, struct bytes *file, struct zip *zip);

// NULL if absent.
const struct zip_member *zip_find(const struct zip *zip, const char *name);

// Where a member's stored bytes start; they lie inside the file. One read; safe on many threads.
bool zip_locate(const struct zip *zip, const struct zip_member *member, uint64_t *offset,
                struct error *error);

// Reads a member of at most `limit` bytes, inflating it if need be, and checks its CRC.
bool zip_read(struct context *context, const struct zip *zip, const struct zip_member *member,
              uint64_t limit, struct text *content);
