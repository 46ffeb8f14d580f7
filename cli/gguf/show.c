// `gguf show` and `gguf get`, which read headers alone.
#include <stdio.h>

#include "cli/gguf/commands.h"
#include "cli/gguf/values.h"
#include "run/open.h"

#define LONGEST_JSON_ARRAY 256

struct show_options {
    bool full;
    bool no_tensors;
    bool raw;
};

static const struct option show_options[] = {
    {"--full", 0, OPTION_FLAG, offsetof(struct show_options, full), NULL,
     "Print long strings and arrays whole."},
    {"--no-tensors", 0, OPTION_FLAG, offsetof(struct show_options, no_tensors), NULL,
     "Leave out the list of tensors."},
    {0},
};

static const struct option get_options[] = {
    {"--raw", 0, OPTION_FLAG, offsetof(struct show_options, raw), NULL,
     "Print a string's exact bytes, with no newline added."},
    {0},
};

static uint64_t tensor_bytes(const struct tensor *tensor) {
    return type_bytes(tensor->type, tensor_count(tensor));
}

static void print_model(struct arena *arena, const struct model *model,
                        const struct show_options *options) {
    double weights = 0;
    uint64_t bytes = 0;
    for (size_t index = 0; index < model->tensor_count; index++) {
        weights += (double)tensor_count(&model->tensors[index]);
        bytes += tensor_bytes(&model->tensors[index]);
    }
    printf("%s: %zu keys, %zu tensors, %.0f weights, %s, %.2f bits a weight\n\n",
           text_printable(arena, text_of(model->name)), model->metadata.count, model->tensor_count,
           weights, size_text(bytes).text, weights > 0 ? 8 * (double)bytes / weights : 0);
    for (size_t index = 0; index < model->metadata.count; index++) {
        const struct metadata_entry *entry = &model->metadata.entries[index];
        printf("%-44s %-8s %s\n", text_printable(arena, text_of(entry->key)),
               value_type_text(arena, &entry->value),
               value_summary(arena, &entry->value, options->full));
    }
    for (size_t index = 0; !options->no_tensors && index < model->tensor_count; index++) {
        const struct tensor *tensor = &model->tensors[index];
        printf("%s%-44s %-8s %-22s %10s\n", index == 0 ? "\n" : "",
               text_printable(arena, text_of(tensor->name)), tensor->type->name,
               tensor_shape_text(arena, tensor), size_text(tensor_bytes(tensor)).text);
    }
}

static void describe_key(struct arena *arena, cJSON *object, const char *key,
                         const struct value *value, bool is_full) {
    json_add_text(arena, object, "name", key);
    cJSON_AddStringToObject(object, "type", value_type_text(arena, value));
    json_add_integer(object, "count", (int64_t)value->count);
    if (is_full || value->count <= LONGEST_JSON_ARRAY) {
        cJSON_AddItemToObject(object, "value", value_json(arena, value));
    }
}

static void describe_tensor(struct arena *arena, cJSON *object, const struct tensor *tensor) {
    json_add_text(arena, object, "name", tensor->name);
    cJSON_AddStringToObject(object, "type", tensor->type->name);
    cJSON *shape = cJSON_AddArrayToObject(object, "shape");
    for (int axis = 0; axis < tensor->rank; axis++) {
        cJSON_AddItemToArray(shape, json_new_integer(tensor->shape[axis]));
    }
    uint64_t offset = tensor->pieces[0].view.stored->offset;
    json_add_integer(object, "split", tensor->split);
    json_add_integer(object, "offset", (int64_t)offset);
    json_add_integer(object, "bytes", (int64_t)tensor_bytes(tensor));
}

static cJSON *model_json(struct arena *arena, const struct model *model,
                         const struct show_options *options) {
    cJSON *document = document_start(arena);
    cJSON *keys = cJSON_AddArrayToObject(document, "keys");
    for (size_t index = 0; index < model->metadata.count; index++) {
        const struct metadata_entry *entry = &model->metadata.entries[index];
        describe_key(arena, json_add_object(keys), entry->key, &entry->value, options->full);
    }
    cJSON *tensors = options->no_tensors ? NULL : cJSON_AddArrayToObject(document, "tensors");
    for (size_t index = 0; tensors != NULL && index < model->tensor_count; index++) {
        describe_tensor(arena, json_add_object(tensors), &model->tensors[index]);
    }
    return document;
}

static bool run_show(struct program *program, void *options) {
    struct context *context = program->context;
    if (program->arguments.count != 1) {
        return fail(context->error, FAULT_USAGE, "name one GGUF file");
    }
    struct model model;
    if (!open_gguf_or_split(context, program->arguments.items[0], &model)) {
        return false;
    }
    if (program->common.json) {
        program->result = model_json(context->arena, &model, options);
    } else {
        print_model(context->arena, &model, options);
    }
    return true;
}

static void print_item(struct arena *arena, const struct value *value, size_t index, bool is_raw) {
    struct text text = value_item_text(arena, value, index);
    if (is_raw) {
        fwrite(text.data, 1, text.size, stdout);
        fputs(value->is_array ? "\n" : "", stdout);
        return;
    }
    size_t size = 4 * text.size + sizeof "\\uFFFF";
    char *shown = arena_new(arena, char, size);
    text_make_printable(text, !value->is_array, shown, size);
    puts(shown);
}

static bool run_get(struct program *program, void *user) {
    const struct show_options *options = user;
    struct context *context = program->context;
    if (program->arguments.count != 2) {
        return fail(context->error, FAULT_USAGE, "name a GGUF file and a key");
    }
    const char *key = program->arguments.items[1];
    struct model model;
    if (!open_gguf_alone(context, program->arguments.items[0], &model)) {
        return false;
    }
    const struct value *value = find_key(context, model.name, &model.metadata, key);
    if (value == NULL) {
        return false;
    }
    if (program->common.json) {
        cJSON *document = document_start(context->arena);
        describe_key(context->arena, document, key, value, true);
        program->result = document;
        return true;
    }
    for (size_t index = 0; index < value->count; index++) {
        print_item(context->arena, value, index, options->raw);
    }
    return true;
}

int show_main(int argc, char **argv) {
    struct show_options options = {0};
    const struct command command = {
        .name = "gguf show",
        .usage = "[OPTIONS] FILE.gguf",
        .summary = "Lists a file's keys and tensors. Only its header is read.",
        .groups = &(struct option_group){"Options", show_options, &options},
        .group_count = 1,
    };
    return program_main(&command, argc, argv, run_show, &options);
}

int get_main(int argc, char **argv) {
    struct show_options options = {0};
    const struct command command = {
        .name = "gguf get",
        .usage = "[OPTIONS] FILE.gguf KEY",
        .summary = "Prints one key's value; an array's items get a line each.",
        .groups = &(struct option_group){"Options", get_options, &options},
        .group_count = 1,
    };
    return program_main(&command, argc, argv, run_get, &options);
}
