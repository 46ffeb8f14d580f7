#include "gguf/direct.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/support/numbers.h"
#include "core/system/system.h"

enum {
    WINDOW_BYTES = 1 << 20,
    WINDOW_COUNT = 32,
    // The oldest window is sent unfilled once more than MOST_OPEN are open, or OLDEST_AGE later
    // ones have been opened. One chunk of a GPU's fills several, and so may arrive that much late.
    MOST_OPEN = WINDOW_COUNT - 8,
    OLDEST_AGE = 256,
    MOST_RANGES = 16,
    SENDER_COUNT = 8,
    // No disk's sectors are larger.
    LEAST_PAGE_BYTES = 4096,
};

struct range {
    size_t start;
    size_t end;
};

struct window {
    enum {
        FREE,
        OPEN,
        WAITING,
        SENDING
    } state;
    struct write_back *file;
    uint64_t offset;
    uint64_t number; // in the order of opening
    int copier_count;
    struct range ranges[MOST_RANGES]; // no two touch
    int range_count;
    char *bytes;
    char *spare_page;
};

struct direct_writer {
    size_t page_bytes;
    char *memory;
    pthread_t senders[SENDER_COUNT];
    int sender_count;
    size_t user_count;

    pthread_mutex_t lock; // guards the rest
    pthread_cond_t has_work;
    pthread_cond_t has_room;
    struct window windows[WINDOW_COUNT];
    uint64_t opened_count;
    bool is_stopping;
};

// Writes a part of one page, and keeps the rest as the file has it.
static bool patch_page(const struct window *window, struct range part, size_t page_bytes) {
    if (part.start == part.end) {
        return true;
    }
    char *page = window->spare_page;
    size_t start = part.start - part.start % page_bytes;
    int descriptor = window->file->descriptor;
    memset(page, 0, page_bytes);
    while (pread(descriptor, page, page_bytes, (off_t)(window->offset + start)) < 0) {
        if (errno != EINTR) {
            return false;
        }
    }
    memcpy(page + (part.start - start), window->bytes + part.start, part.end - part.start);
    return write_whole(descriptor, window->offset + start, page, page_bytes);
}

static void send_window(const struct window *window, size_t page_bytes) {
    for (int index = 0; index < window->range_count; index++) {
        struct range all = window->ranges[index];
        size_t start = MIN((size_t)round_up(all.start, page_bytes), all.end);
        size_t end = MAX(all.end - all.end % page_bytes, start);
        if (!patch_page(window, (struct range){all.start, start}, page_bytes) ||
            !write_whole(window->file->descriptor, window->offset + start, window->bytes + start,
                         end - start) ||
            !patch_page(window, (struct range){end, all.end}, page_bytes)) {
            window->file->failure = errno;
        }
    }
}

// The oldest window in that state to which no thread is copying, or NULL.
static struct window *oldest_idle(struct direct_writer *writer, unsigned state) {
    struct window *oldest = NULL;
    for (struct window *next = writer->windows; next < writer->windows + WINDOW_COUNT; next++) {
        if (next->state == state && next->copier_count == 0 &&
            (oldest == NULL || next->number < oldest->number)) {
            oldest = next;
        }
    }
    return oldest;
}

static void *run_sender(void *user) {
    struct direct_writer *writer = user;
    pthread_mutex_lock(&writer->lock);
    while (!writer->is_stopping) {
        struct window *window = oldest_idle(writer, WAITING);
        if (window == NULL) {
            pthread_cond_wait(&writer->has_work, &writer->lock);
            continue;
        }
        window->state = SENDING;
        pthread_mutex_unlock(&writer->lock);
        send_window(window, writer->page_bytes);
        pthread_mutex_lock(&writer->lock);
        window->state = FREE;
        pthread_cond_broadcast(&writer->has_room);
    }
    pthread_mutex_unlock(&writer->lock);
    return NULL;
}

static void close_window(struct direct_writer *writer, struct window *window) {
    window->state = WAITING;
    pthread_cond_signal(&writer->has_work);
}

// Called each time a window has been opened.
static void close_straggler(struct direct_writer *writer) {
    struct window *oldest = NULL;
    int open_count = 0;
    for (struct window *next = writer->windows; next < writer->windows + WINDOW_COUNT; next++) {
        if (next->state == OPEN) {
            oldest = oldest == NULL || next->number < oldest->number ? next : oldest;
            open_count++;
        }
    }
    if (oldest != NULL &&
        (open_count > MOST_OPEN || oldest->number + OLDEST_AGE < writer->opened_count)) {
        close_window(writer, oldest);
    }
}

// The window of that stretch, or else the first free one, or NULL.
static struct window *find_window(struct direct_writer *writer, const struct write_back *file,
                                  uint64_t offset) {
    struct window *unused = NULL;
    for (struct window *next = writer->windows; next < writer->windows + WINDOW_COUNT; next++) {
        if (next->state == FREE) {
            unused = unused == NULL ? next : unused;
        } else if (next->file == file && next->offset == offset) {
            return next;
        }
    }
    return unused;
}

// Fewer windows are open than exist, so whoever waits here waits only for the disk.
static struct window *open_window(struct direct_writer *writer, struct write_back *file,
                                  uint64_t offset) {
    struct window *window = find_window(writer, file, offset);
    while (window == NULL || window->state == WAITING || window->state == SENDING) {
        pthread_cond_wait(&writer->has_room, &writer->lock);
        window = find_window(writer, file, offset);
    }
    if (window->state == OPEN) {
        return window;
    }
    *window = (struct window){OPEN,
                              file,
                              offset,
                              writer->opened_count++,
                              .bytes = window->bytes,
                              .spare_page = window->spare_page};
    close_straggler(writer);
    return window;
}

// Returns whether the window can take no more.
static bool add_range(struct window *window, struct range added) {
    int kept = 0;
    for (int index = 0; index < window->range_count; index++) {
        struct range old = window->ranges[index];
        if (old.end < added.start || old.start > added.end) {
            window->ranges[kept++] = old;
        } else {
            added = (struct range){MIN(old.start, added.start), MAX(old.end, added.end)};
        }
    }
    window->ranges[kept] = added;
    window->range_count = kept + 1;
    return window->range_count == MOST_RANGES || added.end - added.start == WINDOW_BYTES;
}

void direct_write(struct direct_writer *writer, struct write_back *file, uint64_t offset,
                  const void *data, size_t size) {
    pthread_mutex_lock(&writer->lock);
    for (size_t done = 0; done < size;) {
        size_t start = (offset + done) % WINDOW_BYTES;
        size_t count = MIN(size - done, WINDOW_BYTES - start);
        struct window *window = open_window(writer, file, offset + done - start);
        if (add_range(window, (struct range){start, start + count})) {
            window->state = WAITING;
        }
        window->copier_count++;
        pthread_mutex_unlock(&writer->lock);
        memcpy(window->bytes + start, (const char *)data + done, count);
        pthread_mutex_lock(&writer->lock);
        if (--window->copier_count == 0 && window->state == WAITING) {
            pthread_cond_signal(&writer->has_work);
        }
        done += count;
    }
    pthread_mutex_unlock(&writer->lock);
}

static bool close_all(struct direct_writer *writer) {
    bool is_any_left = false;
    for (struct window *next = writer->windows; next < writer->windows + WINDOW_COUNT; next++) {
        if (next->state == OPEN) {
            close_window(writer, next);
        }
        is_any_left |= next->state != FREE;
    }
    return is_any_left;
}

void direct_flush(struct direct_writer *writer) {
    pthread_mutex_lock(&writer->lock);
    while (close_all(writer)) {
        pthread_cond_wait(&writer->has_room, &writer->lock);
    }
    pthread_mutex_unlock(&writer->lock);
}

// A disk is handed a list of the pieces of physical memory that a write covers. With huge pages a
// window is one piece and not 256, and a virtual machine's disk takes it up to twice as fast.
static bool allocate_windows(struct direct_writer *writer) {
    size_t size = (size_t)WINDOW_COUNT * WINDOW_BYTES;
    size_t with_spares = round_up(size + WINDOW_COUNT * writer->page_bytes, SYSTEM_HUGE_PAGE_BYTES);
    writer->memory = aligned_alloc(SYSTEM_HUGE_PAGE_BYTES, with_spares);
    if (writer->memory == NULL) {
        return false;
    }
    system_prefer_huge_pages(writer->memory, size);
    for (size_t index = 0; index < WINDOW_COUNT; index++) {
        writer->windows[index].bytes = writer->memory + index * WINDOW_BYTES;
        writer->windows[index].spare_page = writer->memory + size + index * writer->page_bytes;
    }
    return true;
}

struct direct_writer *direct_start(void) {
    struct direct_writer *writer = malloc(sizeof *writer);
    if (writer == NULL) {
        return NULL;
    }
    size_t page_bytes = MAX(system_page_bytes(), (size_t)LEAST_PAGE_BYTES);
    *writer = (struct direct_writer){.page_bytes = page_bytes,
                                     .user_count = 1,
                                     .lock = PTHREAD_MUTEX_INITIALIZER,
                                     .has_work = PTHREAD_COND_INITIALIZER,
                                     .has_room = PTHREAD_COND_INITIALIZER};
    bool has_memory = allocate_windows(writer);
    while (has_memory && writer->sender_count < SENDER_COUNT &&
           pthread_create(&writer->senders[writer->sender_count], NULL, run_sender, writer) == 0) {
        writer->sender_count++;
    }
    if (writer->sender_count == 0) {
        direct_leave(writer);
        return NULL;
    }
    return writer;
}

struct direct_writer *direct_join(struct direct_writer *writer) {
    writer->user_count++;
    return writer;
}

void direct_leave(struct direct_writer *writer) {
    direct_flush(writer);
    if (--writer->user_count > 0) {
        return;
    }
    pthread_mutex_lock(&writer->lock);
    writer->is_stopping = true;
    pthread_cond_broadcast(&writer->has_work);
    pthread_mutex_unlock(&writer->lock);
    for (int index = 0; index < writer->sender_count; index++) {
        pthread_join(writer->senders[index], NULL);
    }
    free(writer->memory);
    free(writer);
}
