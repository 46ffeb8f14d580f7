//     ZIP      TOP/data.pkl, TOP/byteorder, and TOP/data/KEY for each storage
//     legacy   five pickles: a magic number, a version, the system, the object, the storages' keys;
//              then for each key an i64 count of elements, and the elements
#include "convert/containers/torch.h"

#include <string.h>

#include "convert/containers/rearranged.h"
#include "convert/containers/state_dict.h"
#include "convert/containers/zip.h"
#include "core/support/each.h"
#include "core/support/numbers.h"

#define FIRST_WINDOW ((uint64_t)256 << 10)
#define LEGACY_MAGIC "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19"

enum {
    LEGACY_SYSTEM = 2,
    LEGACY_OBJECT = 3,
    LEGACY_KEYS = 4,
    LEGACY_PICKLES = 5
};

struct archive {
    struct zip zip;
    const char *top; // with its slash
    struct state_dict *dict;
};

static bool fail_big_endian(struct error *error) {
    return fail(error, FAULT_INPUT, "it was saved on a big-endian machine; save it as safetensors");
}

static bool locate_storage(struct context *context, void *user, size_t index) {
    const struct archive *archive = user;
    struct storage *storage = &archive->dict->storages[index];
    const char *name = arena_format(context->arena, "%sdata/%s", archive->top, storage->key);
    const struct zip_member *member = zip_find(&archive->zip, name);
    if (member == NULL || member->size < storage->size) {
        return fail(context->error, FAULT_INPUT,
                    "its member %s is missing or too short; download the file again", name);
    }
    if (member->method != 0) {
        return fail(context->error, FAULT_INPUT,
                    "its member %s is compressed, so it cannot be read in ranges; use the file as "
                    "torch.save wrote it, or unzip it and zip it again with -0",
                    name);
    }
    return zip_locate(&archive->zip, member, &storage->offset, context->error);
}

static bool read_archive(struct context *context, struct bytes *file, struct state_dict *dict) {
    struct archive archive = {.dict = dict};
    if (!zip_open(context, file, &archive.zip)) {
        return false;
    }
    const struct zip_member *member = NULL;
    for (size_t index = 0; member == NULL && index < archive.zip.count; index++) {
        const char *slash = strchr(archive.zip.members[index].name, '/');
        member = slash != NULL && equals(slash, "/data.pkl") ? &archive.zip.members[index] : NULL;
    }
    if (member == NULL) {
        return fail(context->error, FAULT_INPUT, "it is a ZIP archive, but not one of PyTorch's");
    }
    archive.top = arena_copy(context->arena, member->name, strcspn(member->name, "/") + 1);
    const struct zip_member *order =
        zip_find(&archive.zip, arena_format(context->arena, "%sbyteorder", archive.top));
    if (order != NULL && order->size == strlen("big")) {
        return fail_big_endian(context->error);
    }
    struct text content;
    if (!zip_read(context, &archive.zip, member, PICKLE_SIZE_LIMIT, &content)) {
        return false;
    }
    struct pickle pickle = {.data = (const uint8_t *)content.data,
                            .size = content.size,
                            .allows_global = state_dict_allows_global};
    const struct pickle_value *root = pickle_read(context, &pickle);
    return root != NULL && state_dict_read(context, root, dict) &&
           run_each(context, dict->storage_count, file->is_remote, locate_storage, &archive);
}

// Nothing says where the pickles end, so ever larger beginnings of the file are tried.
static bool read_legacy_pickles(struct context *context, struct bytes *file,
                                const struct pickle_value **values, uint64_t *end) {
    for (uint64_t window = FIRST_WINDOW; window <= PICKLE_SIZE_LIMIT; window *= 4) {
        const size_t size = MIN(file->size, window);
        uint8_t *data = arena_new(context->arena, uint8_t, size);
        if (!bytes_read(file, 0, size, data, context->error)) {
            return false;
        }
        struct pickle pickle = {
            .data = data, .size = size, .allows_global = state_dict_allows_global};
        int count = 0;
        while (count < LEGACY_PICKLES && (values[count] = pickle_read(context, &pickle)) != NULL) {
            count++;
        }
        *end = pickle.position;
        if (!pickle.ran_out || size == file->size) {
            return count == LEGACY_PICKLES;
        }
    }
    return fail(context->error, FAULT_INPUT, "its pickles are larger than the limit of %s",
                size_text(PICKLE_SIZE_LIMIT).text);
}

static bool is_big_endian(const struct pickle_value *system) {
    for (size_t index = 0; index + 1 < system->count; index += 2) {
        const struct pickle_value *key = system->items[index];
        const struct pickle_value *value = system->items[index + 1];
        if (key->kind == PICKLE_STRING && equals(key->text, "little_endian")) {
            return value->kind != PICKLE_INTEGER || value->integer == 0;
        }
    }
    return false;
}

static bool read_legacy(struct context *context, struct bytes *file, struct state_dict *dict) {
    const struct pickle_value *values[LEGACY_PICKLES];
    uint64_t offset = 0;
    if (!read_legacy_pickles(context, file, values, &offset) ||
        !state_dict_read(context, values[LEGACY_OBJECT], dict)) {
        return false;
    }
    if (is_big_endian(values[LEGACY_SYSTEM])) {
        return fail_big_endian(context->error);
    }
    const struct pickle_value *keys = values[LEGACY_KEYS];
    for (size_t index = 0; index < keys->count; index++) {
        const struct pickle_value *key = keys->items[index];
        const size_t slot = key->kind == PICKLE_STRING
                                ? map_get(&dict->storage_index, text_of(key->text))
                                : MAP_ABSENT;
        if (slot == MAP_ABSENT || dict->storages[slot].offset != 0) {
            return fail(context->error, FAULT_INPUT,
                        "it holds tensors outside the state_dict, which hide where the weights "
                        "lie; save the state_dict alone");
        }
        dict->storages[slot].offset = offset + sizeof(int64_t);
        offset += sizeof(int64_t) + dict->storages[slot].size;
        if (offset > file->size) {
            return fail(context->error, FAULT_INPUT, "the file is truncated; download it again");
        }
    }
    return (keys->count == dict->storage_count && offset == file->size) ||
           fail(context->error, FAULT_INPUT,
                "its storages do not fill the file as its pickle says; download it again");
}

static bool add_tensors(struct context *context, struct bytes *file, const struct state_dict *dict,
                        struct tensor_set *set) {
    for (size_t index = 0; index < dict->tensor_count; index++) {
        const struct pickled_tensor *tensor = &dict->tensors[index];
        const struct storage *storage = &dict->storages[tensor->storage];
        const struct stored place = {
            .name = arena_string(context->arena, tensor->name),
            .rank = 1,
            .shape = {(int64_t)storage->size * 8 / tensor->dtype->bits},
            .bytes = file,
            .offset = storage->offset,
        };
        struct view view = tensor->view;
        view.stored = array_new(context->arena, place, tensor->dtype);
        if (!tensor_set_add(context, set, strided_new(context->arena, place.name, view))) {
            return false;
        }
    }
    return true;
}

bool torch_read(struct context *context, struct bytes *file, struct tensor_set *set) {
    // Room for the magic number after a protocol's two bytes and a frame's nine.
    uint8_t start[24] = {0};
    const size_t size = MIN(file->size, sizeof start);
    if (!bytes_read(file, 0, size, start, context->error)) {
        return false;
    }
    const bool is_archive = memcmp(start, "PK\3\4", 4) == 0;
    if (!is_archive && memmem(start, size, LEGACY_MAGIC, strlen(LEGACY_MAGIC)) == NULL) {
        return bytes_fail_not_a(file, "a PyTorch file", context->error);
    }
    struct context parsing = *context;
    parsing.arena = arena_create_scratch(context->arena);
    struct state_dict dict = {0};
    const bool is_read =
        (is_archive ? read_archive(&parsing, file, &dict) : read_legacy(&parsing, file, &dict)) &&
        add_tensors(context, file, &dict, set);
    arena_destroy(parsing.arena);
    return is_read || fail_within(context->error, "%s", file->name);
}
