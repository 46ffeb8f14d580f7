#include "convert/schemes/schemes.h"

#include <string.h>
#include <strings.h>

#include "convert/containers/derived.h"
#include "convert/containers/rearranged.h"
#include "convert/schemes/layer.h"
#include "core/support/each.h"

#define MOST_ANCHORS 4

// A scheme finds its layers by the suffix of one tensor of each. The first suffix that fits wins.
static const struct scheme {
    const char *method; // the config's quant_method
    bool (*check)(struct context *context, const cJSON *settings);
    struct anchor {
        const char *suffix;
        layer_reader *read;
    } anchors[MOST_ANCHORS];
} schemes[] = {
    {"awq", awq_check, {{".qweight", awq_read}}},
    {"bitnet", bitnet_check, {{".weight_scale", bitnet_read}, {".weight", bitnet_online_read}}},
    {"bitsandbytes",
     NULL,
     {{".quant_state.bitsandbytes__nf4", bitsandbytes_4bit_read},
      {".quant_state.bitsandbytes__fp4", bitsandbytes_4bit_read},
      {".SCB", bitsandbytes_8bit_read}}},
    {"compressed-tensors",
     compressed_check,
     {{".weight_packed", compressed_packed_read}, {".weight_scale", compressed_scaled_read}}},
    {"fbgemm_fp8", NULL, {{".weight_scale", scaled_read}}},
    {"fp8",
     NULL,
     {{"_scale_inv", scaled_parameter_read},
      {".weight_scale", scaled_read},
      {".qscale_weight", scaled_read},
      {".scale", scaled_if_fp8_read}}},
    {"gptq", gptq_check, {{".qweight", gptq_read}}},
    {"mlx", NULL, {{".scales", mlx_read}}},
    {"modelopt", NULL, {{".weight_scale", modelopt_read}, {"_scale_inv", scaled_parameter_read}}},
    {"mxfp4", NULL, {{"_blocks", mxfp4_blocks_read}}},
    {"mxfp8", NULL, {{"_scale_inv", scaled_parameter_read}}},
};

// Where the settings may be. `method` is what they mean if they name none. MLX's come first, since
// it may leave those of the model that it quantized again.
static const struct {
    const char *file; // NULL for the model's config
    const char *key;  // NULL for the whole file
    const char *method;
} settings_places[] = {
    {NULL, "quantization", NULL},
    {NULL, "quantization_config", NULL},
    {NULL, "compression_config", "compressed-tensors"},
    {"quantize_config.json", NULL, "gptq"},
    {"quant_config.json", NULL, "awq"},
    {"hf_quant_config.json", "quantization", "modelopt"},
};

// Settings with no quant_method are known by a key.
static const struct {
    const char *key;
    const char *method;
} telling_keys[] = {
    {"load_in_8bit", "bitsandbytes"},
    {"load_in_4bit", "bitsandbytes"},
    {"quant_algo", "modelopt"},
    {"qformat_weight", "fp8"},
    {"desc_act", "gptq"},
    {"group_size", "mlx"},
};

// These serve to quantize activations and caches, which llama.cpp does in its own way.
static const char *const activation_suffixes[] = {
    ".input_scale",  ".input_scale_ub",    ".input_zero_point", ".input_global_scale",
    ".output_scale", ".output_zero_point", "activation_scale",  ".qscale_act",
    ".q_scale",      ".k_scale",           ".v_scale",          ".kv_scale",
    ".k_zero_point", ".v_zero_point",      ".prob_scale",
};

// Tensors that only quantized checkpoints have.
static const struct {
    const char *suffix;
    const char *scheme;
} telling_tensors[] = {
    {".qweight", "GPTQ or AWQ"},
    {".qzeros", "GPTQ or AWQ"},
    {".absmax", "bitsandbytes"},
    {".SCB", "bitsandbytes"},
    {"_scale_inv", "FP8"},
    {".qscale_weight", "FP8"},
    {".weight_packed", "compressed-tensors"},
    {".weight_scale", "FP8, compressed-tensors or BitNet"},
    {".pre_quant_scale", "ModelOpt with AWQ or SmoothQuant"},
    {"_proj_blocks", "MXFP4"},
    {".biases", "MLX"},
    {".global_scale", "MLX"},
    {".W_q", "HQQ"},
    {".q_invperm", "EXL2"},
    {".trellis", "EXL3"},
    {".codebooks", "AQLM"},
};

static const char *method_of(const cJSON *settings, const char *fallback) {
    const char *method = json_get_string(settings, "quant_method");
    method = method != NULL ? method : fallback;
    for (size_t row = 0; method == NULL && row < COUNT_OF(telling_keys); row++) {
        if (json_get(settings, telling_keys[row].key) != NULL) {
            method = telling_keys[row].method;
        }
    }
    return method != NULL ? method : "(unnamed)";
}

// Leaves `*method` NULL for a checkpoint that has no settings.
static bool find_settings(struct context *context, struct folder *folder, const cJSON *config,
                          const cJSON **settings, const char **method) {
    for (size_t row = 0; row < COUNT_OF(settings_places); row++) {
        const char *key = settings_places[row].key;
        const cJSON *tree = config;
        if (settings_places[row].file != NULL &&
            !folder_read_json(context, folder, settings_places[row].file, &tree)) {
            return false;
        }
        *settings = key == NULL ? tree : json_get(tree, key);
        if (*settings == NULL && key != NULL) {
            *settings = json_get(json_get(tree, "text_config"), key);
        }
        if (cJSON_IsObject(*settings) && cJSON_GetArraySize(*settings) > 0) {
            *method = method_of(*settings, settings_places[row].method);
            return true;
        }
    }
    return true;
}

static const struct scheme *find_scheme(const char *method, struct error *error) {
    for (size_t row = 0; row < COUNT_OF(schemes); row++) {
        if (strcasecmp(schemes[row].method, method) == 0) {
            return &schemes[row];
        }
    }
    error_set(error, FAULT_INPUT,
              "the quantization scheme '%s' is not supported; convert the unquantized model, or "
              "one in",
              method);
    for (size_t row = 0; row < COUNT_OF(schemes); row++) {
        error_append(error, "%s %s", row == 0 ? "" : ",", schemes[row].method);
    }
    return NULL;
}

static bool read_layer(struct context *context, void *layers, size_t index) {
    struct layer *layer = (struct layer *)layers + index;
    return layer->read(context, layer);
}

// Only counts them, if `layers` is NULL.
static size_t find_layers(struct arena *arena, const struct scheme *scheme, const cJSON *settings,
                          const struct tensor_set *set, struct layer *layers) {
    size_t count = 0;
    for (size_t slot = 0; slot < set->slot_count; slot++) {
        const struct stored *stored = set->slots[slot];
        for (size_t row = 0; stored != NULL && row < MOST_ANCHORS; row++) {
            const struct anchor *anchor = &scheme->anchors[row];
            if (anchor->suffix != NULL && ends_with(stored->name, anchor->suffix)) {
                const size_t length = strlen(stored->name) - strlen(anchor->suffix);
                if (layers != NULL) {
                    layers[count] = (struct layer){
                        .set = set,
                        .settings = settings,
                        .anchor = stored,
                        .stem = arena_copy(arena, stored->name, length),
                        .read = anchor->read,
                    };
                }
                count++;
                break;
            }
        }
    }
    return count;
}

static bool replace_layer(struct context *context, const struct layer *layer,
                          struct tensor_set *set) {
    for (size_t index = 0; index < layer->part_count; index++) {
        const struct stored *part = layer->parts[index];
        if (tensor_set_take(set, part->name) != part) {
            return fail(context->error, FAULT_INPUT, "tensor %s has two sets of scales",
                        part->name);
        }
    }
    tensor_set_take(set, layer->anchor->name);
    return tensor_set_add(context, set, layer->weight);
}

static bool apply_scheme(struct context *context, const char *method, const cJSON *settings,
                         struct tensor_set *set) {
    const struct scheme *scheme = find_scheme(method, context->error);
    if (scheme == NULL || (scheme->check != NULL && !scheme->check(context, settings))) {
        return false;
    }
    struct arena *scratch = arena_create_scratch(context->arena);
    const size_t count = find_layers(scratch, scheme, settings, set, NULL);
    struct layer *layers = arena_new(scratch, struct layer, count);
    find_layers(scratch, scheme, settings, set, layers);
    bool is_read =
        count == 0 ||
        run_each(context, count, layers[0].anchor->bytes->is_remote, read_layer, layers) ||
        fail_within(context->error, "%s", scheme->method);
    for (size_t index = 0; is_read && index < count; index++) {
        is_read = layers[index].weight == NULL || replace_layer(context, &layers[index], set);
    }
    arena_destroy(scratch);
    if (!is_read) {
        return false;
    }
    for (size_t slot = 0; slot < set->slot_count; slot++) {
        for (size_t row = 0; set->slots[slot] != NULL && row < COUNT_OF(activation_suffixes);
             row++) {
            if (ends_with(set->slots[slot]->name, activation_suffixes[row])) {
                set->slots[slot] = NULL;
            }
        }
    }
    return true;
}

// GPT-2's matrices have a row for each input, but quantizers turn them into ordinary layers.
static void transpose_conv1d(struct arena *arena, struct tensor_set *set) {
    for (size_t slot = 0; slot < set->slot_count; slot++) {
        const struct stored *stored = set->slots[slot];
        if (stored != NULL && stored->rank == 2 && packed_of(stored) != NULL &&
            strstr(stored->name, ".c_") != NULL) {
            set->slots[slot] = flipped_new(arena, stored->name, stored);
        }
    }
}

static bool check_names(const struct stored *stored, const char *method, struct error *error) {
    for (size_t row = 0; row < COUNT_OF(telling_tensors); row++) {
        if (!ends_with(stored->name, telling_tensors[row].suffix)) {
            continue;
        }
        error_set(error, FAULT_INPUT, "tensor %s is quantized with %s, ", stored->name,
                  telling_tensors[row].scheme);
        if (method == NULL) {
            error_append(error, "but config.json has no quantization_config; restore the config "
                                "that came with the weights");
        } else {
            error_append(error, "in a form that the scheme '%s' does not describe", method);
        }
        return false;
    }
    return true;
}

// FP8 with no scales is a plain cast, unless the config says that the model is quantized.
static bool check_dtype(const struct stored *stored, const char *method, struct error *error) {
    const struct dtype *dtype = element_dtype(stored);
    if (dtype == NULL || dtype->kind == DTYPE_IS_FLOAT ||
        (dtype->kind == DTYPE_IS_FP8 && method == NULL) ||
        (dtype->kind == DTYPE_IS_INTEGER && !ends_with(stored->name, "weight") &&
         !ends_with(stored->name, "_proj"))) {
        return true;
    }
    return fail(error, FAULT_INPUT,
                "tensor %s is %s, and no supported scheme gives its scales; convert the "
                "unquantized model",
                stored->name, dtype->name);
}

// Names come first, since they tell the scheme.
static bool check_leftovers(const struct tensor_set *set, const char *method, struct error *error) {
    for (size_t slot = 0; slot < set->slot_count; slot++) {
        if (set->slots[slot] != NULL && !check_names(set->slots[slot], method, error)) {
            return false;
        }
    }
    for (size_t slot = 0; slot < set->slot_count; slot++) {
        if (set->slots[slot] != NULL && !check_dtype(set->slots[slot], method, error)) {
            return false;
        }
    }
    return true;
}

bool schemes_apply(struct context *context, struct folder *folder, const cJSON *config,
                   struct tensor_set *set) {
    const cJSON *settings = NULL;
    const char *method = NULL;
    if (!find_settings(context, folder, config, &settings, &method)) {
        return false;
    }
    if ((method != NULL && !apply_scheme(context, method, settings, set)) ||
        !check_leftovers(set, method, context->error)) {
        return fail_within(context->error, "%s", folder->name);
    }
    if (equals(json_get_string(config, "model_type"), "gpt2")) {
        transpose_conv1d(context->arena, set);
    }
    return true;
}

void schemes_note_exact_types(struct context *context, const struct tensor_set *set) {
    size_t counts[TYPE_ID_END] = {0};
    for (size_t slot = 0; slot < set->slot_count; slot++) {
        const struct stored *stored = set->slots[slot];
        if (stored != NULL && stored->type != NULL && stored->type->kind == KIND_QUANTIZED) {
            counts[stored->type->id]++;
        }
    }
    for (uint32_t id = 0; id < TYPE_ID_END; id++) {
        if (counts[id] > 0) {
            note(context->listener, NOTE_NOTICE,
                 "%s holds %zu of the source's quantized tensors exactly; --outtype auto repacks "
                 "them with no loss",
                 type_of(id)->name, counts[id]);
        }
    }
}
