#include "convert/lora/origin.h"

#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "convert/lora/settings.h"
#include "core/support/path.h"

// Trainers load quantized copies of a model, under such names.
static const char *const copy_suffixes[] = {"-4bit", "-8bit", "-bf16", "-bnb", "-unsloth", "-mlx"};

bool adapter_origin_read(struct context *context, struct folder *adapter,
                         struct adapter_origin *origin) {
    const cJSON *tree = NULL;
    if (!lora_config_read(context, adapter, &tree)) {
        return false;
    }
    const char *name = json_get_string(tree, "base_model_name_or_path");
    name = name != NULL ? name : json_get_string(tree, "model"); // as MLX has it
    const char *revision = json_get_string(tree, "revision");
    *origin = (struct adapter_origin){name != NULL && *name != '\0' ? name : NULL,
                                      revision != NULL && *revision != '\0' ? revision : NULL};
    return true;
}

// The model's own name, whoever published it and wherever it lay.
static const char *short_name(struct arena *arena, const char *path) {
    char *name = text_replace(arena, path, "--", "/");
    char *snapshot = strstr(name, "/snapshots/");
    size_t length = snapshot != NULL ? (size_t)(snapshot - name) : strlen(name);
    while (length > 1 && name[length - 1] == '/') {
        length--;
    }
    name[length] = '\0';
    for (size_t row = 0; row < COUNT_OF(copy_suffixes); row++) {
        const size_t size = strlen(copy_suffixes[row]);
        if (length > size && strcasecmp(name + length - size, copy_suffixes[row]) == 0) {
            name[length -= size] = '\0';
        }
    }
    const char *last = path_file_name(name);
    return last + (starts_with(last, "Meta-") ? strlen("Meta-") : 0);
}

static bool has_name(struct arena *arena, const char *path, const char *name) {
    return path != NULL && strcasecmp(short_name(arena, path), name) == 0;
}

bool adapter_origin_compare(struct context *context, struct folder *adapter, struct folder *base,
                            const cJSON *config) {
    struct arena *arena = context->arena;
    struct adapter_origin origin;
    if (!adapter_origin_read(context, adapter, &origin)) {
        return false;
    }
    if (origin.name == NULL) {
        return true;
    }
    struct stat named;
    struct stat given;
    const bool are_folders = stat(origin.name, &named) == 0 && stat(base->name, &given) == 0;
    const char *name = short_name(arena, origin.name);
    const bool is_same = are_folders && base->repo_id == NULL
                             ? named.st_dev == given.st_dev && named.st_ino == given.st_ino
                             : has_name(arena, base->repo_id, name) ||
                                   has_name(arena, base->base_name, name) ||
                                   has_name(arena, json_get_string(config, "_name_or_path"), name);
    if (!is_same) {
        // A folder may hold any model under any name.
        const bool is_known = are_folders || base->repo_id != NULL;
        note(context->listener, is_known ? NOTE_WARNING : NOTE_NOTICE,
             "%s was trained on %.200s; unless %s is that same model, the result is not the one "
             "that was trained",
             adapter->name, origin.name, base->name);
    }
    return true;
}
