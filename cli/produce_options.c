// The flags that `convert` and `quantize` share, and their checking.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/production.h"
#include "cli/save.h"
#include "library/open.h"
#include "quantize/key_overrides.h"

#define FIELD(name) offsetof(struct produce_options, name)

const struct option recipe_option_table[] = {
    {"--imatrix", 0, OPTION_STRING, FIELD(imatrix), "FILE",
     "Weigh errors by this importance file (GGUF or .dat) or calibration file."},
    {"--no-feedback", 0, OPTION_FLAG, FIELD(no_feedback), NULL,
     "Use a calibration file's importance, but no error feedback."},
    {"--target-size", 0, OPTION_SIZE, FIELD(target_size), "SIZE",
     "In place of a type: the best types for a file of this size, such as 4.5G."},
    {"--target-bpw", 0, OPTION_NUMBER, FIELD(target_bpw), "BITS",
     "The same for this many bits per weight."},
    {"--save-tensor-types", 0, OPTION_STRING, FIELD(save_tensor_types), "FILE",
     "Write each matrix's type as a --tensor-type-file."},
    {"--include-weights", 0, OPTION_LIST, FIELD(include_weights), "TEXT",
     "Use importance only for tensors whose names contain TEXT."},
    {"--exclude-weights", 0, OPTION_LIST, FIELD(exclude_weights), "TEXT",
     "Use no importance for tensors whose names contain TEXT."},
    {"--effort", 0, OPTION_STRING, FIELD(effort), "LEVEL",
     "How long encoders search: quickest, default or best."},
    {"--pure", 0, OPTION_FLAG, FIELD(pure), NULL, "Give every matrix the recipe's base type."},
    {"--output-tensor-type", 0, OPTION_STRING, FIELD(output_tensor_type), "TYPE",
     "The type of the output head."},
    {"--token-embedding-type", 0, OPTION_STRING, FIELD(token_embedding_type), "TYPE",
     "The type of the token embeddings."},
    {"--tensor-type", 0, OPTION_LIST, FIELD(tensor_types), "PATTERN=TYPE",
     "The type of tensors that match a regular expression."},
    {"--tensor-type-file", 0, OPTION_LIST, FIELD(tensor_type_files), "FILE",
     "A file of PATTERN=TYPE words."},
    {"--leave-output-tensor", 0, OPTION_FLAG, FIELD(leave_output_tensor), NULL,
     "Do not quantize output.weight."},
    {"--allow-requantize", 0, OPTION_FLAG, FIELD(allow_requantize), NULL,
     "Change tensors that are quantized already."},
    {"--prune-layers", 0, OPTION_LIST, FIELD(prune_layers), "N,N...", "Remove these layers."},
    {"--override-kv", 0, OPTION_LIST, FIELD(override_kv), "KEY=KIND:VALUE",
     "Set a key; KIND is int, float, bool or str."},
    {0},
};

const struct option output_option_table[] = {
    {"--dry-run", 0, OPTION_FLAG, FIELD(dry_run), NULL,
     "List each tensor's type and the exact size; write nothing."},
    {"--validate", 0, OPTION_FLAG, FIELD(validate), NULL,
     "Check the result as it is made; a file that fails is not written."},
    {"--split-max-size", 0, OPTION_STRING, FIELD(split_max_size), "SIZE",
     "Split into files with at most this much tensor data, such as 48G."},
    {"--split-max-tensors", 0, OPTION_STRING, FIELD(split_max_tensors), "N",
     "Split into files of at most N tensors."},
    {"--split-count", 0, OPTION_COUNT, FIELD(split_count), "N",
     "Split into N files of about equal work."},
    {"--part", 0, OPTION_STRING, FIELD(part), "K/N",
     "Write only the Kth file of --split-count N, and read only its source."},
    {"--keep-split", 0, OPTION_FLAG, FIELD(keep_split), NULL, "Split as the input is split."},
    {"--no-tensor-first-split", 0, OPTION_FLAG, FIELD(no_tensor_first_split), NULL,
     "Keep the first file for metadata alone."},
    {"--bigendian", 0, OPTION_FLAG, FIELD(big_endian), NULL, "Write for a big-endian machine."},
    {0},
};

void produce_print_types(void) {
    puts("Types, in any letter case or by number, with their base type and its bits per weight:");
    for (const struct recipe *recipe = recipe_table; recipe->name != NULL; recipe++) {
        char number[16] = "";
        char base[32] = "";
        if ((int)recipe->id == recipe_file_type(recipe)) {
            snprintf(number, sizeof number, "%d", (int)recipe->id);
        }
        if (recipe_file_type(recipe) >= 0) {
            const struct type *type = type_of(recipe->base);
            snprintf(base, sizeof base, "%-8s %5.2f", type->name, type_bits_per_value(type));
        }
        printf("  %2s  %-10s %14s%s%s\n", number, recipe->name, base,
               *recipe->summary == '\0' ? "" : "  ", recipe->summary);
    }
}

static bool parse_recipes(struct context *context, const char *types,
                          struct production *production) {
    char *rest = arena_string(context->arena, types);
    while (rest != NULL) {
        const struct recipe *recipe = recipe_parse(strsep(&rest, ","), context->error);
        if (recipe == NULL) {
            return false;
        }
        if (recipe->id == RECIPE_AUTO && !production->request.is_conversion &&
            production->target == NULL) {
            return fail(context->error, FAULT_USAGE,
                        "the type auto is for convert; COPY keeps a GGUF file's types");
        }
        *arena_push(context->arena, production->recipes, production->recipe_count) = recipe;
    }
    return true;
}

static bool parse_effort(const char *word, enum effort *effort, struct error *error) {
    for (*effort = 0; *effort < EFFORT_END; (*effort)++) {
        if (strcasecmp(word == NULL ? "default" : word, effort_name(*effort)) == 0) {
            return true;
        }
    }
    return fail(error, FAULT_USAGE, "--effort is quickest, default or best, not '%s'", word);
}

static bool parse_part(const char *text, struct layout_options *layout) {
    char *slash = NULL;
    int64_t count = 0;
    layout->only_part = strtoul(text, &slash, 10);
    bool ok = *slash == '/' && parse_count(slash + 1, &count);
    layout->split_count = (size_t)count;
    return ok && layout->only_part >= 1 && layout->only_part <= layout->split_count;
}

// As for llama.cpp's converter, a limit of 0 is no limit.
static bool parse_layout(const struct produce_options *options, struct layout_options *layout,
                         struct error *error) {
    const char *size = options->split_max_size;
    const char *tensors = options->split_max_tensors;
    int64_t tensor_limit = 0;
    if (size != NULL && !parse_size(size, &layout->split_max_bytes)) {
        return fail(error, FAULT_USAGE, "--split-max-size needs a size such as 48G, not '%s'",
                    size);
    }
    if (tensors != NULL && !equals(tensors, "0") && !parse_count(tensors, &tensor_limit)) {
        return fail(error, FAULT_USAGE, "--split-max-tensors needs a count, not '%s'", tensors);
    }
    layout->split_max_tensors = (size_t)tensor_limit;
    layout->keep_split = options->keep_split;
    layout->no_tensor_first_split = options->no_tensor_first_split;
    layout->big_endian = options->big_endian;
    layout->split_count = (size_t)options->split_count;
    int ways = (layout->split_max_bytes > 0) + (tensor_limit > 0) + layout->keep_split +
               (options->split_count > 0) + (options->part != NULL);
    if (ways > 1) {
        return fail(error, FAULT_USAGE,
                    "give only one of --split-max-size, --split-max-tensors, --split-count, --part "
                    "and --keep-split");
    }
    if (options->part != NULL && !parse_part(options->part, layout)) {
        return fail(error, FAULT_USAGE, "--part needs K/N, with K from 1 to N, not '%s'",
                    options->part);
    }
    layout->always_numbered = layout->split_count > 0;
    return layout->split_count == 0 || !layout->no_tensor_first_split ||
           fail(error, FAULT_USAGE,
                "--no-tensor-first-split goes with --split-max-size or --split-max-tensors");
}

static bool parse_type_flag(const char *flag, const char *word, const struct type **type,
                            struct error *error) {
    *type = word == NULL ? NULL : tensor_type_parse(word, error);
    return word == NULL || *type != NULL || fail_within(error, "%s", flag);
}

static bool parse_lists(struct context *context, const struct produce_options *options,
                        struct quantize_request *request) {
    for (size_t index = 0; index < options->tensor_types.count; index++) {
        if (!type_overrides_add(context, &request->type_overrides,
                                options->tensor_types.items[index])) {
            return fail_within(context->error, "--tensor-type");
        }
    }
    for (size_t index = 0; index < options->prune_layers.count; index++) {
        if (!layer_set_add(context, &request->pruned_layers, options->prune_layers.items[index])) {
            return fail_within(context->error, "--prune-layers");
        }
    }
    for (size_t index = 0; index < options->override_kv.count; index++) {
        if (!key_overrides_add(context, &request->key_overrides,
                               options->override_kv.items[index])) {
            return fail_within(context->error, "--override-kv");
        }
    }
    return true;
}

static bool parse_importance_flags(const struct produce_options *options,
                                   struct importance_request *request, struct error *error) {
    if (options->include_weights.count > 0 && options->exclude_weights.count > 0) {
        return fail(error, FAULT_USAGE, "give --include-weights or --exclude-weights, not both");
    }
    if (options->include_weights.count > 0 && options->imatrix == NULL) {
        return fail(error, FAULT_USAGE, "--include-weights needs --imatrix");
    }
    request->no_feedback = options->no_feedback;
    request->excludes = options->exclude_weights.count > 0;
    struct string_list list =
        request->excludes ? options->exclude_weights : options->include_weights;
    request->fragments = list.items;
    request->fragment_count = list.count;
    return true;
}

static bool parse_target(struct context *context, const struct produce_options *options,
                         const char *types, struct production *production) {
    if (!has_size_target(options)) {
        return true;
    }
    if ((options->target_size > 0 && options->target_bpw > 0) || options->pure ||
        strcasecmp(types, "auto") != 0) {
        return fail(context->error, FAULT_USAGE,
                    "give only one of a type, --pure, --target-size and --target-bpw");
    }
    struct size_target target = {options->target_size, options->target_bpw};
    production->target = arena_copy(context->arena, &target, sizeof target);
    return options->imatrix != NULL ||
           fail(context->error, FAULT_USAGE,
                "a size target needs --imatrix with a file that calibrate made");
}

static bool check_target_and_types_path(struct context *context,
                                        const struct production *production) {
    const struct importance_file *file = production->request.importance.file;
    if (production->target != NULL && file != NULL && file->calibration == NULL) {
        return fail(
            context->error, FAULT_INPUT,
            "%s: holds importance alone, and a size target needs a file that calibrate made",
            file->name);
    }
    if (production->types_path != NULL && production->recipe_count > 1) {
        return fail(context->error, FAULT_USAGE, "--save-tensor-types takes one type at a time");
    }
    return production->types_path == NULL || save_check(context, production->types_path);
}

static struct bytes *open_input(struct context *context, struct production *production,
                                const char *name) {
    struct bytes *bytes = open_bytes(context, name);
    if (bytes != NULL) {
        *arena_push(context->arena, production->inputs, production->input_count) = bytes;
    }
    return bytes;
}

static bool read_inputs(struct context *context, const struct produce_options *options,
                        struct production *production) {
    struct quantize_request *request = &production->request;
    for (size_t index = 0; index < options->tensor_type_files.count; index++) {
        struct bytes *bytes =
            open_input(context, production, options->tensor_type_files.items[index]);
        if (bytes == NULL || !type_overrides_add_file(context, &request->type_overrides, bytes)) {
            return false;
        }
    }
    if (options->imatrix == NULL) {
        return true;
    }
    struct importance_file *file = arena_new(context->arena, struct importance_file, 1);
    request->importance.file = file;
    struct bytes *bytes = open_input(context, production, options->imatrix);
    return bytes != NULL && importance_file_read(context, bytes, file);
}

struct production *produce_prepare(struct program *program, const struct produce_options *options,
                                   const char *types) {
    struct context *context = program->context;
    struct error *error = context->error;
    struct production *production = arena_new(context->arena, struct production, 1);
    struct quantize_request *request = &production->request;
    *request = (struct quantize_request){
        .is_conversion = options->is_conversion,
        .allow_requantize = options->allow_requantize,
        .leave_head = options->leave_output_tensor,
        .pure = options->pure,
        .keep_order = options->keep_split && !options->is_conversion,
        .is_dry_run = options->dry_run,
    };
    production->validates = options->validate;
    production->types_path = options->save_tensor_types;
    bool ok = parse_target(context, options, types, production) &&
              parse_recipes(context, types, production) &&
              parse_effort(options->effort, &production->effort, error) &&
              parse_layout(options, &production->layout, error) &&
              parse_type_flag("--output-tensor-type", options->output_tensor_type,
                              &request->head_type, error) &&
              parse_type_flag("--token-embedding-type", options->token_embedding_type,
                              &request->embedding_type, error) &&
              parse_lists(context, options, request) &&
              parse_importance_flags(options, &request->importance, error) &&
              read_inputs(context, options, production) &&
              check_target_and_types_path(context, production);
    return ok ? production : NULL;
}
