#include "gguf/partial.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "core/support/numbers.h"
#include "core/support/path.h"
#include "core/system/system.h"

#define STAT_BLOCK_BYTES 512
// Smaller outputs gain little from direct writes, and are left in the cache for whoever reads them.
#define LEAST_DIRECT_BYTES (64 * MEBIBYTE)

bool output_path_check(const struct model *model, const char *path, struct error *error) {
    struct stat status;
    if (stat(path, &status) != 0) {
        return true;
    }
    if (!S_ISREG(status.st_mode)) {
        return fail(error, FAULT_INPUT, "%s: is %s; name an ordinary file as the output", path,
                    S_ISDIR(status.st_mode) ? "a folder" : "a pipe or a device");
    }
    for (size_t index = 0; index < model->source_count; index++) {
        const struct bytes *source = model->sources[index];
        if (source->device == status.st_dev && source->inode == status.st_ino) {
            return fail(error, FAULT_INPUT,
                        "%s: is the input %s, which is never overwritten; choose another output",
                        path, source->name);
        }
    }
    return true;
}

static void close_partial(void *user) {
    struct partial_file *file = user;
    if (file->direct != NULL) {
        direct_leave(file->direct);
    }
    write_back_stop(&file->write_back);
    close(file->descriptor);
}

static const char *replaced_path(struct arena *arena, const char *final_path) {
    return arena_format(arena, "%s" REPLACED_ENDING, final_path);
}

bool path_leads_to(const char *path, int descriptor) {
    struct stat opened;
    struct stat named;
    return fstat(descriptor, &opened) == 0 && lstat(path, &named) == 0 &&
           opened.st_ino == named.st_ino;
}

// A run that held the lock may have renamed the file between our opening and locking it.
static bool lock_partial(const struct partial_file *file, int descriptor, struct error *error) {
    struct stat opened;
    bool is_busy = !system_try_lock(descriptor);
    if (is_busy || fstat(descriptor, &opened) != 0 || !path_leads_to(file->path, descriptor)) {
        return fail(error, FAULT_SYSTEM,
                    "%s: another run is writing it; wait for that, or choose another output",
                    file->final_path);
    }
    return opened.st_nlink <= 1 ||
           fail(error, FAULT_INPUT, "%s: is also linked under another name; remove it", file->path);
}

// The mode with which a file of another group is no more readable.
static mode_t without_group_privilege(mode_t mode) {
    return mode & (~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3);
}

// Some file systems have neither owners nor modes, so nothing here is an error.
static void take_after(struct partial_file *file, const struct stat *example, bool replaces_it) {
    bool has_group =
        replaces_it && (fchown(file->descriptor, example->st_uid, example->st_gid) == 0 ||
                        fchown(file->descriptor, (uid_t)-1, example->st_gid) == 0);
    struct stat own = {0};
    fstat(file->descriptor, &own);
    mode_t mode = example->st_mode & ACCESSPERMS;
    mode = has_group || own.st_gid == example->st_gid ? mode : without_group_privilege(mode);
    file->mode = replaces_it ? mode : own.st_mode & (mode | S_IRUSR | S_IWUSR);
    fchmod(file->descriptor, file->mode | S_IRUSR | S_IWUSR);
}

bool partial_open_copy(struct context *context, const struct model *model, const char *final_path,
                       const struct bytes *original, struct partial_file *file) {
    *file = (struct partial_file){.final_path = final_path, .descriptor = -1};
    file->path = arena_format(context->arena, "%s" PARTIAL_ENDING, final_path);
    if (final_path[0] == '\0' || ends_with(final_path, "/")) {
        return fail(context->error, FAULT_INPUT, "'%s' is no file name; name the output file",
                    final_path);
    }
    if (!output_path_check(model, final_path, context->error) ||
        !output_path_check(model, file->path, context->error) ||
        !output_path_check(model, replaced_path(context->arena, final_path), context->error)) {
        return false;
    }
    struct stat example = {0};
    bool replaces = stat(final_path, &example) == 0;
    if (!replaces && (original == NULL || stat(original->name, &example) != 0)) {
        example.st_mode = DEFFILEMODE;
    }
    mode_t mode = (without_group_privilege(example.st_mode) & DEFFILEMODE) | S_IRUSR | S_IWUSR;
    int descriptor = open(file->path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, mode);
    if (descriptor < 0) {
        error_set_errno(context->error, "%s: cannot create", file->path);
        error_append(context->error, "; name an output in a folder that you can write to");
        return false;
    }
    if (!lock_partial(file, descriptor, context->error)) {
        close(descriptor);
        return false;
    }
    file->descriptor = descriptor;
    take_after(file, &example, replaces);
    write_back_start(&file->write_back, descriptor);
    arena_defer(context->arena, close_partial, file);
    return true;
}

bool partial_open(struct context *context, const struct model *model, const char *final_path,
                  uint64_t size, struct partial_file *file) {
    bool ok = partial_open_copy(context, model, final_path, NULL, file);
    file->size = size;
    return ok;
}

static bool fail_to_write(const struct partial_file *file, struct error *error) {
    bool is_full = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
    error_set_errno(error, "%s: cannot write", file->path);
    error->fault = FAULT_SYSTEM;
    if (is_full) {
        error_append(error, "; free some space, or write elsewhere");
    }
    return false;
}

bool partial_is_new(const struct partial_file *file) {
    return file->descriptor >= 0 && lseek(file->descriptor, 0, SEEK_END) == 0;
}

// Some file systems take a truncation as a cue to flush at once, so a new file is left alone.
bool partial_empty(struct partial_file *file, struct error *error) {
    return partial_is_new(file) || ftruncate(file->descriptor, 0) == 0 ||
           fail_to_write(file, error);
}

// Checks the disk of `files[own]` against all of the files that lie on it.
static bool check_space(const struct partial_file *files, size_t count, size_t own,
                        struct error *error) {
    struct stat own_status;
    struct statvfs disk;
    if (fstat(files[own].descriptor, &own_status) != 0 ||
        fstatvfs(files[own].descriptor, &disk) != 0 || disk.f_blocks == 0) {
        return true; // the file system does not say; a failed write still will
    }
    uint64_t needed = 0;
    for (size_t index = 0; index < count; index++) {
        struct stat status;
        if (fstat(files[index].descriptor, &status) != 0 || status.st_dev != own_status.st_dev) {
            continue;
        }
        if (index < own) {
            return true; // checked with that file
        }
        uint64_t held = (uint64_t)status.st_blocks * STAT_BLOCK_BYTES;
        needed += files[index].size - MIN(held, files[index].size);
    }
    uint64_t available = (uint64_t)disk.f_bavail * disk.f_frsize;
    return needed <= available ||
           fail(error, FAULT_SYSTEM,
                "%s: the output needs %s, but its disk has %s free; free some space, or write "
                "elsewhere",
                files[own].final_path, size_text(needed).text, size_text(available).text);
}

// Where the system or a disk has no direct writes, files go through the cache.
static void write_directly(struct partial_file *files, size_t count) {
    struct direct_writer *direct = direct_start();
    if (direct == NULL) {
        return;
    }
    for (struct partial_file *file = files; file < files + count; file++) {
        if (system_bypass_cache(file->descriptor)) {
            file->direct = direct_join(direct);
        }
    }
    direct_leave(direct);
}

bool partials_reserve(struct partial_file *files, size_t count, struct error *error) {
    for (size_t index = 0; index < count; index++) {
        if (!check_space(files, count, index, error)) {
            return false;
        }
    }
    uint64_t size = 0;
    for (struct partial_file *file = files; file < files + count; file++) {
        if (!system_reserve_space(file->descriptor, file->size) ||
            ftruncate(file->descriptor, (off_t)file->size) != 0) {
            return fail_to_write(file, error);
        }
        size += file->size;
    }
    if (size >= LEAST_DIRECT_BYTES) {
        write_directly(files, count);
    }
    return true;
}

bool partial_write(struct partial_file *file, uint64_t offset, const void *data, size_t size,
                   struct error *error) {
    if (file->direct != NULL) {
        direct_write(file->direct, &file->write_back, offset, data, size);
    } else if (!write_whole(file->descriptor, offset, data, size)) {
        return fail_to_write(file, error);
    }
    return write_back_add(&file->write_back, size, file->size) || fail_to_write(file, error);
}

bool partial_sync(struct partial_file *file, struct error *error) {
    if (file->direct != NULL) {
        direct_flush(file->direct);
        if (ftruncate(file->descriptor, (off_t)file->size) != 0) {
            return fail_to_write(file, error);
        }
    }
    return write_back_sync(&file->write_back) || fail_to_write(file, error);
}

static void sync_folder(struct arena *arena, const char *path) {
    const char *slash = strrchr(path, '/');
    const char *folder = slash == NULL ? "." : arena_copy(arena, path, (size_t)(slash - path) + 1);
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0) {
        system_sync(descriptor);
        close(descriptor);
    }
}

// No call renames several files at once. So the earlier files step aside first, and a set's first
// file, by which it is loaded, goes first and comes last: a kill never leaves old and new mixed.
bool partials_publish(struct context *context, struct partial_file *files, size_t count) {
    const char **replaced = arena_new(context->arena, const char *, count);
    bool ok = true;
    for (size_t index = 0; ok && index < count; index++) {
        ok = path_leads_to(files[index].path, files[index].descriptor) ||
             fail(context->error, FAULT_SYSTEM,
                  "%s: was deleted while it was being written; run again", files[index].path);
    }
    for (size_t index = 0; ok && count > 1 && index < count; index++) {
        const char *aside = replaced_path(context->arena, files[index].final_path);
        if (rename(files[index].final_path, aside) == 0 || errno == ENOENT) {
            replaced[index] = aside;
        } else {
            ok = fail_errno(context->error, "%s: cannot replace", files[index].final_path);
        }
    }
    size_t waiting = count;
    while (ok && waiting > 0) {
        const struct partial_file *file = &files[waiting - 1];
        ok = rename(file->path, file->final_path) == 0 ||
             fail_errno(context->error, "%s: cannot be given its final name", file->path);
        waiting -= ok;
    }
    for (size_t index = waiting; index < count; index++) {
        if (ok) {
            fchmod(files[index].descriptor, files[index].mode);
            sync_folder(context->arena, files[index].final_path);
        } else {
            rename(files[index].final_path, files[index].path);
        }
    }
    for (size_t index = count; index-- > 0;) {
        if (replaced[index] != NULL && ok) {
            unlink(replaced[index]);
        } else if (replaced[index] != NULL) {
            rename(replaced[index], files[index].final_path);
        }
    }
    return ok;
}

void partial_discard(struct partial_file *file) {
    if (path_leads_to(file->path, file->descriptor)) {
        unlink(file->path);
    }
}
