// BLAKE3 in its keyed mode, for inputs no larger than a Xet chunk. Debian has no C library of it.
#pragma once

#include <stddef.h>
#include <stdint.h>

#define BLAKE3_MOST_BYTES ((size_t)128 << 10)

struct blake3 {
    uint8_t bytes[32];
};

// `size` is from 1 to BLAKE3_MOST_BYTES.
struct blake3 blake3_keyed(const struct blake3 *key, const void *data, size_t size);
