#include "run/publish/staging.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/support/map.h"
#include "core/support/numbers.h"
#include "core/support/path.h"
#include "core/system/system.h"
#include "remote/digest.h"
#include "run/claims.h"
#include "run/save.h"

#define LEDGER_NAME "ledger"
#define READ_BYTES MEBIBYTE

struct staging {
    const char *folder;
    const char *ledger; // lines as in SHA256SUMS
    struct map own;     // the identities of files that were found in the ledger
    int lock;
};

const char *staging_path(struct arena *arena, const char *folder, const char *name) {
    return arena_format(arena, "%s/.publish/%s", folder, name);
}

static const char *final_path(struct arena *arena, const struct staging *staging,
                              const char *name) {
    return arena_format(arena, "%s/%s", staging->folder, name);
}

// The file's line in SHA256SUMS, or NULL.
static const char *sum_line(struct context *context, struct bytes *file) {
    struct arena *scratch = arena_create_scratch(context->arena);
    uint8_t *buffer = arena_new(scratch, uint8_t, READ_BYTES);
    struct running_digest running = digest_start_sha256();
    struct meter meter = task_begin(context->listener, "Hashing");
    bool ok = true;
    for (uint64_t done = 0; ok && done < file->size; done += READ_BYTES) {
        size_t size = MIN(file->size - done, (uint64_t)READ_BYTES);
        ok = keep_going(context->listener, context->error) &&
             bytes_read(file, done, size, buffer, context->error);
        digest_add(&running, buffer, size);
        meter_update(meter, done + size, file->size);
    }
    task_end(context->listener);
    arena_destroy(scratch);
    return ok ? arena_format(context->arena, "%s  %s\n", digest_finish(running).hex,
                             path_file_name(file->name))
              : NULL;
}

static bool check_name(struct context *context, struct staging *staging, const char *name) {
    const char *path = final_path(context->arena, staging, name);
    struct stat status;
    if (lstat(path, &status) != 0) {
        return errno == ENOENT || fail_errno(context->error, "%s", path);
    }
    if (S_ISREG(status.st_mode) &&
        strstr(staging->ledger, arena_format(context->arena, "  %s\n", name)) != NULL) {
        struct bytes *file = bytes_open_file(context, path);
        if (file == NULL) {
            return false;
        }
        struct text identity = text_of(arena_format(context->arena, "%s %s", name, file->identity));
        if (map_get(&staging->own, identity) != MAP_ABSENT) {
            return true;
        }
        const char *line = sum_line(context, file);
        if (line == NULL) {
            return false;
        }
        if (strstr(staging->ledger, line) != NULL) {
            map_put(context->arena, &staging->own, identity, 0);
            return true;
        }
    }
    return fail(context->error, FAULT_USAGE,
                "%s: publish did not write it, or it has been changed since, so it will not be "
                "replaced; move it away, or name another folder",
                path);
}

bool staging_check(struct context *context, struct staging *staging,
                   const struct string_list *names) {
    for (size_t index = 0; index < names->count; index++) {
        if (!check_name(context, staging, names->items[index])) {
            return false;
        }
    }
    return check_name(context, staging, SUMS_NAME);
}

static void unlock(void *staging) {
    close(((struct staging *)staging)->lock);
}

struct staging *staging_open(struct context *context, const char *folder) {
    struct arena *arena = context->arena;
    const char *work = staging_path(arena, folder, "");
    make_folders_above(arena, work);
    struct staging *staging = arena_new(arena, struct staging, 1);
    *staging = (struct staging){folder, "", .lock = open(work, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    if (staging->lock < 0) {
        error_set_errno(context->error, "%s: cannot make a folder there", folder);
        return NULL;
    }
    arena_defer(arena, unlock, staging);
    if (!system_try_lock(staging->lock)) {
        error_set(context->error, FAULT_USAGE, "%s: another run is publishing there", folder);
        return NULL;
    }
    const char *ledger_path = staging_path(arena, folder, LEDGER_NAME);
    if (access(ledger_path, F_OK) == 0) {
        struct bytes *file = bytes_open_file(context, ledger_path);
        struct text ledger;
        if (file == NULL || !bytes_read_text(context, file, &ledger)) {
            return NULL;
        }
        staging->ledger = ledger.data;
    }
    const char *sums = final_path(arena, staging, SUMS_NAME);
    bool ok = check_name(context, staging, SUMS_NAME) &&
              (unlink(sums) == 0 || errno == ENOENT ||
               fail_errno(context->error, "%s: cannot remove", sums));
    return ok ? staging : NULL;
}

static bool save(struct context *context, const struct staging *staging, const char *name,
                 const char *content) {
    return save_text(context, staging_path(context->arena, staging->folder, name), text_of(content),
                     NULL, 0);
}

static bool move_out(struct context *context, const struct staging *staging, const char *name) {
    const char *path = final_path(context->arena, staging, name);
    return rename(staging_path(context->arena, staging->folder, name), path) == 0 ||
           fail_errno(context->error, "%s: cannot create", path);
}

bool staging_commit(struct context *context, struct staging *staging,
                    const struct string_list *names) {
    struct arena *arena = context->arena;
    const char *sums = "";
    for (size_t index = 0; index < names->count; index++) {
        struct bytes *file =
            bytes_open_file(context, staging_path(arena, staging->folder, names->items[index]));
        const char *line = file == NULL ? NULL : sum_line(context, file);
        if (line == NULL) {
            return false;
        }
        sums = arena_format(arena, "%s%s", sums, line);
    }
    // The ledger knows both the old files and the new, wherever the moves are cut short.
    const char *ledger = arena_format(arena, "%s%s%s  " SUMS_NAME "\n", staging->ledger, sums,
                                      digest_sha256(sums, strlen(sums)).hex);
    bool ok = staging_check(context, staging, names) && save(context, staging, SUMS_NAME, sums) &&
              save(context, staging, LEDGER_NAME, ledger);
    for (size_t index = 0; ok && index < names->count; index++) {
        ok = move_out(context, staging, names->items[index]);
    }
    return ok && move_out(context, staging, SUMS_NAME);
}
