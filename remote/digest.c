#include "remote/digest.h"

// OpenSSL's newer interface cannot save a hash's state.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <inttypes.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>

_Static_assert(sizeof(SHA256_CTX) <= sizeof(((struct running_digest *)0)->state) &&
                   sizeof(SHA_CTX) <= sizeof(SHA256_CTX),
               "a running digest holds either state");

struct running_digest digest_start_sha256(void) {
    struct running_digest running = {.is_sha256 = true};
    SHA256_Init((SHA256_CTX *)running.state);
    return running;
}

struct running_digest digest_start(const char *hash, uint64_t size) {
    if (strlen(hash) == (size_t)2 * SHA256_DIGEST_LENGTH) {
        return digest_start_sha256();
    }
    struct running_digest running = {0};
    SHA1_Init((SHA_CTX *)running.state);
    char prefix[32];
    digest_add(&running, prefix,
               (size_t)snprintf(prefix, sizeof prefix, "blob %" PRIu64, size) + 1);
    return running;
}

void digest_add(struct running_digest *running, const void *data, size_t size) {
    if (running->is_sha256) {
        SHA256_Update((SHA256_CTX *)running->state, data, size);
    } else {
        SHA1_Update((SHA_CTX *)running->state, data, size);
    }
}

struct digest digest_finish(struct running_digest running) {
    unsigned char raw[SHA256_DIGEST_LENGTH];
    if (running.is_sha256) {
        SHA256_Final(raw, (SHA256_CTX *)running.state);
    } else {
        SHA1_Final(raw, (SHA_CTX *)running.state);
    }
    struct digest digest = {0};
    for (size_t i = 0; i < (running.is_sha256 ? SHA256_DIGEST_LENGTH : SHA_DIGEST_LENGTH); i++) {
        snprintf(digest.hex + 2 * i, 3, "%02x", raw[i]);
    }
    return digest;
}

struct digest digest_sha256(const void *data, size_t size) {
    struct running_digest running = digest_start_sha256();
    digest_add(&running, data, size);
    return digest_finish(running);
}

bool digest_matches(const char *hash, const void *data, size_t size) {
    struct running_digest running = digest_start(hash, size);
    digest_add(&running, data, size);
    return strcmp(hash, digest_finish(running).hex) == 0;
}
