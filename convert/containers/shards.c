#include "convert/containers/shards.h"

#include <stdlib.h>
#include <string.h>

#include "convert/containers/compare.h"
#include "convert/containers/safetensors.h"
#include "convert/containers/torch.h"
#include "core/support/each.h"
#include "core/support/json.h"

// How many missing files or tensors a message lists.
#define LISTED_LIMIT 10

// The weights are STEM.EXTENSION; or else the files that STEM.EXTENSION.index.json names; or else
// STEM*.EXTENSION. The first row that the folder has wins.
static const struct naming {
    enum weights_kind kind;
    const char *stem;
    const char *extension;
} namings[] = {
    {WEIGHTS_MODEL, "model", ".safetensors"},
    {WEIGHTS_MODEL, "gptq_model", ".safetensors"},
    {WEIGHTS_MODEL, "pytorch_model", ".bin"},
    {WEIGHTS_MODEL, "gptq_model", ".bin"},
    {WEIGHTS_MODEL, "pytorch_model", ".pth"},
    {WEIGHTS_MODEL, "pytorch_model", ".pt"},
    {WEIGHTS_MODEL, "model", ".pth"},
    {WEIGHTS_MODEL, "model", ".pt"},
    {WEIGHTS_MISTRAL, "consolidated", ".safetensors"},
    {WEIGHTS_MISTRAL, "consolidated", ".pth"},
    {WEIGHTS_ADAPTER, "adapter_model", ".safetensors"},
    {WEIGHTS_ADAPTER, "adapter_model", ".bin"},
    {WEIGHTS_ADAPTER, "adapters", ".safetensors"},
};

struct shard {
    const char *name;
    struct bytes *file;
    struct tensor_set tensors;
};

struct shard_list {
    struct shard *shards;
    size_t count;
    struct map index;
    const char *index_name;  // NULL if no index is in use
    const cJSON *weight_map; // of that index
};

static bool is_shard(const char *file, const struct naming *naming) {
    return starts_with(file, naming->stem) && ends_with(file, naming->extension) &&
           strchr(file, '/') == NULL;
}

static bool is_index(const char *file, const struct naming *naming) {
    return starts_with(file, naming->stem) &&
           starts_with(file + strlen(naming->stem), naming->extension) &&
           equals(file + strlen(naming->stem) + strlen(naming->extension), ".index.json");
}

// Shards come before an index alone, which is left behind when people download only one format.
static const struct naming *find_naming(const struct folder *folder, enum weights_kind kind) {
    const struct naming *index_alone = NULL;
    for (const struct naming *naming = namings; naming < namings + COUNT_OF(namings); naming++) {
        for (size_t file = 0; naming->kind == kind && file < folder->file_count; file++) {
            if (is_shard(folder->files[file], naming)) {
                return naming;
            }
            if (index_alone == NULL && is_index(folder->files[file], naming)) {
                index_alone = naming;
            }
        }
    }
    return index_alone;
}

bool shards_exist(const struct folder *folder, enum weights_kind kind) {
    return find_naming(folder, kind) != NULL;
}

static bool add_shard(struct context *context, struct shard_list *list, const char *name) {
    if (map_get(&list->index, text_of(name)) != MAP_ABSENT) {
        return true;
    }
    if (list->count == SHARD_LIMIT) {
        return fail(context->error, FAULT_INPUT, "there are more shards than the limit of %d",
                    SHARD_LIMIT);
    }
    name = arena_string(context->arena, name);
    map_put(context->arena, &list->index, text_of(name), list->count);
    arena_push(context->arena, list->shards, list->count)->name = name;
    return true;
}

static bool list_from_index(struct context *context, struct arena *scratch, struct folder *folder,
                            struct shard_list *list) {
    const char *path = arena_format(scratch, "%s/%s", folder->name, list->index_name);
    struct context parsing = {scratch, context->error, context->listener};
    const cJSON *tree = NULL;
    if (!folder_read_json(&parsing, folder, list->index_name, &tree)) {
        return false;
    }
    list->weight_map = json_get(tree, "weight_map");
    if (!cJSON_IsObject(list->weight_map) || list->weight_map->child == NULL) {
        return fail(context->error, FAULT_INPUT, "%s: there is no weight_map", path);
    }
    const cJSON *entry = NULL;
    cJSON_ArrayForEach(entry, list->weight_map) {
        const char *name = cJSON_GetStringValue(entry);
        if (name == NULL) {
            return fail(context->error, FAULT_INPUT, "%s: no file is named for tensor %s", path,
                        entry->string);
        }
        if (name[0] == '/' || starts_with(name, "../") || strstr(name, "/../") != NULL) {
            return fail(context->error, FAULT_INPUT, "%s: the shard %s lies outside the folder",
                        path, name);
        }
        if (!add_shard(context, list, starts_with(name, "./") ? name + 2 : name)) {
            return fail_within(context->error, "%s", path);
        }
    }
    return true;
}

// With no index, only a name such as model-00001-of-00003 tells which other shards there must be.
static bool add_numbered_siblings(struct context *context, struct shard_list *list,
                                  const char *name) {
    const int digits = 5;
    const char *of = strstr(name, "-of-");
    if (of == NULL || of - name < digits || (int)strspn(of - digits, "0123456789") != digits) {
        return true;
    }
    const int prefix = (int)(of - name) - digits;
    // Some publishers number their shards from 0, and count them by the last number or in all.
    const bool is_from_zero = strtol(of - digits, NULL, 10) == 0;
    const long last = strtol(of + strlen("-of-"), NULL, 10);
    for (long number = 1; number <= last - is_from_zero; number++) {
        const char *sibling =
            arena_format(context->arena, "%.*s%0*ld%s", prefix, name, digits, number, of);
        if (!add_shard(context, list, sibling)) {
            return false;
        }
    }
    return true;
}

static bool list_shards(struct context *context, struct arena *scratch, struct folder *folder,
                        const struct naming *naming, bool passes_over_single,
                        struct shard_list *list) {
    const char *single = arena_format(scratch, "%s%s", naming->stem, naming->extension);
    const char *index_name = arena_format(scratch, "%s.index.json", single);
    if (folder_has(folder, single) && !passes_over_single) {
        return add_shard(context, list, single);
    }
    if (folder_has(folder, index_name)) {
        list->index_name = index_name;
        return list_from_index(context, scratch, folder, list);
    }
    for (size_t file = 0; file < folder->file_count; file++) {
        if (is_shard(folder->files[file], naming) && !equals(folder->files[file], single) &&
            !add_shard(context, list, folder->files[file])) {
            return fail_within(context->error, "%s", folder->name);
        }
    }
    return list->count == 0 || add_numbered_siblings(context, list, list->shards[0].name) ||
           fail_within(context->error, "%s", folder->name);
}

// Adds a line to the list of missing things that `error` holds.
static void list_missing(struct error *error, size_t *count, const char *name) {
    if (++*count <= LISTED_LIMIT) {
        error_append(error, "\n  %s", name);
    } else if (*count == LISTED_LIMIT + 1) {
        error_append(error, "\n  and more");
    }
}

static bool open_shards(struct context *context, struct folder *folder, struct shard_list *list) {
    size_t missing = 0;
    for (size_t index = 0; index < list->count; index++) {
        if (!folder_has(folder, list->shards[index].name)) {
            if (missing == 0) {
                error_set(context->error, FAULT_INPUT,
                          "%s: shards are missing; download them and try again:", folder->name);
            }
            list_missing(context->error, &missing, list->shards[index].name);
        }
    }
    for (size_t index = 0; missing == 0 && index < list->count; index++) {
        list->shards[index].file = folder_open(context, folder, list->shards[index].name);
        if (list->shards[index].file == NULL) {
            return false;
        }
    }
    return missing == 0;
}

static bool read_shard(struct context *context, void *shards, size_t index) {
    struct shard *shard = (struct shard *)shards + index;
    return ends_with(shard->name, ".safetensors")
               ? safetensors_read(context, shard->file, &shard->tensors)
               : torch_read(context, shard->file, &shard->tensors);
}

// Of a tensor that two shards hold, the index says which is meant.
static bool merge_shard(struct context *context, const struct shard_list *list,
                        const struct shard *shard, const struct tensor_set *indexed,
                        struct tensor_set *set) {
    for (size_t slot = 0; slot < shard->tensors.slot_count; slot++) {
        const struct stored *stored = shard->tensors.slots[slot];
        if (stored == NULL || tensor_set_get(indexed, stored->name) != NULL) {
            continue;
        }
        const struct stored *twin = tensor_set_get(set, stored->name);
        if (twin != NULL) {
            return fail(context->error, FAULT_INPUT,
                        "tensor %s is in both %s and %s%s; keep one set of weights in the folder",
                        stored->name, twin->bytes->name, shard->file->name,
                        list->weight_map == NULL ? "" : ", and the index names neither");
        }
        if (!tensor_set_add(context, set, stored)) {
            return fail_within(context->error, "%s", shard->file->name);
        }
    }
    return true;
}

static bool merge_shards(struct context *context, struct arena *scratch,
                         const struct folder *folder, struct shard_list *list,
                         struct tensor_set *set) {
    struct context temporary = {scratch, context->error, context->listener};
    struct tensor_set indexed = {0};
    const cJSON *entry = NULL;
    cJSON_ArrayForEach(entry, list->weight_map) {
        const char *name = entry->valuestring + (starts_with(entry->valuestring, "./") ? 2 : 0);
        struct shard *shard = &list->shards[map_get(&list->index, text_of(name))];
        const struct stored *stored = tensor_set_take(&shard->tensors, entry->string);
        if (stored != NULL && !(tensor_set_add(&temporary, &indexed, stored) &&
                                tensor_set_add(context, set, stored))) {
            return fail_within(context->error, "%s", folder->name);
        }
    }
    for (size_t index = 0; index < list->count; index++) {
        if (!merge_shard(context, list, &list->shards[index], &indexed, set)) {
            return false;
        }
        tensor_set_forget(&list->shards[index].tensors);
    }
    size_t missing = 0;
    cJSON_ArrayForEach(entry, list->weight_map) {
        if (tensor_set_get(set, entry->string) == NULL) {
            if (missing == 0) {
                error_set(context->error, FAULT_INPUT,
                          "%s: %s lists tensors that no shard holds, so the files are of "
                          "different versions; download them again:",
                          folder->name, list->index_name);
            }
            list_missing(context->error, &missing,
                         arena_format(scratch, "%s (%s)", entry->string, entry->valuestring));
        }
    }
    return missing == 0;
}

static bool fail_no_weights(const struct folder *folder, enum weights_kind kind,
                            struct error *error) {
    error_set(error, FAULT_INPUT, "%s: there are no weights; looked for", folder->name);
    const char *separator = "";
    for (size_t row = 0; row < COUNT_OF(namings); row++) {
        if (namings[row].kind == kind) {
            error_append(error, "%s %s*%s", separator, namings[row].stem, namings[row].extension);
            separator = ",";
        }
    }
    if (kind == WEIGHTS_MODEL) {
        error_append(error, ", *.onnx");
    }
    if (kind == WEIGHTS_MODEL && shards_exist(folder, WEIGHTS_MISTRAL)) {
        error_append(error, ". The consolidated files are read only with --mistral-format");
    }
    return false;
}

static bool read_set(struct context *context, struct folder *folder, const struct naming *naming,
                     bool passes_over_single, struct tensor_set *set) {
    struct arena *scratch = arena_create_scratch(context->arena);
    struct shard_list list = {0};
    const bool is_read =
        list_shards(context, scratch, folder, naming, passes_over_single, &list) &&
        open_shards(context, folder, &list) &&
        run_each(context, list.count, list.count > 0 && list.shards[0].file->is_remote, read_shard,
                 list.shards) &&
        merge_shards(context, scratch, folder, &list, set);
    arena_destroy(scratch);
    return is_read;
}

// The first file of another set of weights than the one that was read, or NULL.
static const char *find_rival(const struct folder *folder, const struct naming *naming,
                              bool is_numbered) {
    for (size_t file = 0; file < folder->file_count; file++) {
        const char *name = folder->files[file];
        if (is_shard(name, naming) && (!is_numbered || strstr(name, "-of-") != NULL)) {
            return name;
        }
    }
    return NULL;
}

// Weights that cannot be read, such as a Git LFS pointer, are no rival.
static bool compare_with_rival(struct context *context, struct folder *folder,
                               const struct naming *naming, bool passes_over_single,
                               const struct tensor_set *set, const char **differing) {
    struct context scratch = {arena_create_scratch(context->arena), context->error,
                              context->listener};
    struct tensor_set rival = {0};
    *differing = NULL;
    const bool is_done = read_set(&scratch, folder, naming, passes_over_single, &rival) &&
                         tensor_sets_compare(&scratch, set, &rival, differing);
    arena_destroy(scratch.arena);
    if (!is_done && context->error->fault == FAULT_INPUT) {
        *context->error = (struct error){0};
        return true;
    }
    return is_done;
}

// Saving shards leaves an older single file in place, and transformers then loads that one.
static bool check_stale_single(struct context *context, struct folder *folder,
                               const struct naming *naming, const struct tensor_set *set) {
    const char *single = arena_format(context->arena, "%s%s", naming->stem, naming->extension);
    const char *shard = find_rival(folder, naming, true);
    const char *differing = NULL;
    if (shard == NULL || !folder_has(folder, single)) {
        return true;
    }
    if (folder->repo_id != NULL) {
        note(context->listener, NOTE_WARNING,
             "%s holds both %s and shards such as %s, which may be newer; like transformers, Ingot "
             "reads the first. For the shards, download them alone",
             folder->name, single, shard);
        return true;
    }
    return compare_with_rival(context, folder, naming, true, set, &differing) &&
           (differing == NULL ||
            fail(context->error, FAULT_INPUT,
                 "%s holds two versions of the weights: %s, and shards such as %s. They differ in "
                 "%s; move the older away, which is usually %s",
                 folder->name, single, shard, differing, single));
}

// A repo's other formats are taken to be copies, which spares their download.
static bool check_other_formats(struct context *context, struct folder *folder,
                                const struct naming *naming, const struct tensor_set *set) {
    for (const struct naming *other = naming + 1;
         folder->repo_id == NULL && other < namings + COUNT_OF(namings); other++) {
        const char *file = other->kind == naming->kind ? find_rival(folder, other, false) : NULL;
        const char *differing = NULL;
        if (file != NULL && !compare_with_rival(context, folder, other, false, set, &differing)) {
            return false;
        }
        if (differing != NULL) {
            note(context->listener, NOTE_WARNING,
                 "%s/%s holds other weights than %s, which is read, as transformers does; if "
                 "that is the older, move it away",
                 folder->name, file, find_rival(folder, naming, false));
        }
    }
    return true;
}

bool shards_read(struct context *context, struct folder *folder, enum weights_kind kind,
                 struct tensor_set *set) {
    const struct naming *naming = find_naming(folder, kind);
    if (naming == NULL) {
        return fail_no_weights(folder, kind, context->error);
    }
    return read_set(context, folder, naming, false, set) &&
           check_stale_single(context, folder, naming, set) &&
           check_other_formats(context, folder, naming, set);
}
