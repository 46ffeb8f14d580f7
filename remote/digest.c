#include "remote/digest.h"

#include <openssl/evp.h>
#include <stdio.h>
#include <string.h>

// An empty digest, which matches nothing, if libcrypto fails.
static struct digest digest_of(const EVP_MD *kind, const char *prefix, size_t prefix_size,
                               const void *data, size_t size) {
    unsigned char raw[EVP_MAX_MD_SIZE];
    unsigned raw_size = 0;
    EVP_MD_CTX *state = EVP_MD_CTX_new();
    bool ok = state && EVP_DigestInit_ex(state, kind, NULL) &&
              EVP_DigestUpdate(state, prefix, prefix_size) && EVP_DigestUpdate(state, data, size) &&
              EVP_DigestFinal_ex(state, raw, &raw_size);
    EVP_MD_CTX_free(state);
    struct digest digest = {0};
    for (size_t i = 0; ok && i < raw_size; i++) {
        snprintf(digest.hex + 2 * i, 3, "%02x", raw[i]);
    }
    return digest;
}

struct digest digest_sha256(const void *data, size_t size) {
    return digest_of(EVP_sha256(), "", 0, data, size);
}

bool digest_matches(const char *hash, const void *data, size_t size) {
    if (strlen(hash) == 64) {
        return strcmp(hash, digest_sha256(data, size).hex) == 0;
    }
    char prefix[32];
    size_t prefix_size = (size_t)snprintf(prefix, sizeof prefix, "blob %zu", size) + 1;
    return strcmp(hash, digest_of(EVP_sha1(), prefix, prefix_size, data, size).hex) == 0;
}
