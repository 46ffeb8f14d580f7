#include "run/claims.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/support/numbers.h"
#include "core/support/path.h"
#include "gguf/format.h"
#include "gguf/partial.h"
#include "run/likeness.h"

// An output takes all of these names while it is made.
static const char *const endings[] = {"",
                                      PARTIAL_ENDING,
                                      JOURNAL_ENDING,
                                      REPLACED_ENDING,
                                      ACTIVATIONS_ENDING,
                                      (ACTIVATIONS_ENDING PARTIAL_ENDING),
                                      LEDGER_ENDING,
                                      RECEIPT_ENDING};

void claims_add(struct arena *arena, struct claims *claims, const char *path, enum file_kind kind) {
    if (path != NULL) {
        *arena_push(arena, claims->items, claims->count) =
            (struct claim){.path = path, .kind = kind};
    }
}

void claims_add_layout(struct arena *arena, struct claims *claims, const struct layout *layout,
                       enum naming naming) {
    for (const struct file_layout *file = layout->files; file < layout->files + layout->file_count;
         file++) {
        *arena_push(arena, claims->items, claims->count) = (struct claim){
            file->path, kind_of_output(layout, file), layout, file->split_number, naming};
    }
}

void inputs_add_if_local(struct arena *arena, struct model *inputs, const char *name) {
    struct error absence;
    struct context quiet = {arena, &absence, NULL};
    struct bytes *bytes = name == NULL ? NULL : bytes_open_file(&quiet, name);
    if (bytes != NULL) {
        *arena_push(arena, inputs->sources, inputs->source_count) = bytes;
    }
}

static const char *folder_of(struct arena *arena, const char *path) {
    return path_file_name(path) == path
               ? "./"
               : arena_copy(arena, path, (size_t)(path_file_name(path) - path));
}

static void remove_if_empty(void *folder) {
    rmdir(folder);
}

void make_folders_above(struct arena *arena, const char *path) {
    for (const char *slash = path; (slash = strchr(slash + 1, '/')) != NULL;) {
        char *folder = arena_copy(arena, path, (size_t)(slash - path));
        if (mkdir(folder, ACCESSPERMS) == 0) {
            arena_defer(arena, remove_if_empty, folder);
        }
    }
}

// Returns the path with its folder's links and dots resolved, or NULL.
static const char *make_room(struct context *context, const char *path) {
    if (*path_file_name(path) == '\0') {
        error_set(context->error, FAULT_INPUT, "'%s' is no file name; name the output file", path);
        return NULL;
    }
    make_folders_above(context->arena, path);
    char resolved[PATH_MAX];
    const char *folder = folder_of(context->arena, path);
    if (access(folder, W_OK) != 0 || realpath(folder, resolved) == NULL) {
        error_set_errno(context->error, "%s: cannot create", path);
        error_append(context->error, "; name an output in a folder that you can write to");
        return NULL;
    }
    return arena_format(context->arena, "%s/%s", resolved, path_file_name(path));
}

static bool is_of_kind(const struct claim *claim, enum file_kind kind) {
    if (kind == FILE_FAILED_DOWNLOAD) {
        return claim->kind >= FILE_IMPORTANCE;
    }
    // It may be cut short, or be this command's earlier result, or hold another runtime's types.
    if (kind == FILE_UNREADABLE_GGUF) {
        return claim->layout != NULL && (claim->naming == NAME_CHOSEN || claim->layout->big_endian);
    }
    return kind == FILE_ABSENT || kind == claim->kind;
}

static bool check_replacing(struct context *context, const struct claim *claim, const char *path,
                            size_t split_count) {
    struct existing_file file = existing_file_read(context->arena, path);
    if (!is_of_kind(claim, file.kind)) {
        return fail(context->error, FAULT_USAGE,
                    "%s: is %s, and will not be replaced by %s; choose another name, or delete it",
                    path, file_kind_name(file.kind), file_kind_name(claim->kind));
    }
    if (file.kind < FILE_MODEL) {
        return true;
    }
    const struct metadata *keys = &file.model.metadata;
    int64_t count = MAX(metadata_integer(keys, GGUF_SPLIT_COUNT, 1), (int64_t)1);
    if (count != (int64_t)split_count ||
        metadata_integer(keys, GGUF_SPLIT_NUMBER, 0) != (int64_t)claim->split_number) {
        return fail(context->error, FAULT_USAGE,
                    "%s: belongs to a split set of another size; choose another name, or delete it",
                    path);
    }
    bool is_alike = claim->naming == NAME_CHOSEN || file.kind == FILE_LATER_SPLIT;
    const struct plan *plan = claim->layout->plan;
    if (!is_alike && !(claim->naming == NAME_POSITIONAL ? is_earlier_result : is_same_model)(
                         context, &file.model, plan, &is_alike)) {
        return false;
    }
    return is_alike ||
           fail(context->error, FAULT_USAGE,
                "%s: holds another model, or is named for another type, and will not be replaced; "
                "name another output, or delete it",
                path);
}

static bool may_replace(struct context *context, const struct claim *claim, const char *path,
                        size_t split_count) {
    // A header is large, and each file stays open as long as its arena.
    struct context own = {arena_create_scratch(context->arena), context->error, context->listener};
    bool ok = check_replacing(&own, claim, path, split_count);
    arena_destroy(own.arena);
    return ok;
}

bool claims_check(struct context *context, const struct claims *claims,
                  const struct model *inputs) {
    struct arena *arena = context->arena;
    struct map taken = {0};
    for (size_t index = 0; index < claims->count; index++) {
        const struct claim *claim = &claims->items[index];
        const char *resolved = make_room(context, claim->path);
        if (resolved == NULL) {
            return false;
        }
        for (const char *const *ending = endings; ending < endings + COUNT_OF(endings); ending++) {
            const char *name = arena_format(arena, "%s%s", resolved, *ending);
            size_t other = map_put(arena, &taken, text_of(name), index);
            if (other != MAP_ABSENT) {
                return fail(context->error, FAULT_USAGE,
                            "%s: %s and %s cannot be the same file; give each its own name",
                            claim->path, file_kind_name(claims->items[other].kind),
                            file_kind_name(claim->kind));
            }
            if (!output_path_check(inputs, arena_format(arena, "%s%s", claim->path, *ending),
                                   context->error)) {
                return false;
            }
        }
        if (!may_replace(context, claim, claim->path,
                         claim->layout == NULL ? 1 : claim->layout->split_count)) {
            return false;
        }
    }
    return true;
}

static void remove_old_set(struct context *context, struct claim claim, const char *stem,
                           size_t count, const struct model *inputs) {
    struct error refusal;
    struct context trial = {context->arena, &refusal, context->listener};
    for (size_t index = 0; index < count; index++) {
        const char *path = gguf_split_name(context->arena, stem, index, count);
        claim.split_number = index;
        claim.kind = index == 0 ? claim.kind : FILE_LATER_SPLIT;
        if (!output_path_check(inputs, path, &refusal) ||
            !may_replace(&trial, &claim, path, count)) {
            return;
        }
    }
    for (size_t index = 0; index < count; index++) {
        unlink(gguf_split_name(context->arena, stem, index, count));
    }
    note(context->listener, NOTE_NOTICE, "%s: the earlier set of %zu files is replaced", stem,
         count);
}

void claims_remove_old_sets(struct context *context, const struct claims *claims,
                            const struct model *inputs) {
    struct arena *arena = context->arena;
    for (size_t i = 0; i < claims->count; i++) {
        const struct claim *claim = &claims->items[i];
        const char *stem = NULL;
        size_t index = 0;
        size_t count = 0;
        // A part is no whole set.
        if (claim->layout == NULL || claim->split_number > 0 ||
            !gguf_split_name_parse(arena, claim->path, &stem, &index, &count) ||
            claim->layout->file_count != count) {
            continue;
        }
        DIR *folder = opendir(folder_of(arena, stem));
        for (const struct dirent *entry; folder != NULL && (entry = readdir(folder)) != NULL;) {
            const char *old_stem = NULL;
            size_t old_count = 0;
            if (gguf_split_name_parse(arena, entry->d_name, &old_stem, &index, &old_count) &&
                index == 0 && old_count != count && equals(old_stem, path_file_name(stem))) {
                remove_old_set(context, *claim, stem, old_count, inputs);
            }
        }
        if (folder != NULL) {
            closedir(folder);
        }
    }
}
