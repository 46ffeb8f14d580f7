#include "gguf/write_back.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

#include "core/support/numbers.h"
#include "core/system/system.h"

#define SEND_STEP (8 * MEBIBYTE)
// What was sent may still wait in the cache of a drive, a hypervisor or a file server.
#define SYNC_STEP (32 * MEBIBYTE)
// A larger output gives its pages back once they are on the disk. Reusing those costs the kernel
// less than finding fresh ones, and leaves the source in the cache.
#define LARGEST_CACHED_OUTPUT (1024 * MEBIBYTE)

bool write_whole(int descriptor, uint64_t offset, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t count =
            pwrite(descriptor, (const char *)data + done, size - done, (off_t)(offset + done));
        if (count < 0 && errno != EINTR) {
            return false;
        }
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

void write_back_start(struct write_back *back, int descriptor) {
    *back = (struct write_back){.descriptor = descriptor, .lock = PTHREAD_MUTEX_INITIALIZER};
}

static void release_pages(const struct write_back *back) {
    system_drop_cached_pages(back->descriptor);
}

// Pages that failed to reach the disk stay in the cache, where a rerun would find them sound.
static void check_sync(struct write_back *back, int result) {
    if (result != 0 && errno != EINVAL) {
        back->failure = errno;
        release_pages(back);
    }
}

static void *run_syncer(void *user) {
    struct write_back *back = user;
    check_sync(back, system_sync_data(back->descriptor));
    back->is_syncing = false;
    return NULL;
}

static void sync_unless_busy(struct write_back *back) {
    pthread_mutex_lock(&back->lock);
    if (!back->is_syncing) {
        write_back_stop(back);
        back->is_syncing = true;
        back->has_syncer = pthread_create(&back->syncer, NULL, run_syncer, back) == 0;
        if (!back->has_syncer) {
            back->is_syncing = false;
        }
    }
    pthread_mutex_unlock(&back->lock);
}

static bool is_sound(const struct write_back *back) {
    errno = back->failure;
    return errno == 0;
}

bool write_back_add(struct write_back *back, uint64_t size, uint64_t file_size) {
    uint64_t before = atomic_fetch_add(&back->written, size);
    uint64_t after = before + size;
    if (before / SEND_STEP != after / SEND_STEP) {
        system_start_writing(back->descriptor);
        if (file_size > LARGEST_CACHED_OUTPUT) {
            release_pages(back);
        }
    }
    if (before / SYNC_STEP != after / SYNC_STEP) {
        sync_unless_busy(back);
    }
    return is_sound(back);
}

bool write_back_sync(struct write_back *back) {
    check_sync(back, system_sync(back->descriptor));
    write_back_stop(back);
    return is_sound(back);
}

void write_back_stop(struct write_back *back) {
    if (back->has_syncer) {
        pthread_join(back->syncer, NULL);
        back->has_syncer = false;
    }
}
