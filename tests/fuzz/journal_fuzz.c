// What a stopped run leaves behind. The first byte picks a byte of the partial output to damage;
// the rest is xored onto the journal, and may lengthen it. The next run must repair both.
#include <assert.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gguf/writer.h"

#define TENSORS 3
#define ROWS 4
#define COLUMNS 8
#define OUTPUT "journal_fuzz.gguf"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct model make_model(struct context *context, float *values) {
    struct arena *arena = context->arena;
    struct model model = {.name = "fuzz"};
    for (int index = 0; index < TENSORS * ROWS * COLUMNS; index++) {
        values[index] = (float)index + 0.5F;
    }
    for (int64_t index = 0; index < TENSORS; index++) {
        struct piece *piece = arena_new(arena, struct piece, 1);
        piece->view =
            view_of_values(arena, values + index * ROWS * COLUMNS, (int64_t)ROWS * COLUMNS);
        const struct tensor tensor = {.name = arena_format(arena, "tensor%d", (int)index),
                                      .rank = 2,
                                      .shape = {COLUMNS, ROWS, 1, 1},
                                      .type = type_of(TYPE_F32),
                                      .pieces = piece,
                                      .piece_count = 1};
        const bool is_added = model_add_tensor(context, &model, tensor);
        assert(is_added);
    }
    return model;
}

static bool stop_before_syncing(struct context *context, const struct output *output) {
    (void)output;
    return fail(context->error, FAULT_INTERRUPTED, "stopped");
}

static void write_and_stop(struct context *context, const struct model *model,
                           struct output *output) {
    const struct write_options options = {
        .device = device_open(context, "cpu", NULL), .threads = 1, .accept = stop_before_syncing};
    const bool is_written = gguf_write(context, model, output, 1, &options);
    assert(!is_written && context->error->fault == FAULT_INTERRUPTED);
}

static void damage(struct arena *arena, const char *path, uint64_t offset, const uint8_t *mask,
                   size_t size) {
    const int file = open(path, O_RDWR);
    uint8_t *content = arena_new(arena, uint8_t, size);
    const bool is_read = pread(file, content, size, (off_t)offset) >= 0;
    for (size_t at = 0; at < size; at++) {
        content[at] ^= mask[at];
    }
    const bool is_written = pwrite(file, content, size, (off_t)offset) == (ssize_t)size;
    assert(is_read && is_written);
    close(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0) {
        return 0;
    }
    struct error error;
    struct context context = {.arena = arena_create(abort), .error = &error};
    float values[TENSORS * ROWS * COLUMNS];
    float found[TENSORS * ROWS * COLUMNS];
    const struct model model = make_model(&context, values);
    const struct plan plan = plan_copy(context.arena, &model);
    struct output output = {0};
    const bool is_laid_out =
        gguf_lay_out(&context, &plan, OUTPUT, &(struct layout_options){0}, &output.layout);
    assert(is_laid_out);
    const uint64_t start = output.layout.offsets[0];

    write_and_stop(&context, &model, &output);
    damage(context.arena, OUTPUT ".partial", start + data[0], data, 1);
    damage(context.arena, OUTPUT ".journal", 0, data + 1, size - 1);
    write_and_stop(&context, &model, &output);

    struct bytes *partial = bytes_open_file(&context, OUTPUT ".partial");
    const bool is_read = partial != NULL && bytes_read(partial, start, sizeof found, found, &error);
    assert(is_read && memcmp((void *)found, (void *)values, sizeof found) == 0);
    unlink(OUTPUT ".partial");
    unlink(OUTPUT ".journal");
    arena_destroy(context.arena);
    return 0;
}
