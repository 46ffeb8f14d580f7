// Hashes of a GGUF model's contents.
#pragma once

#include "core/tensors/model.h"

// The first four are llama-gguf-hash's: they cover tensor data alone, unpadded, in file order.
enum hash_kind {
    HASH_XXH64,
    HASH_SHA1,
    HASH_SHA256,
    HASH_UUID,  // of the whole only
    HASH_MODEL, // of the whole only: keys, names, shapes and types too (docs/gguf.md defines it)
    HASH_KIND_END
};

const char *hash_kind_name(enum hash_kind kind);

struct hash_request {
    bool kinds[HASH_KIND_END];
    bool of_each_tensor;
    // Called for each tensor in order, then for the whole, with `tensor` NULL.
    void (*found)(void *user, enum hash_kind kind, const char *digest, const struct tensor *tensor);
    void *user;
};

// `model` comes from the GGUF reader.
bool gguf_hash(struct context *context, const struct model *model,
               const struct hash_request *request);
