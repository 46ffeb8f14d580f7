#include "remote/cache.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/support/json.h"
#include "remote/digest.h"

// People edit configs in place, so files up to this size are hashed before they are trusted.
#define HASHED_FILE_LIMIT (32 << 20)

// People leave these out of a download on purpose. Missing weights are noticed without the listing.
static const char *const optional_endings[] = {".md",  ".safetensors", ".bin",  ".pt",
                                               ".pth", ".onnx",        ".gguf", ".index.json"};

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

// Leaves the listing empty if the cache has none that can be read, as the Hub's client does.
static void read_tree(struct arena *arena, const char *path, struct listing *listing) {
    struct error ignored;
    struct context quiet = {.arena = arena, .error = &ignored};
    struct bytes *file = bytes_open_file(&quiet, path);
    struct text content;
    const cJSON *tree =
        file && bytes_read_all(&quiet, file, &content) ? json_parse(&quiet, path, content) : NULL;
    const cJSON *item = NULL;
    cJSON_ArrayForEach(item, json_get(tree, "files")) {
        const char *large = json_get_string(item, "lfs_sha256");
        const char *hash = large ? large : json_get_string(item, "blob_id");
        int64_t size;
        if (item->string && is_safe_path(item->string) &&
            json_integer(json_get(item, "size"), &size) && size >= 0) {
            *arena_push(arena, listing->entries, listing->count) = (struct entry){
                item->string, (uint64_t)size, .hash = is_hex(hash, large ? 64 : 40) ? hash : NULL};
        }
    }
    listing_sort(listing);
}

// A blob is named for its hash.
static struct entry describe(struct arena *arena, const char *snapshot, const char *path) {
    const char *full_path = arena_format(arena, "%s/%s", snapshot, path);
    struct stat status = {0};
    char target[PATH_MAX] = {0};
    stat(full_path, &status);
    const char *blob =
        readlink(full_path, target, sizeof target - 1) > 0 ? strstr(target, "/blobs/") : NULL;
    const char *hash = blob ? blob + strlen("/blobs/") : NULL;
    return (struct entry){path, (uint64_t)status.st_size,
                          .hash = is_hex(hash, 64) || is_hex(hash, 40) ? arena_string(arena, hash)
                                                                       : NULL};
}

static bool is_optional(const char *path) {
    bool is = false;
    for (size_t i = 0; i < COUNT_OF(optional_endings); i++) {
        is = is || ends_with(path, optional_endings[i]);
    }
    return is;
}

bool cache_list(struct context *context, const struct hub_settings *hub,
                const struct hub_name *name, const char *path, const char **commit,
                struct listing *listing) {
    struct arena *arena = context->arena;
    const char *folder = repo_folder(arena, hub, name);
    *commit = cached_commit(context, folder, name->revision);
    const char *snapshot = arena_format(arena, "%s/snapshots/%s", folder, *commit);
    struct listing tree = {0};
    read_tree(arena, arena_format(arena, "%s/trees/%s.json", folder, *commit), &tree);
    *listing = (struct listing){0};
    for (size_t i = 0; i < tree.count; i++) {
        const struct entry *entry = &tree.entries[i];
        if (!is_optional(entry->path) ||
            access(arena_format(arena, "%s/%s", snapshot, entry->path), F_OK) == 0) {
            *arena_push(arena, listing->entries, listing->count) = *entry;
        }
    }
    struct stat status;
    bool is_file = stat(path, &status) == 0 && !S_ISDIR(status.st_mode);
    const struct folder *present = is_file ? NULL : folder_open_directory(context, path);
    for (size_t i = 0; i < (present ? present->file_count : is_file); i++) {
        const char *inner = is_file ? name->path
                                    : arena_format(arena, "%s%s%s", name->path,
                                                   *name->path ? "/" : "", present->files[i]);
        if (!listing_find(&tree, inner)) {
            *arena_push(arena, listing->entries, listing->count) = describe(arena, snapshot, inner);
        }
    }
    listing_sort(listing);
    return is_file || present;
}
