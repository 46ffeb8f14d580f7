#include "calibrate/quick/memory.h"

#include <stdlib.h>

#include "core/support/numbers.h"
#include "core/support/text.h"

#define MOST_BYTES (8192 * MEBIBYTE)
#define ALIGNMENT 64

struct slot {
    size_t offset;
    size_t size;
    size_t last_stage; // of the buffer that has it
};

// Ties are settled too, since a snapshot lists the buffers in this order.
static int compare_buffers(const void *left, const void *right) {
    const struct buffer *a = *(struct buffer *const *)left;
    const struct buffer *b = *(struct buffer *const *)right;
    if (a->first_stage != b->first_stage) {
        return a->first_stage < b->first_stage ? -1 : 1;
    }
    return (a->number > b->number) - (a->number < b->number);
}

bool buffers_place(struct context *context, struct buffer **buffers, size_t count) {
    qsort(buffers, count, sizeof *buffers, compare_buffers);
    size_t *offsets = arena_new(context->arena, size_t, count);
    struct slot *slots = NULL;
    size_t slot_count = 0;
    size_t total = 0;
    for (size_t index = 0; index < count; index++) {
        const struct buffer *buffer = buffers[index];
        size_t size = round_up(buffer->size + 1, ALIGNMENT);
        size_t found = 0;
        while (found < slot_count &&
               (slots[found].size != size || slots[found].last_stage >= buffer->first_stage)) {
            found++;
        }
        if (found == slot_count) {
            *arena_push(context->arena, slots, slot_count) = (struct slot){total, size, 0};
            total += size;
        }
        slots[found].last_stage = buffer->last_stage;
        offsets[index] = slots[found].offset;
    }
    if (total > MOST_BYTES) {
        return fail(context->error, FAULT_INPUT,
                    "its activations would take %s, above the limit of %s", size_text(total).text,
                    size_text(MOST_BYTES).text);
    }
    char *memory = arena_new(context->arena, char, total + ALIGNMENT);
    memory += -(uintptr_t)memory % ALIGNMENT;
    for (size_t index = 0; index < count; index++) {
        buffers[index]->data = memory + offsets[index];
    }
    return true;
}
