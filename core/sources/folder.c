// What all folders have in common, and a local directory as one.
#include "core/sources/bytes.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/support/json.h"
#include "core/support/path.h"

#define SUBFOLDER_LEVELS 2
#define MOST_FILES 200000

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool folder_has(const struct folder *folder, const char *name) {
    return folder->file_count > 0 && bsearch(&name, folder->files, folder->file_count,
                                             sizeof *folder->files, compare_names) != NULL;
}

struct bytes *folder_open(struct context *context, struct folder *folder, const char *name) {
    if (!folder_has(folder, name)) {
        error_set(context->error, FAULT_INPUT, "%s: has no file %s; the download may be incomplete",
                  folder->name, name);
        return NULL;
    }
    struct context lasting = *context;
    if (folder->arena != NULL) {
        lasting.arena = folder->arena;
    }
    struct bytes *bytes = folder->methods->open(&lasting, folder, name);
    if (bytes != NULL) {
        *arena_push(lasting.arena, folder->opened, folder->opened_count) = bytes;
    }
    return bytes;
}

static bool read_text(struct context *context, struct bytes *bytes, struct text *content) {
    return bytes != NULL && bytes_read_text(context, bytes, content);
}

bool folder_read_text(struct context *context, struct folder *folder, const char *name,
                      struct text *content) {
    return read_text(context, folder_open(context, folder, name), content);
}

bool folder_read_json(struct context *context, struct folder *folder, const char *name,
                      const struct cJSON **tree) {
    *tree = NULL;
    if (!folder_has(folder, name)) {
        return true;
    }
    struct bytes *bytes = folder_open(context, folder, name);
    struct context reading = *context;
    reading.arena = arena_create_scratch(context->arena);
    struct text content;
    if (read_text(&reading, bytes, &content)) {
        *tree = json_parse(context, bytes->name, content);
        if (*tree == NULL && bytes_stand_in(bytes) != NULL) {
            bytes_fail_not_a(bytes, "JSON", context->error);
        }
    }
    arena_destroy(reading.arena);
    return *tree != NULL;
}

static struct bytes *open_in_directory(struct context *context, struct folder *folder,
                                       const char *name) {
    return bytes_open_file(context, arena_format(context->arena, "%s/%s", folder->name, name));
}

// Adds the files under `prefix`, which is empty or ends with a slash. A subfolder that cannot be
// read is passed over. A broken link is listed, so that opening it gives the true error.
static bool list(struct context *context, struct folder *folder, const char *prefix, int levels) {
    const char *path = arena_format(context->arena, "%s/%s", folder->name, prefix);
    DIR *directory = opendir(path);
    if (directory == NULL) {
        return *prefix != '\0' ||
               fail_errno(context->error, "%s: cannot open the folder", folder->name);
    }
    bool ok = true;
    for (const struct dirent *entry; ok && (entry = readdir(directory)) != NULL;) {
        if (entry->d_name[0] == '.') {
            continue;
        }
        const char *name = arena_format(context->arena, "%s%s", prefix, entry->d_name);
        struct stat status;
        if (fstatat(dirfd(directory), entry->d_name, &status, 0) != 0 || !S_ISDIR(status.st_mode)) {
            *arena_push(context->arena, folder->files, folder->file_count) = name;
        } else if (levels > 0) {
            ok = list(context, folder, arena_format(context->arena, "%s/", name), levels - 1);
        }
        if (ok && folder->file_count > MOST_FILES) {
            ok = fail(context->error, FAULT_INPUT,
                      "%s: holds more than the limit of %d files; name the model's own folder",
                      folder->name, MOST_FILES);
        }
    }
    closedir(directory);
    return ok;
}

// "org/model" for .../models--org--model/snapshots/COMMIT, the layout of the Hugging Face cache.
static const char *cached_repo_id(struct arena *arena, const char *full_path) {
    const char *start = strstr(full_path, "/models--");
    const char *end = start == NULL ? NULL : strchr(start + 1, '/');
    if (end == NULL || !starts_with(end, "/snapshots/")) {
        return NULL;
    }
    start += strlen("/models--");
    return text_replace(arena, arena_copy(arena, start, (size_t)(end - start)), "--", "/");
}

struct folder *folder_open_directory(struct context *context, const char *path) {
    static const struct folder_methods methods = {open_in_directory};
    struct arena *arena = context->arena;
    char *name = arena_string(arena, path);
    for (size_t length = strlen(name); length > 1 && name[length - 1] == '/'; length--) {
        name[length - 1] = '\0';
    }
    char full_path[PATH_MAX];
    if (realpath(name, full_path) == NULL) {
        error_set_errno(context->error, "%s: cannot open the folder", name);
        return NULL;
    }
    struct folder *folder = arena_new(arena, struct folder, 1);
    folder->methods = &methods;
    folder->arena = arena;
    folder->name = name;
    folder->repo_id = cached_repo_id(arena, full_path);
    const char *full_name = folder->repo_id != NULL ? folder->repo_id : full_path;
    folder->base_name = arena_string(arena, path_file_name(full_name));
    if (!list(context, folder, "", SUBFOLDER_LEVELS)) {
        return NULL;
    }
    if (folder->file_count > 0) {
        qsort(folder->files, folder->file_count, sizeof *folder->files, compare_names);
    }
    return folder;
}
