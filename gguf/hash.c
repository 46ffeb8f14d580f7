#include "gguf/hash.h"

#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "gguf/edit.h"
#include "gguf/format.h"
#include "gguf/reader.h"

#define SHA256_BYTES 32
#define UUID_BYTES 16

// ef001206-dadc-5f6d-a15f-3359e577d4e5, llama.cpp's namespace for version 5 UUIDs.
static const uint8_t uuid_namespace[UUID_BYTES] = {0xEF, 0x00, 0x12, 0x06, 0xDA, 0xDC, 0x5F, 0x6D,
                                                   0xA1, 0x5F, 0x33, 0x59, 0xE5, 0x77, 0xD4, 0xE5};

const char *hash_kind_name(enum hash_kind kind) {
    static const char *const names[HASH_KIND_END] = {"xxh64", "sha1", "sha256", "uuid", "model"};
    return names[kind];
}

// At most one of the two states is set; with neither, the hasher does nothing.
struct hasher {
    XXH64_state_t *xxh;
    EVP_MD_CTX *sha;
    bool has_failed;
};

struct digest_bytes {
    uint8_t bytes[EVP_MAX_MD_SIZE];
    unsigned size;
};

static struct hasher hasher_start(enum hash_kind kind) {
    struct hasher hasher = {0};
    if (kind == HASH_XXH64) {
        hasher.xxh = XXH64_createState();
        hasher.has_failed = hasher.xxh == NULL || XXH64_reset(hasher.xxh, 0) != XXH_OK;
        return hasher;
    }
    hasher.sha = EVP_MD_CTX_new();
    const EVP_MD *method = kind == HASH_SHA1 || kind == HASH_UUID ? EVP_sha1() : EVP_sha256();
    hasher.has_failed = hasher.sha == NULL || EVP_DigestInit_ex(hasher.sha, method, NULL) != 1;
    return hasher;
}

static void hasher_add(struct hasher *hasher, const void *data, size_t size) {
    if (hasher->xxh != NULL) {
        XXH64_update(hasher->xxh, data, size);
    } else if (hasher->sha != NULL && !hasher->has_failed) {
        hasher->has_failed = EVP_DigestUpdate(hasher->sha, data, size) != 1;
    }
}

// Releases the hasher.
static bool hasher_finish(struct hasher *hasher, struct digest_bytes *digest, struct error *error) {
    bool ok = !hasher->has_failed;
    if (ok && hasher->xxh != NULL) {
        XXH64_canonicalFromHash((XXH64_canonical_t *)digest->bytes, XXH64_digest(hasher->xxh));
        digest->size = sizeof(XXH64_canonical_t);
    } else if (ok && hasher->sha != NULL) {
        ok = EVP_DigestFinal_ex(hasher->sha, digest->bytes, &digest->size) == 1;
    }
    XXH64_freeState(hasher->xxh);
    EVP_MD_CTX_free(hasher->sha);
    *hasher = (struct hasher){0};
    return ok || fail(error, FAULT_SYSTEM, "the hash library failed; is this hash disabled here?");
}

static void announce(const struct hash_request *request, enum hash_kind kind,
                     struct digest_bytes digest, const struct tensor *tensor) {
    if (kind == HASH_UUID) {
        digest.size = UUID_BYTES;
        digest.bytes[6] = (digest.bytes[6] & 0x0F) | 0x50; // the version
        digest.bytes[8] = (digest.bytes[8] & 0x3F) | 0x80; // the variant
    }
    char text[2 * EVP_MAX_MD_SIZE + 1];
    size_t used = 0;
    for (unsigned index = 0; index < digest.size; index++) {
        bool has_dash = kind == HASH_UUID && index >= 4 && index <= 10 && index % 2 == 0;
        used += snprintf(text + used, sizeof text - used, "%s%02x", has_dash ? "-" : "",
                         digest.bytes[index]);
    }
    request->found(request->user, kind, text, tensor);
}

static void add_number(struct hasher *hasher, uint64_t number) {
    hasher_add(hasher, &number, sizeof number);
}

static void add_text(struct hasher *hasher, struct text text) {
    add_number(hasher, text.size);
    hasher_add(hasher, text.data, text.size);
}

static void add_value(struct hasher *hasher, const struct value *value) {
    add_number(hasher, value->type);
    add_number(hasher, value->is_array);
    add_number(hasher, value->count);
    if (value->type != VALUE_STRING) {
        hasher_add(hasher, value->items, value->count * value_item_size(value->type));
        return;
    }
    for (size_t index = 0; index < value->count; index++) {
        add_text(hasher, ((const struct text *)value->items)[index]);
    }
}

struct hashed_tensor {
    const struct tensor *tensor;
    struct digest_bytes sha256;
};

static int compare_entries(const void *a, const void *b) {
    return strcmp(((const struct metadata_entry *)a)->key, ((const struct metadata_entry *)b)->key);
}

static int compare_tensors(const void *a, const void *b) {
    return strcmp(((const struct hashed_tensor *)a)->tensor->name,
                  ((const struct hashed_tensor *)b)->tensor->name);
}

static void add_description(struct arena *arena, struct hasher *hasher, const struct model *model,
                            struct hashed_tensor *tensors) {
    struct metadata keys = metadata_copy(arena, &model->metadata);
    metadata_remove(arena, &keys, GGUF_FILLER_KEY);
    metadata_remove(arena, &keys, GGUF_ALIGNMENT);
    if (keys.count > 0) {
        qsort(keys.entries, keys.count, sizeof *keys.entries, compare_entries);
    }
    add_number(hasher, keys.count);
    for (size_t index = 0; index < keys.count; index++) {
        add_text(hasher, text_of(keys.entries[index].key));
        add_value(hasher, &keys.entries[index].value);
    }
    qsort(tensors, model->tensor_count, sizeof *tensors, compare_tensors);
    add_number(hasher, model->tensor_count);
    for (size_t index = 0; index < model->tensor_count; index++) {
        const struct tensor *tensor = tensors[index].tensor;
        add_text(hasher, text_of(tensor->name));
        add_number(hasher, tensor->type->id);
        hasher_add(hasher, tensor->shape, sizeof tensor->shape);
        hasher_add(hasher, tensors[index].sha256.bytes, SHA256_BYTES);
    }
}

static bool hash_tensor(struct context *context, const struct hash_request *request,
                        struct hasher whole[HASH_KIND_END], struct hashed_tensor *hashed,
                        void *buffer) {
    const struct tensor *tensor = hashed->tensor;
    struct hasher own[HASH_UUID] = {0};
    for (enum hash_kind kind = 0; kind < HASH_UUID; kind++) {
        if ((request->kinds[kind] && request->of_each_tensor) ||
            (kind == HASH_SHA256 && request->kinds[HASH_MODEL])) {
            own[kind] = hasher_start(kind);
        }
    }
    bool ok = true;
    for (int64_t first = 0; ok && first < tensor_count(tensor); first += GGUF_READ_VALUES) {
        int64_t count = MIN(tensor_count(tensor) - first, GGUF_READ_VALUES);
        ok = gguf_read_values(context, tensor, first, count, buffer);
        for (enum hash_kind kind = 0; ok && kind < HASH_MODEL; kind++) {
            hasher_add(&whole[kind], buffer, type_bytes(tensor->type, count));
            if (kind < HASH_UUID) {
                hasher_add(&own[kind], buffer, type_bytes(tensor->type, count));
            }
        }
    }
    for (enum hash_kind kind = 0; kind < HASH_UUID; kind++) {
        struct digest_bytes digest = {0};
        ok = hasher_finish(&own[kind], &digest, context->error) && ok;
        if (ok && request->kinds[kind] && request->of_each_tensor) {
            announce(request, kind, digest, tensor);
        }
        hashed->sha256 = kind == HASH_SHA256 ? digest : hashed->sha256;
    }
    return ok;
}

bool gguf_hash(struct context *context, const struct model *model,
               const struct hash_request *request) {
    struct arena *scratch = arena_create_scratch(context->arena);
    void *buffer = arena_new(scratch, double, GGUF_READ_VALUES);
    struct hashed_tensor *tensors = arena_new(scratch, struct hashed_tensor, model->tensor_count);
    struct hasher whole[HASH_KIND_END] = {0};
    for (enum hash_kind kind = 0; kind < HASH_KIND_END; kind++) {
        whole[kind] = request->kinds[kind] ? hasher_start(kind) : whole[kind];
    }
    hasher_add(&whole[HASH_UUID], uuid_namespace, sizeof uuid_namespace);
    bool ok = true;
    bool is_wanted = memchr(request->kinds, true, HASH_KIND_END) != NULL;
    for (size_t index = 0; ok && index < model->tensor_count; index++) {
        tensors[index].tensor = &model->tensors[index];
        ok = !is_wanted || hash_tensor(context, request, whole, &tensors[index], buffer);
    }
    if (ok) {
        add_description(scratch, &whole[HASH_MODEL], model, tensors);
    }
    for (enum hash_kind kind = 0; kind < HASH_KIND_END; kind++) {
        struct digest_bytes digest = {0};
        ok = hasher_finish(&whole[kind], &digest, context->error) && ok;
        if (ok && request->kinds[kind]) {
            announce(request, kind, digest, NULL);
        }
    }
    arena_destroy(scratch);
    return ok;
}
