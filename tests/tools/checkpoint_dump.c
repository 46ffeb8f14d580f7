// checkpoint_dump FOLDER [OUT [ADAPTER]]
//
// Prints a line for each tensor of a checkpoint: name, encoding, exact GGUF type and shape. With
// OUT, writes each one's floats there, then its blocks if it has a quantized type. Values are read
// twice, whole and in runs of random length, and must agree.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "convert/checkpoint.h"

static void print_note(void *user, enum note_level level, const char *message) {
    (void)user;
    (void)level;
    fprintf(stderr, "%s\n", message);
}

// Exactly the spans that the encoding asks for, each in an allocation of its own, so that a
// sanitizer sees any read beyond them.
static bool copy_blocks(struct context *context, const struct stored *stored, int64_t first,
                        int64_t count, void *blocks) {
    struct span_list list = {0};
    stored->encoding->needs(stored, first, count, &list);
    uint8_t *data[STORED_MAX_SPANS] = {0};
    bool is_read = true;
    for (size_t index = 0; is_read && index < list.count; index++) {
        const struct span *span = &list.spans[index];
        data[index] = malloc(span->size);
        is_read = bytes_read(span->bytes, span->offset, span->size, data[index], context->error);
    }
    if (is_read) {
        const struct fetched fetched = {list.spans, (const uint8_t *const *)data, list.count};
        stored->encoding->copy_blocks(stored, &fetched, first, count, blocks);
    }
    for (size_t index = 0; index < list.count; index++) {
        free(data[index]);
    }
    return is_read;
}

// Short runs and long ones, that start anywhere.
static int64_t next_run(unsigned *seed, int64_t left, int64_t total) {
    const int64_t length = 1 + rand_r(seed) % (rand_r(seed) % 2 == 0 ? 40 : 1 + total / 3);
    return length < left ? length : left;
}

static bool dump_values(struct context *context, const struct stored *stored, FILE *out) {
    const int64_t count = stored_count(stored);
    float *whole = arena_new(context->arena, float, count + 1);
    float *pieced = arena_new(context->arena, float, count + 1);
    if (count > 0 && !stored_read(stored, 0, count, whole, context->error)) {
        return false;
    }
    unsigned seed = 1;
    for (int64_t first = 0, run = 0; first < count; first += run) {
        run = next_run(&seed, count - first, count);
        if (!stored_read(stored, first, run, pieced + first, context->error)) {
            return false;
        }
    }
    if (memcmp((void *)whole, (void *)pieced, (size_t)count * sizeof(float)) != 0) {
        return fail(context->error, FAULT_SYSTEM, "%s: runs differ from the whole", stored->name);
    }
    fwrite(whole, sizeof(float), (size_t)count, out);
    return true;
}

static bool dump_blocks(struct context *context, const struct stored *stored, FILE *out) {
    const struct type *type = stored->type;
    const int64_t count = stored_count(stored) / type->block_values;
    uint8_t *blocks = arena_array(context->arena, (size_t)count, (size_t)type->block_bytes);
    unsigned seed = 2;
    for (int64_t first = 0, run = 0; first < count; first += run) {
        run = next_run(&seed, count - first, count);
        if (!copy_blocks(context, stored, first * type->block_values, run * type->block_values,
                         blocks + first * type->block_bytes)) {
            return false;
        }
    }
    fwrite(blocks, (size_t)type->block_bytes, (size_t)count, out);
    return true;
}

static bool dump(struct context *context, const char *path, FILE *out, const char *adapter) {
    struct folder *folder = folder_open_directory(context, path);
    struct checkpoint_options options = {0};
    const cJSON *config = NULL;
    struct checkpoint checkpoint;
    if (folder == NULL || !folder_read_json(context, folder, "config.json", &config) ||
        (adapter != NULL && (options.lora = folder_open_directory(context, adapter)) == NULL) ||
        !checkpoint_open(context, folder, config, &options, &checkpoint)) {
        return false;
    }
    for (size_t index = 0; index < checkpoint.tensor_count; index++) {
        const struct stored *stored = checkpoint.tensors[index];
        printf("%s\t%s\t%s", stored->name, stored->encoding->name,
               stored->type == NULL ? "-" : stored->type->name);
        for (int axis = 0; axis < stored->rank; axis++) {
            printf("\t%" PRId64, stored->shape[axis]);
        }
        printf("\n");
        const bool has_blocks = stored->type != NULL && stored->type->kind == KIND_QUANTIZED;
        if (out != NULL && (!dump_values(context, stored, out) ||
                            (has_blocks && !dump_blocks(context, stored, out)))) {
            return false;
        }
    }
    return true;
}

int main(int argc, char **argv) {
    FILE *out = argc > 2 ? fopen(argv[2], "wb") : NULL;
    if (argc < 2 || (argc > 2 && out == NULL)) {
        return FAULT_USAGE;
    }
    struct error error = {0};
    const struct listener listener = {.note = print_note};
    struct context context = {arena_create(abort), &error, &listener};
    const bool is_done = dump(&context, argv[1], out, argc > 3 ? argv[3] : NULL);
    if (!is_done) {
        fprintf(stderr, "%s\n", error.message);
    }
    arena_destroy(context.arena);
    if (out != NULL) {
        fclose(out);
    }
    return is_done ? 0 : (int)error.fault;
}
