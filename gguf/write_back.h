// Sends a file to its disk while it is still being written, so that the last sync is short.
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct write_back {
    int descriptor;
    _Atomic uint64_t written;
    _Atomic int failure; // the errno of a failed sync, or of a direct write
    _Atomic bool is_syncing;

    pthread_mutex_t lock; // guards the two below
    bool has_syncer;
    pthread_t syncer;
};

// pwrite, until all is written. False, with errno set, on failure.
bool write_whole(int descriptor, uint64_t offset, const void *data, size_t size);

void write_back_start(struct write_back *back, int descriptor);

// Tells of `size` more bytes written, of `file_size` in all. Safe on many threads. False, with
// errno set, once a sync has failed: the system reports lost data only once, so a later one passes.
bool write_back_add(struct write_back *back, uint64_t size, uint64_t file_size);

// Returns when all is on the disk. Fails like `write_back_add`.
bool write_back_sync(struct write_back *back);

// Must come before the file is closed.
void write_back_stop(struct write_back *back);
