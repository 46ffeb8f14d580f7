// `gguf set` and `gguf unset`.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/gguf/commands.h"
#include "cli/gguf/values.h"
#include "gguf/edit.h"
#include "gguf/format.h"
#include "gguf/partial.h"
#include "remote/remote.h"
#include "run/claims.h"
#include "run/open.h"
#include "validate/output.h"

struct edit_options {
    const char *type;
    bool from_files;
    const char *output;
    bool no_filler;
    struct string_list ignored;
    bool removes;
};

#define FIELD(name) offsetof(struct edit_options, name)

static const struct option value_options[] = {
    {"--type", 0, OPTION_STRING, FIELD(type), "TYPE",
     "Such as u32, f32, bool, string or i32[]. Default: the key's own."},
    {"--file", 0, OPTION_FLAG, FIELD(from_files), NULL, "Each VALUE names a file that holds it."},
    {0},
};

static const struct option output_options[] = {
    {"--output", 'o', OPTION_STRING, FIELD(output), "FILE", "Write here, and keep the input."},
    {"--no-filler", 0, OPTION_FLAG, FIELD(no_filler), NULL,
     "Copy the tensor data rather than pad the header to share it."},
    {"--ignore", 0, OPTION_LIST, FIELD(ignored), "PATTERN",
     "Write the file despite findings whose code or key matches."},
    {0},
};

static bool could_be_other_than_text(const char *text) {
    char *end = NULL;
    strtod(text, &end);
    return (end != text && *end == '\0') || equals(text, "true") || equals(text, "false") ||
           (text[0] == '[' && ends_with(text, "]"));
}

static bool read_value_file(struct context *context, const struct edit *edit, const char *name,
                            struct text *text) {
    struct bytes *bytes = open_bytes(context, name);
    return bytes != NULL &&
           output_path_check(&(struct model){.sources = &bytes, .source_count = 1}, edit->path,
                             context->error) &&
           bytes_read_text(context, bytes, text);
}

static bool set_key(struct context *context, const struct edit_options *options, struct edit *edit,
                    const char *key, const char *word) {
    struct text text = text_of(word);
    if (options->from_files && !read_value_file(context, edit, word, &text)) {
        return false;
    }
    const struct value *old = metadata_get(&edit->metadata, key);
    struct value value = old != NULL ? *old : (struct value){.type = VALUE_STRING};
    if (options->type != NULL && !value_type_parse(options->type, &value, context->error)) {
        return false;
    }
    // llama.cpp refuses a key of the wrong type, so none is guessed.
    if (old == NULL && options->type == NULL && could_be_other_than_text(text.data)) {
        find_key(context, edit->model->name, &edit->metadata, key);
        error_append(context->error, " To add it, give its --type, such as u32, f32 or string.");
        return false;
    }
    if (!value_parse(context, text, &value)) {
        return fail_within(context->error, "%s: key %s", edit->model->name, key);
    }
    metadata_set(context->arena, &edit->metadata, key, value);
    return true;
}

static bool unset_key(struct context *context, struct edit *edit, const char *key) {
    return find_key(context, edit->model->name, &edit->metadata, key) != NULL &&
           metadata_remove(context->arena, &edit->metadata, key);
}

static bool change_keys(struct program *program, const struct edit_options *options,
                        struct edit *edit) {
    struct context *context = program->context;
    const struct string_list *words = &program->arguments;
    for (size_t index = 1; index < words->count; index += options->removes ? 1 : 2) {
        const char *key = words->items[index];
        if (key[0] == '\0' || starts_with(key, "split.") || equals(key, GGUF_ALIGNMENT)) {
            return fail(context->error, FAULT_USAGE,
                        "the key '%s' cannot be changed: the file's layout depends on it", key);
        }
        if (!(options->removes ? unset_key(context, edit, key)
                               : set_key(context, options, edit, key, words->items[index + 1]))) {
            return false;
        }
    }
    return true;
}

static bool open_for_editing(struct program *program, const struct edit_options *options,
                             struct model *model) {
    struct context *context = program->context;
    size_t count = program->arguments.count;
    if (count < 2 || (!options->removes && count % 2 == 0)) {
        return fail(context->error, FAULT_USAGE, "name a GGUF file, then %s",
                    options->removes ? "keys" : "a value after each key");
    }
    const char *name = program->arguments.items[0];
    if (!open_gguf_alone(context, name, model)) {
        return false;
    }
    if (metadata_integer(&model->metadata, GGUF_SPLIT_NUMBER, 0) != 0) {
        return fail(context->error, FAULT_INPUT,
                    "%s: a split set keeps its keys in its first file; edit that", model->name);
    }
    // By the name, since a file of the Hub may have been opened in the user's cache.
    return !is_remote_name(name) || options->output != NULL ||
           fail(context->error, FAULT_USAGE, "%s: is remote; name a local copy with --output",
                remote_shown_name(context->arena, name));
}

// A set's first file is of use only under its number, and beside the others.
static bool check_set_is_there(struct context *context, const struct model *set,
                               const struct edit *edit) {
    const char *stem = NULL;
    size_t index = 0;
    size_t count = 0;
    return set->split_count <= 1 ||
           (gguf_split_name_parse(context->arena, edit->path, &stem, &index, &count) &&
            index == 0 && count == (size_t)set->split_count &&
            access(gguf_split_name(context->arena, stem, 1, count), F_OK) == 0) ||
           fail(context->error, FAULT_USAGE,
                "%s: would be the first file of a set, without the rest; edit it in place, or run "
                "'gguf merge' first",
                edit->path);
}

// Refuses a name that holds something else, and keys that would break the model.
static bool check_edit(struct context *context, const struct edit_options *options,
                       const char *name, const struct edit *edit) {
    struct model set = *edit->model;
    set.split_count = (int)metadata_integer(&set.metadata, GGUF_SPLIT_COUNT, 1);
    struct plan plan = plan_copy(context->arena, edit->model);
    if (!equals(edit->path, edit->model->name)) {
        struct file_layout file = {.path = edit->path, .tensor_count = plan.tensor_count};
        struct layout layout = {&plan, .files = &file, .file_count = 1,
                                .split_count = (size_t)MAX(set.split_count, 1)};
        struct claims claims = {0};
        claims_add_layout(context->arena, &claims, &layout, NAME_CHOSEN);
        if (!check_set_is_there(context, &set, edit) ||
            !claims_check(context, &claims, edit->model)) {
            return false;
        }
    }
    // The keys are about the whole set, though the rest of it need not be at hand.
    struct error absence;
    struct context trial = {context->arena, &absence, context->listener};
    if (set.split_count > 1 && !open_gguf(&trial, name, &set)) {
        set = *edit->model;
    }
    plan = plan_copy(context->arena, &set);
    plan.metadata = edit->metadata;
    return audit_plan(context, &plan, edit->path,
                      &(struct audit_options){.ignored = options->ignored}, &set);
}

static bool run(struct program *program, void *user) {
    const struct edit_options *options = user;
    struct context *context = program->context;
    struct model model;
    if (!open_for_editing(program, options, &model)) {
        return false;
    }
    struct edit edit = {&model, metadata_copy(context->arena, &model.metadata),
                        options->output != NULL ? options->output : model.name, options->no_filler};
    bool is_shared = false;
    if (!change_keys(program, options, &edit) ||
        !check_edit(context, options, program->arguments.items[0], &edit) ||
        !gguf_edit(context, &edit, &is_shared)) {
        return false;
    }
    if (program->common.json) {
        cJSON *document = document_start(context->arena);
        json_add_text(context->arena, document, "path", edit.path);
        cJSON_AddBoolToObject(document, "shares_data", is_shared);
        program->result = document;
    } else {
        printf("%s: written; the tensor data was %s\n",
               text_printable(context->arena, text_of(edit.path)), is_shared ? "shared" : "copied");
    }
    return true;
}

int set_main(int argc, char **argv) {
    struct edit_options options = {0};
    const struct option_group groups[] = {
        {"Values", value_options, &options},
        {"Output", output_options, &options},
    };
    const struct command command = {
        .name = "gguf set",
        .usage = "[OPTIONS] FILE.gguf KEY VALUE [KEY VALUE...]",
        .summary = "Changes or adds keys. An array is written as JSON.",
        .groups = groups,
        .group_count = COUNT_OF(groups),
        .copies_source = true,
    };
    return program_main(&command, argc, argv, run, &options);
}

int unset_main(int argc, char **argv) {
    struct edit_options options = {.removes = true};
    const struct command command = {
        .name = "gguf unset",
        .usage = "[OPTIONS] FILE.gguf KEY...",
        .summary = "Removes keys.",
        .groups = &(struct option_group){"Output", output_options, &options},
        .group_count = 1,
        .copies_source = true,
    };
    return program_main(&command, argc, argv, run, &options);
}
