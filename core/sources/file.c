// A local file as `bytes`.
#include "core/sources/bytes.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/system/system.h"

struct file {
    struct bytes bytes;
    int descriptor;
    struct stat opened;
};

static bool fail_changed(const struct bytes *bytes, struct error *error) {
    error_set(error, FAULT_SYSTEM,
              "%s: changed while it was being read; run again once it is whole", bytes->name);
    error->spoils_work = true;
    return false;
}

static bool read_file(struct bytes *bytes, uint64_t offset, size_t size, void *out,
                      struct error *error) {
    const struct file *file = (struct file *)bytes;
    for (size_t done = 0; done < size;) {
        ssize_t count =
            pread(file->descriptor, (char *)out + done, size - done, (off_t)(offset + done));
        if (count == 0) {
            return fail_changed(bytes, error);
        }
        if (count < 0 && errno != EINTR) {
            return fail_errno(error, "%s: cannot read", bytes->name);
        }
        done += count > 0 ? (size_t)count : 0;
    }
    return true;
}

static void will_read_file(struct bytes *bytes, uint64_t offset, size_t size) {
    system_will_read(((struct file *)bytes)->descriptor, offset, size);
}

static bool is_same_time(struct timespec a, struct timespec b) {
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

// The change time catches a rewrite that restores the modification time. It also moves when the
// file gains or loses a name, as when a new version takes its place; what we hold open is then
// intact.
static bool check_file_unchanged(struct bytes *bytes, struct error *error) {
    const struct file *file = (struct file *)bytes;
    struct stat status;
    if (fstat(file->descriptor, &status) != 0) {
        return fail_errno(error, "%s: cannot read", bytes->name);
    }
    const struct stat *opened = &file->opened;
    if (status.st_size != opened->st_size ||
        !is_same_time(MODIFICATION_TIME(status), MODIFICATION_TIME(*opened)) ||
        (!is_same_time(CHANGE_TIME(status), CHANGE_TIME(*opened)) &&
         status.st_nlink == opened->st_nlink)) {
        return fail_changed(bytes, error);
    }
    return true;
}

static void close_file(void *file) {
    close(((struct file *)file)->descriptor);
}

static bool open_file(struct context *context, const char *path, struct file *file) {
    static const struct bytes_methods methods = {read_file, will_read_file, check_file_unchanged};
    // Not blocking, so that a pipe is refused rather than waited for.
    file->descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file->descriptor < 0) {
        return fail_errno(context->error, "%s: cannot open", path);
    }
    arena_defer(context->arena, close_file, file);
    struct stat status;
    if (fstat(file->descriptor, &status) != 0) {
        return fail_errno(context->error, "%s: cannot open", path);
    }
    if (!S_ISREG(status.st_mode)) {
        return fail(context->error, FAULT_INPUT, "%s: is %s; name an ordinary file", path,
                    S_ISDIR(status.st_mode) ? "a folder" : "a pipe or a device");
    }
    file->opened = status;
    file->bytes = (struct bytes){
        .methods = &methods,
        .name = arena_string(context->arena, path),
        .size = (uint64_t)status.st_size,
        // The device is left out because its number may differ after a reboot.
        .identity =
            arena_format(context->arena, "%ju-%jd-%jd.%ld-%jd.%ld", (uintmax_t)status.st_ino,
                         (intmax_t)status.st_size, (intmax_t)MODIFICATION_TIME(status).tv_sec,
                         MODIFICATION_TIME(status).tv_nsec, (intmax_t)CHANGE_TIME(status).tv_sec,
                         CHANGE_TIME(status).tv_nsec),
        .device = status.st_dev,
        .inode = status.st_ino,
    };
    return true;
}

struct bytes *bytes_open_file(struct context *context, const char *path) {
    struct file *file = arena_new(context->arena, struct file, 1);
    return open_file(context, path, file) ? &file->bytes : NULL;
}
