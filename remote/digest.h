// The hashes that the Hub publishes.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct digest {
    char hex[65];
};

struct digest digest_sha256(const void *data, size_t size);

// Whether the content has this hash: a SHA-256 (64 digits) or a git blob's SHA-1 (40).
bool digest_matches(const char *hash, const void *data, size_t size);
