#include "remote/check/ledger.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "core/support/numbers.h"
#include "core/support/write_at.h"
#include "core/system/system.h"

// Left free for journals, and for everything else on the disk.
#define RESERVED_BYTES (512 * MEBIBYTE)

struct header {
    char magic[8];
    uint64_t key;
    uint64_t reading;
};

_Static_assert(sizeof(struct header) == LEDGER_HEADER_BYTES, "the files' places follow the header");

static void close_ledger(void *ledger) {
    close(((struct ledger *)ledger)->descriptor);
}

// A run that held the lock may have removed the file between our opening and locking it.
static bool lock(const struct ledger *ledger, struct stat *status, struct error *error) {
    bool is_busy = !system_try_lock(ledger->descriptor);
    return (!is_busy && fstat(ledger->descriptor, status) == 0 && status->st_nlink > 0) ||
           fail(error, FAULT_SYSTEM,
                "%s: another run is writing it; wait for that, or choose another output",
                ledger->path);
}

static bool take_up(struct ledger *ledger, uint64_t key, struct error *error) {
    struct stat status;
    if (!lock(ledger, &status, error)) {
        return false;
    }
    struct header wanted = {"INGOTLDG", key, 0};
    struct header found;
    ledger_read(ledger, 0, &found, sizeof found);
    bool is_ledger = memcmp(found.magic, wanted.magic, sizeof found.magic) == 0;
    bool is_blank = memcmp(&found, &(struct header){0}, sizeof found) == 0;
    if (!S_ISREG(status.st_mode) || status.st_nlink > 1 || (!is_ledger && !is_blank)) {
        return fail(error, FAULT_INPUT, "%s: is in the way; move it, or choose another output",
                    ledger->path);
    }
    if (is_ledger && found.key == key) {
        ledger->reading = found.reading;
        return true;
    }
    if (!system_random(&wanted.reading, sizeof wanted.reading) ||
        (status.st_size > 0 && ftruncate(ledger->descriptor, 0) != 0)) {
        return fail_errno(error, "%s: cannot write", ledger->path);
    }
    ledger->reading = wanted.reading;
    return ledger_write(ledger, 0, &wanted, sizeof wanted, error);
}

struct ledger *ledger_open(struct context *context, const char *path, uint64_t key) {
    struct ledger *ledger = arena_new(context->arena, struct ledger, 1);
    ledger->path = arena_string(context->arena, path);
    ledger->descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (ledger->descriptor < 0) {
        error_set_errno(context->error, "%s: cannot create", path);
        error_append(context->error, "; name an output in a folder that you can write to");
        return NULL;
    }
    arena_defer(context->arena, close_ledger, ledger);
    if (!take_up(ledger, key, context->error)) {
        return NULL;
    }
    // Reading ahead would fill memory with the zeros of holes.
    system_never_read_ahead(ledger->descriptor);
    ledger->has_holes =
        system_punch_hole(ledger->descriptor, (uint64_t)lseek(ledger->descriptor, 0, SEEK_END), 1);
    return ledger;
}

void ledger_leave(const struct ledger *ledger, bool is_kept) {
    if (!is_kept) {
        unlink(ledger->path);
    }
    system_unlock(ledger->descriptor);
}

void ledger_read(const struct ledger *ledger, uint64_t offset, void *out, size_t size) {
    size_t done = (size_t)MAX(pread(ledger->descriptor, out, size, (off_t)offset), 0);
    memset((char *)out + done, 0, size - done);
}

bool ledger_write(const struct ledger *ledger, uint64_t offset, const void *data, size_t size,
                  struct error *error) {
    return write_at(ledger->descriptor, ledger->path, offset, data, size, error);
}

bool ledger_can_spool(const struct ledger *ledger) {
    struct statvfs disk;
    return ledger->has_holes && (fstatvfs(ledger->descriptor, &disk) != 0 || disk.f_blocks == 0 ||
                                 (uint64_t)disk.f_bavail * disk.f_frsize >= RESERVED_BYTES);
}

void ledger_spool(const struct ledger *ledger, uint64_t offset, const struct iovec *parts,
                  int count) {
    system_write_parts(ledger->descriptor, offset, parts, count);
}

void ledger_read_spool(const struct ledger *ledger, uint64_t offset, const struct iovec *parts,
                       int count) {
    system_read_parts(ledger->descriptor, offset, parts, count);
}

void ledger_unspool(const struct ledger *ledger, uint64_t offset, uint64_t size) {
    if (ledger->has_holes && size > 0) {
        system_punch_hole(ledger->descriptor, offset, size);
    }
}
