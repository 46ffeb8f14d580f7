#include "convert/card/guesses.h"

#include <math.h>
#include <string.h>

#include "convert/card/model_id.h"

#define HUB "https://huggingface.co/"

static void add_if_new(cJSON *object, const char *key, const char *string) {
    if (string != NULL && json_get(object, key) == NULL) {
        cJSON_AddStringToObject(object, key, string);
    }
}

// Rather than "name" or "org/name". A path on the disk of whoever trained the model stays there.
static bool is_path(const char *name) {
    return strchr(name, '/') != strrchr(name, '/') || strchr(name, '\\') != NULL ||
           strspn(name, "/.~") > 0;
}

const cJSON *guess_source(struct arena *arena, const char *source, int64_t weights) {
    cJSON *parts = json_new_object(arena);
    const bool is_url = strstr(source, "://") != NULL && !starts_with(source, "file:");
    const char *name = starts_with(source, HUB) ? source + strlen(HUB) : source;
    if (!is_path(name)) {
        const struct model_id id = model_id_read(arena, name, weights);
        add_if_new(parts, "name", id.title);
        add_if_new(parts, "organization", id.organization);
        add_if_new(parts, "version", id.version);
        if (id.organization != NULL) {
            add_if_new(parts, "repo_url", arena_format(arena, HUB "%s", name));
        }
    }
    add_if_new(parts, "repo_url", is_url ? source : NULL);
    return parts;
}

int64_t count_weights(const struct model *model) {
    int64_t weights = 0;
    for (size_t index = 0; index < model->tensor_count; index++) {
        weights += tensor_count(&model->tensors[index]);
    }
    return weights;
}

// At least two digits: "135M", "1.7B".
static const char *rounded_count(struct arena *arena, int64_t count) {
    const char *unit = "KMBT";
    double scaled = (double)count / 1000;
    for (; scaled > 1000 && unit[1] != '\0'; unit++) {
        scaled /= 1000;
    }
    const int decimals = rint(scaled) >= 10 ? 0 : rint(scaled) >= 1 ? 1 : 2;
    return arena_format(arena, "%.*f%c", decimals, scaled, *unit);
}

// With experts, "8x7.2B": their number, and the size of the model with only one of them.
static const char *size_label(struct arena *arena, const struct model *model) {
    int64_t with_one_expert = 0;
    int64_t experts = 0;
    int64_t stacks = 0;
    for (size_t index = 0; index < model->tensor_count; index++) {
        const struct tensor *tensor = &model->tensors[index];
        const bool is_stack = strstr(tensor->name, "_exps.") != NULL && tensor->rank >= 3;
        with_one_expert += tensor_count(tensor) / (is_stack ? tensor->shape[2] : 1);
        experts += is_stack ? tensor->shape[2] : 0;
        stacks += is_stack;
    }
    const char *size = with_one_expert == 0 ? NULL : rounded_count(arena, with_one_expert);
    return stacks == 0 ? size : arena_format(arena, "%dx%s", (int)(experts / stacks), size);
}

static void add_id(cJSON *guesses, struct model_id id) {
    add_if_new(guesses, "general.name", id.title);
    add_if_new(guesses, "general.organization", id.organization);
    add_if_new(guesses, "general.basename", id.base_name);
    add_if_new(guesses, "general.finetune", id.fine_tune);
    add_if_new(guesses, "general.version", id.version);
    add_if_new(guesses, "general.size_label", id.size_label);
}

const cJSON *guess_model(struct arena *arena, const struct model *model, const char *origin,
                         const char *folder_name) {
    cJSON *guesses = json_new_object(arena);
    const int64_t weights = count_weights(model);
    if (origin != NULL && !is_path(origin)) {
        add_id(guesses, model_id_read(arena, origin, weights));
    }
    add_id(guesses, model_id_read(arena, folder_name, weights));
    add_if_new(guesses, "general.size_label", size_label(arena, model));
    return guesses;
}
