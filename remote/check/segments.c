#include "remote/check/segments.h"

#include <xxhash.h>

#include "core/support/numbers.h"
#include "remote/check/xet.h"

#define SEGMENT_BYTES (SEGMENT_BLOCKS * BLOCK_BYTES)
// Wherever it starts, a chunk lies within this many blocks.
#define CHUNK_BLOCKS (XET_MOST_CHUNK / BLOCK_BYTES + 1)
// Two cuttings nearly always meet within them. If not, the walk fetches what it lacks.
#define SEAM_BLOCKS (4 * CHUNK_BLOCKS)

struct chunk_list {
    uint64_t checksum; // of the chunks, and of the records of the blocks that they were cut from
    uint64_t count;
    struct xet_node chunks[SEGMENT_BYTES / XET_LEAST_CHUNK];
};

// The blocks that a hasher's buffer holds.
struct held {
    uint8_t *buffer;
    struct blocks blocks;
};

uint64_t segment_count(const struct checked_file *file) {
    return (file->block_count + SEGMENT_BLOCKS - 1) / SEGMENT_BLOCKS;
}

struct blocks segment_blocks(const struct checked_file *file, uint64_t segment) {
    return (struct blocks){segment * SEGMENT_BLOCKS,
                           MIN((segment + 1) * SEGMENT_BLOCKS, file->block_count)};
}

struct blocks segment_inside(const struct checked_file *file, uint64_t segment) {
    struct blocks blocks = segment_blocks(file, segment);
    uint64_t first = MIN(blocks.first + SEAM_BLOCKS, blocks.end);
    return (struct blocks){first, MAX(blocks.end, first + CHUNK_BLOCKS) - CHUNK_BLOCKS};
}

static uint64_t list_offset(const struct checked_file *file, uint64_t segment) {
    return file->block_count * BLOCK_BYTES + segment * sizeof(struct chunk_list);
}

uint64_t segments_spool_bytes(const struct checked_file *file) {
    return round_up(list_offset(file, segment_count(file)), BLOCK_BYTES);
}

static uint64_t list_checksum(struct checked_file *file, uint64_t segment,
                              const struct chunk_list *list) {
    pthread_mutex_lock(&file->all->lock);
    uint64_t of_records = checked_summary(file, segment_blocks(file, segment));
    pthread_mutex_unlock(&file->all->lock);
    return XXH3_64bits_withSeed(list->chunks, list->count * sizeof *list->chunks, of_records);
}

// Leaves the list empty if the ledger has no sound one.
static bool load_list(struct checked_file *file, uint64_t segment, struct chunk_list *list) {
    ledger_read(file->ledger, file->spool + list_offset(file, segment), list, sizeof *list);
    bool is_sound = list->count <= COUNT_OF(list->chunks) &&
                    list->checksum == list_checksum(file, segment, list);
    list->count = is_sound ? list->count : 0;
    return is_sound;
}

// Cuts the chunk at `offset`. If the buffer lacks it, reads from there up to the block `end`.
static bool cut_chunk(struct checked_file *file, struct held *held, uint64_t offset, uint64_t end,
                      struct xet_node *chunk, struct error *error) {
    size_t size = MIN(XET_MOST_CHUNK, file->size - offset);
    if (offset + size > held->blocks.end * BLOCK_BYTES) {
        held->blocks = (struct blocks){offset / BLOCK_BYTES, MIN(end, file->block_count)};
        if (!checked_read_blocks(file, FOR_HASH, held->blocks, held->buffer, error)) {
            return false;
        }
    }
    *chunk = xet_chunk(held->buffer + (offset - held->blocks.first * BLOCK_BYTES), size);
    return true;
}

bool segment_hash(struct checked_file *file, uint64_t segment, uint8_t *buffer,
                  struct error *error) {
    struct chunk_list list;
    if (load_list(file, segment, &list)) {
        return true;
    }
    struct blocks blocks = segment_blocks(file, segment);
    struct held held = {0};
    held.buffer = buffer;
    for (uint64_t offset = blocks.first * BLOCK_BYTES;
         offset + XET_MOST_CHUNK <= MIN(blocks.end * BLOCK_BYTES, file->size);
         offset += list.chunks[list.count++].size) {
        uint64_t end = MIN(offset / BLOCK_BYTES + STEP_BLOCKS, blocks.end);
        if (!cut_chunk(file, &held, offset, end, &list.chunks[list.count], error)) {
            return false;
        }
    }
    list.checksum = list_checksum(file, segment, &list);
    return ledger_write(file->ledger, file->spool + list_offset(file, segment), &list,
                        offsetof(struct chunk_list, chunks) + list.count * sizeof *list.chunks,
                        error);
}

bool segments_join(struct checked_file *file, uint8_t *buffer, const struct listener *listener,
                   struct digest *digest, struct error *error) {
    struct xet_tree tree = {0};
    struct chunk_list list;
    struct held held = {0};
    held.buffer = buffer;
    uint64_t offset = 0;
    for (uint64_t segment = 0; segment < segment_count(file); segment++) {
        load_list(file, segment, &list);
        size_t next = 0;
        uint64_t next_offset = segment * SEGMENT_BYTES;
        while (offset < MIN((segment + 1) * SEGMENT_BYTES, file->size)) {
            while (next < list.count && next_offset < offset) {
                next_offset += list.chunks[next++].size;
            }
            struct xet_node chunk;
            if (next < list.count && next_offset == offset) {
                chunk = list.chunks[next];
            } else if (!keep_going(listener, error) ||
                       !cut_chunk(file, &held, offset, offset / BLOCK_BYTES + CHUNK_BLOCKS, &chunk,
                                  error)) {
                return false;
            }
            xet_add(&tree, chunk);
            offset += chunk.size;
        }
    }
    *digest = xet_finish(&tree);
    return true;
}
