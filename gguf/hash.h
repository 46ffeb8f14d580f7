// Hashes of a GGUF model's contents.
//
// HASH_MODEL does not depend on order, splitting, alignment or the filler. It is the SHA-256 of the
// following, where a number is a little-endian u64 and a string is its length and bytes.
//
// First the count of keys, less split.*, general.alignment and ingot.filler. For each, sorted by
// name: the name, GGUF's number for the type of its items, 1 for an array or else 0, the count of
// items, and the items as GGUF stores them.
//
// Then the count of tensors. For each, sorted by name: the name, the type's number, four
// dimensions, and the SHA-256 of its data.
#pragma once

#include "core/tensors/model.h"

// The first four are llama-gguf-hash's: they cover tensor data alone, unpadded, in file order.
enum hash_kind {
    HASH_XXH64,
    HASH_SHA1,
    HASH_SHA256,
    HASH_UUID,  // of the whole only
    HASH_MODEL, // of the whole only: keys, names, shapes and types too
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
