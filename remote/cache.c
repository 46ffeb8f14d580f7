#include "remote/cache.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "remote/digest.h"

// People edit configs in place, so files up to this size are hashed before they are trusted.
#define HASHED_FILE_LIMIT (32 << 20)

static const char *repo_folder(struct arena *arena, const struct hub_settings *hub,
                               const struct hub_name *name) {
    return arena_format(arena, "%s/%s--%s", hub->cache, name->is_dataset ? "datasets" : "models",
                        text_replace(arena, name->repo, "/", "--"));
}

static bool is_sound(const struct context *context, const char *path, const struct entry *entry) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        (uint64_t)status.st_size != entry->size || access(path, R_OK) != 0) {
        return false;
    }
    if (!entry->hash || entry->size > HASHED_FILE_LIMIT) {
        return true;
    }
    struct error ignored;
    struct context scratch = {.arena = arena_create_scratch(context->arena), .error = &ignored};
    struct bytes *file = bytes_open_file(&scratch, path);
    struct text content;
    bool ok = file && bytes_read_all(&scratch, file, &content) &&
              digest_matches(entry->hash, content.data, content.size);
    arena_destroy(scratch.arena);
    return ok;
}

struct bytes *cache_open_entry(struct context *context, const struct hub_settings *hub,
                               const struct hub_name *name, const char *commit,
                               const struct entry *entry) {
    if (!hub->cache) {
        return NULL;
    }
    struct arena *arena = context->arena;
    const char *folder = repo_folder(arena, hub, name);
    const char *path = arena_format(arena, "%s/snapshots/%s/%s", folder, commit, entry->path);
    if (entry->hash && access(path, F_OK) != 0) {
        // Most commits leave the weights as they were.
        path = arena_format(arena, "%s/blobs/%s", folder, entry->hash);
    }
    if (!is_sound(context, path, entry)) {
        return NULL;
    }
    struct error ignored;
    struct context quiet = {.arena = arena, .error = &ignored, .listener = context->listener};
    note(context->listener, NOTE_DETAIL, "reading %s from %s", entry->path, path);
    return bytes_open_file(&quiet, path);
}

static const char *cached_commit(struct context *context, const char *folder,
                                 const char *revision) {
    if (is_hex(revision, 40)) {
        return revision;
    }
    struct error ignored;
    struct context quiet = {.arena = context->arena, .error = &ignored};
    struct bytes *file =
        bytes_open_file(&quiet, arena_format(quiet.arena, "%s/refs/%s", folder, revision));
    struct text content;
    if (!file || !bytes_read_text(&quiet, file, &content)) {
        return NULL;
    }
    const char *commit = arena_copy(quiet.arena, content.data, strcspn(content.data, " \n"));
    return is_hex(commit, 40) ? commit : NULL;
}

const char *cache_find(struct context *context, const struct hub_settings *hub,
                       const struct hub_name *name) {
    if (!hub->cache) {
        return NULL;
    }
    const char *folder = repo_folder(context->arena, hub, name);
    const char *commit = cached_commit(context, folder, name->revision);
    if (!commit) {
        return NULL;
    }
    const char *path = arena_format(context->arena, "%s/snapshots/%s%s%s", folder, commit,
                                    *name->path ? "/" : "", name->path);
    return access(path, F_OK) == 0 ? path : NULL;
}
