// Writes large files past the system's file cache.
//
// Through the cache, each new page costs the system as much time as encoding its bytes, and only
// one thread can write to a file at once. A direct write has neither cost, but it must cover whole
// pages, and it waits for the disk. So writes are gathered in windows, each an aligned stretch of
// one file, and threads of their own send a window once it is full, or has long been open.
//
// A stretch is never in two windows at once. So writes reach the disk in their order, and a page
// that a window covers only in part can be read, patched and written back. A killed process loses
// what is still in its windows, at most 32 MiB; the journal's checksums find those rows.
#pragma once

#include <stddef.h>

#include "gguf/write_back.h"

struct direct_writer;

// One writer serves any number of files. NULL if there is no memory or thread for it.
struct direct_writer *direct_start(void);

// Copies the bytes, to be written later. Safe on many threads. A failure is left in `file`. The
// file's last page is written whole, so its size must be set again afterwards.
void direct_write(struct direct_writer *writer, struct write_back *file, uint64_t offset,
                  const void *data, size_t size);

// Returns when all that was given has been written, or has failed.
void direct_flush(struct direct_writer *writer);

// The writer lasts until its starter, and each who joined, has left. Leaving flushes it. Neither is
// safe on many threads.
struct direct_writer *direct_join(struct direct_writer *writer);
void direct_leave(struct direct_writer *writer);
