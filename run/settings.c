#include "run/settings.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "calibrate/sample_text.h"
#include "gguf/fingerprint.h"
#include "quantize/key_overrides.h"
#include "quantize/rotation.h"
#include "run/open.h"

static bool parse_recipes(struct context *context, const char *types, struct settings *settings) {
    bool names_none = settings->target_count > 0 && strcasecmp(types, "auto") == 0;
    char *rest = names_none ? NULL : arena_string(context->arena, types);
    while (rest != NULL) {
        const struct recipe *recipe = recipe_parse(strsep(&rest, ","), context->error);
        if (recipe == NULL) {
            return false;
        }
        if (recipe->id == RECIPE_AUTO && !settings->is_conversion) {
            return fail(context->error, FAULT_USAGE,
                        "the type auto is for convert; COPY keeps a GGUF file's types");
        }
        *arena_push(context->arena, settings->recipes, settings->recipe_count) = recipe;
    }
    for (size_t index = 0; index < settings->target_count; index++) {
        *arena_push(context->arena, settings->recipes, settings->recipe_count) = NULL;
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
static bool parse_layout(const struct run_options *options, struct layout_options *layout,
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
    // A size target must know how long the proofs are before there is a plan to prove.
    layout->plan_proof = layout->source_proof = layout->split_count > 0 ? BLANK_PROOF : NULL;
    return layout->split_count == 0 || !layout->no_tensor_first_split ||
           fail(error, FAULT_USAGE,
                "--no-tensor-first-split goes with --split-max-size or --split-max-tensors");
}

static bool parse_type_flag(const char *flag, const char *word, const struct type **type,
                            struct error *error) {
    *type = word == NULL ? NULL : tensor_type_parse(word, error);
    return word == NULL || *type != NULL || fail_within(error, "%s", flag);
}

static bool parse_lists(struct context *context, const struct run_options *options,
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

static bool parse_calibration(const struct run_options *options, struct settings *settings,
                              struct error *error) {
    const char *usual = options->imatrix != NULL ? "off" : "quick";
    const char *depth = options->calibrate != NULL ? options->calibrate : usual;
    settings->has_default_depth = options->calibrate == NULL;
    settings->is_full = strcasecmp(depth, "full") == 0;
    settings->calibrates = settings->is_full || strcasecmp(depth, "quick") == 0;
    settings->memory = options->memory;
    settings->text.tokens = options->calibration_tokens;
    settings->importance_path = options->save_imatrix;
    if (!settings->calibrates && strcasecmp(depth, "off") != 0) {
        return fail(error, FAULT_USAGE, "--calibrate is off, quick or full, not '%s'", depth);
    }
    if (settings->calibrates && options->imatrix != NULL) {
        return fail(error, FAULT_USAGE, "give --calibrate %s or --imatrix, not both", depth);
    }
    if (!settings->calibrates &&
        (options->calibration_text != NULL || options->save_imatrix != NULL ||
         options->calibration_tokens > 0)) {
        return fail(error, FAULT_USAGE,
                    "--calibration-text, --calibration-tokens and --save-imatrix go with "
                    "calibration, and not with --calibrate off or --imatrix");
    }
    if (options->memory > 0 && !settings->is_full) {
        return fail(error, FAULT_USAGE, "--memory goes with --calibrate full");
    }
    int most_tokens = settings->is_full ? MOST_FULL_TOKENS : MOST_QUICK_TOKENS;
    return options->calibration_tokens == 0 ||
           (options->calibration_tokens >= LEAST_QUICK_TOKENS &&
            options->calibration_tokens <= most_tokens) ||
           fail(error, FAULT_USAGE, "--calibration-tokens is from %d to %d with --calibrate %s",
                LEAST_QUICK_TOKENS, most_tokens, depth);
}

static bool parse_importance_flags(const struct run_options *options, bool calibrates,
                                   struct importance_request *request, struct error *error) {
    if (options->include_weights.count > 0 && options->exclude_weights.count > 0) {
        return fail(error, FAULT_USAGE, "give --include-weights or --exclude-weights, not both");
    }
    if (options->include_weights.count > 0 && options->imatrix == NULL && !calibrates) {
        return fail(error, FAULT_USAGE, "--include-weights needs calibration or --imatrix");
    }
    request->no_feedback = options->no_feedback;
    request->excludes = options->exclude_weights.count > 0;
    struct string_list list =
        request->excludes ? options->exclude_weights : options->include_weights;
    request->fragments = list.items;
    request->fragment_count = list.count;
    return true;
}

static bool check_types_path(struct context *context, const struct settings *settings) {
    if (settings->types_path != NULL && settings->recipe_count > 1) {
        return fail(context->error, FAULT_USAGE, "--save-tensor-types takes one type at a time");
    }
    return true;
}

static struct bytes *open_input(struct context *context, struct settings *settings,
                                const char *name) {
    struct bytes *bytes = open_bytes(context, name);
    if (bytes != NULL) {
        *arena_push(context->arena, settings->inputs, settings->input_count) = bytes;
    }
    return bytes;
}

static bool read_inputs(struct context *context, const struct run_options *options,
                        struct settings *settings) {
    struct quantize_request *request = &settings->request;
    for (size_t index = 0; index < options->tensor_type_files.count; index++) {
        struct bytes *bytes =
            open_input(context, settings, options->tensor_type_files.items[index]);
        if (bytes == NULL || !type_overrides_add_file(context, &request->type_overrides, bytes)) {
            return false;
        }
    }
    if (options->calibration_text != NULL) {
        struct bytes *bytes = open_input(context, settings, options->calibration_text);
        if (bytes == NULL || !sample_text_read(context, bytes, &settings->text.text)) {
            return false;
        }
        settings->text.name = bytes->name;
    }
    if (options->imatrix == NULL) {
        return true;
    }
    struct importance_file *file = arena_new(context->arena, struct importance_file, 1);
    request->importance.file = file;
    settings->imatrix = open_input(context, settings, options->imatrix);
    return settings->imatrix != NULL && importance_file_read(context, settings->imatrix, file);
}

struct settings *settings_make(struct context *context, const struct run_options *options) {
    struct error *error = context->error;
    struct settings *settings = arena_new(context->arena, struct settings, 1);
    struct quantize_request *request = &settings->request;
    *request = (struct quantize_request){
        .allow_requantize = options->allow_requantize || options->is_conversion,
        .leave_head = options->leave_output_tensor,
        .pure = options->pure,
        .keep_order = options->keep_split && !options->is_conversion,
        .is_dry_run = options->dry_run,
    };
    settings->audit = (struct audit_options){options->validate, options->ignored};
    settings->is_conversion = options->is_conversion;
    settings->fit_tokens = options->fit_tokens > 0 ? options->fit_tokens : DEFAULT_FIT_TOKENS;
    settings->types_path = options->save_tensor_types;
    bool ok = targets_parse(context, options, &settings->targets, &settings->target_count) &&
              parse_recipes(context, options->types, settings) &&
              parse_effort(options->effort, &settings->effort, error) &&
              parse_layout(options, &settings->layout, error) &&
              parse_type_flag("--output-tensor-type", options->output_tensor_type,
                              &request->head_type, error) &&
              parse_type_flag("--token-embedding-type", options->token_embedding_type,
                              &request->embedding_type, error) &&
              parse_lists(context, options, request) &&
              parse_calibration(options, settings, error) &&
              parse_importance_flags(options, settings->calibrates, &request->importance, error) &&
              read_inputs(context, options, settings) && check_types_path(context, settings);
    return ok ? settings : NULL;
}

// The type that loses nothing, so that one step gives the bytes of converting and then quantizing.
static const struct type *checkpoint_float_type(const struct model *model) {
    for (size_t index = 0; index < model->tensor_count; index++) {
        const struct tensor *tensor = &model->tensors[index];
        const struct stored *stored = tensor->pieces[0].view.stored;
        const struct type *type = stored == NULL || tensor->rank < 2 ? NULL : stored->type;
        if (type != NULL && (type->id == TYPE_BF16 || type->id == TYPE_F16)) {
            return type;
        }
    }
    return type_of(TYPE_F32);
}

// Rotated weights lose to plain ones unless they get error feedback, so that is their default.
static void adapt_to_rotation(struct context *context, struct settings *settings) {
    const struct importance_file *file = settings->request.importance.file;
    settings->is_full |= settings->calibrates && settings->has_default_depth;
    bool feeds_back = (settings->is_full && settings->layout.only_part == 0) ||
                      (file != NULL && file->calibration != NULL);
    if (!feeds_back || settings->request.importance.no_feedback) {
        note(context->listener, NOTE_WARNING,
             "without error feedback, rotated weights quantize worse than plain ones; --calibrate "
             "full gives it");
    }
}

const struct settings *settings_for_model(struct context *context, const struct settings *settings,
                                          const struct model *model) {
    struct settings *adapted = arena_copy(context->arena, settings, sizeof *settings);
    adapted->request.float_type = settings->is_conversion ? checkpoint_float_type(model) : NULL;
    if (model_is_rotated(model)) {
        adapt_to_rotation(context, adapted);
    }
    return adapted;
}
