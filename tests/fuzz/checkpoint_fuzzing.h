// What the fuzz targets of checkpoints share: a folder in memory, opened and decoded.
#pragma once

#include <stdlib.h>
#include <string.h>

#include "convert/checkpoint.h"
#include "core/support/numbers.h"

#define FUZZED_VALUES 5000
#define FUZZED_TENSORS 32

struct memory_file {
    const char *name;
    const void *data;
    size_t size;
};

struct memory_folder {
    struct folder folder;
    const struct memory_file *files;
};

static struct bytes *open_in_memory(struct context *context, struct folder *folder,
                                    const char *name) {
    const struct memory_file *file = ((struct memory_folder *)folder)->files;
    while (!equals(file->name, name)) {
        file++;
    }
    return bytes_from_memory(context->arena, name, file->data, file->size);
}

static inline void decode_ends(const struct stored *stored, struct error *error) {
    float values[FUZZED_VALUES];
    const int64_t total = stored_count(stored);
    const int64_t count = MIN(total, FUZZED_VALUES);
    // Whatever opens must lie inside its files.
    if (count > 0 && !(stored_read(stored, 0, count, values, error) &&
                       stored_read(stored, total - count, count, values, error))) {
        abort();
    }
}

// `files` are sorted by name.
static inline struct folder *folder_in_memory(struct arena *arena, const struct memory_file *files,
                                              size_t count) {
    static const struct folder_methods methods = {.open = open_in_memory};
    struct memory_folder *memory = arena_new(arena, struct memory_folder, 1);
    *memory = (struct memory_folder){
        {.methods = &methods, .arena = arena, .name = "fuzz", .base_name = "fuzz"}, files};
    struct folder *folder = &memory->folder;
    for (size_t index = 0; index < count; index++) {
        *arena_push(arena, folder->files, folder->file_count) = files[index].name;
    }
    return folder;
}

// The folder is its own adapter if it has an adapter's config.
static inline void fuzz_checkpoint(const struct memory_file *files, size_t count) {
    struct error error;
    struct context context = {.arena = arena_create(abort), .error = &error};
    struct folder *folder = folder_in_memory(context.arena, files, count);
    const struct checkpoint_options options = {
        .lora = folder_has(folder, "adapter_config.json") ? folder : NULL};
    const cJSON *config = NULL;
    struct checkpoint checkpoint;
    if (folder_read_json(&context, folder, "config.json", &config) &&
        checkpoint_open(&context, folder, config, &options, &checkpoint)) {
        for (size_t index = 0; index < checkpoint.tensor_count && index < FUZZED_TENSORS; index++) {
            decode_ends(checkpoint.tensors[index], &error);
        }
    }
    arena_destroy(context.arena);
}

// Moves the input's text up to its first NUL, and past that NUL, into a file of its own.
static inline struct memory_file take_text(const char *name, const uint8_t **data, size_t *size) {
    const struct memory_file file = {name, *data, strnlen((const char *)*data, *size)};
    const size_t taken = MIN(file.size + 1, *size);
    *data += taken;
    *size -= taken;
    return file;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
