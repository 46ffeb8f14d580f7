// The hashes that the Hub publishes: a SHA-256 (64 digits) or a git blob's SHA-1 (40).
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct digest {
    char hex[65];
};

// A hash that is under way. It holds no pointer, so it can be saved and taken up by a later run.
struct running_digest {
    uint64_t is_sha256;
    uint64_t state[16];
};

// Starts the kind of hash that `hash` is, for content of this size.
struct running_digest digest_start(const char *hash, uint64_t size);
struct running_digest digest_start_sha256(void);
void digest_add(struct running_digest *running, const void *data, size_t size);
struct digest digest_finish(struct running_digest running);

struct digest digest_sha256(const void *data, size_t size);
bool digest_matches(const char *hash, const void *data, size_t size);
