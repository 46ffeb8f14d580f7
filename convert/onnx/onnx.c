#include "convert/onnx/onnx.h"

#include <string.h>

#include "convert/containers/rearranged.h"
#include "convert/onnx/onnx_weights.h"

// Exporters fold constants into some families' weights, such as the 1 of Gemma's norms, so only
// families that are known to be left alone are read.
static const struct family {
    const char *model_type;
    bool fuses_projections; // in transformers; exporters fuse and split as they please
} families[] = {
    {"llama", false}, {"mistral", false}, {"qwen2", false}, {"qwen3", false}, {"phi3", true}};

// Among several files, the most precise.
static const char *const preferred_files[] = {"model.onnx", "model_fp16.onnx", "model_q4.onnx",
                                              "model_q4f16.onnx"};

// The names that ONNX Runtime's model builder gives, and transformers' own.
static const char *const renamings[][2] = {
    {".attn.", ".self_attn."},
    {".Add.bias", ".bias"},
    {"_norm.layernorm.weight", "_norm.weight"},
};

static const struct fusion {
    const char *whole;
    size_t part_count;
    const char *parts[JOINED_MAX_PARTS];
} fusions[] = {
    {".qkv_proj.", 3, {".q_proj.", ".k_proj.", ".v_proj."}},
    {".gate_up_proj.", 2, {".gate_proj.", ".up_proj."}},
};

// The name without its folder, if it is a model's; or else NULL.
static const char *model_file_name(const char *path) {
    const char *name = path + (starts_with(path, "onnx/") ? strlen("onnx/") : 0);
    return ends_with(name, ".onnx") && strchr(name, '/') == NULL ? name : NULL;
}

bool onnx_exists(const struct folder *folder) {
    for (size_t file = 0; file < folder->file_count; file++) {
        if (model_file_name(folder->files[file]) != NULL) {
            return true;
        }
    }
    return false;
}

static const char *choose_file(struct context *context, const struct folder *folder) {
    const char *chosen = "";
    size_t best_rank = SIZE_MAX;
    size_t count = 0;
    for (size_t file = 0; file < folder->file_count; file++) {
        const char *name = model_file_name(folder->files[file]);
        size_t rank = 0;
        while (name != NULL && rank < COUNT_OF(preferred_files) &&
               !equals(name, preferred_files[rank])) {
            rank++;
        }
        count += name != NULL;
        if (name != NULL && rank < best_rank) {
            best_rank = rank;
            chosen = folder->files[file];
        }
    }
    if (count > 1 && best_rank == COUNT_OF(preferred_files)) {
        error_set(context->error, FAULT_INPUT,
                  "%s: there are %zu ONNX files; keep one, or name it model.onnx", folder->name,
                  count);
        return NULL;
    }
    note(context->listener, count > 1 ? NOTE_NOTICE : NOTE_DETAIL, "reading the weights of %s",
         chosen);
    return chosen;
}

static const struct family *find_family(const cJSON *config, struct error *error) {
    const char *model_type = json_get_string(config, "model_type");
    for (size_t row = 0; row < COUNT_OF(families); row++) {
        if (equals(model_type, families[row].model_type)) {
            return &families[row];
        }
    }
    error_set(error, FAULT_INPUT, "ONNX weights cannot be read for the model_type '%s', only for",
              model_type == NULL ? "" : model_type);
    for (size_t row = 0; row < COUNT_OF(families); row++) {
        error_append(error, "%s %s", row == 0 ? "" : ",", families[row].model_type);
    }
    return NULL;
}

static const char *transformers_name(struct arena *arena, const char *name) {
    if (ends_with(name, ".final_norm_layernorm.weight")) {
        return "model.norm.weight";
    }
    for (size_t row = 0; row < COUNT_OF(renamings); row++) {
        name = text_replace(arena, name, renamings[row][0], renamings[row][1]);
    }
    return name;
}

static bool split_attention(struct context *context, const cJSON *config,
                            const struct stored *whole, struct tensor_set *set) {
    const struct fusion *fusion = &fusions[0];
    int64_t heads = 0;
    json_integer(json_get(config, "num_attention_heads"), &heads);
    int64_t key_heads = heads;
    if (json_get(config, "num_key_value_heads") != NULL) {
        json_integer(json_get(config, "num_key_value_heads"), &key_heads);
    }
    if (heads < 1 || key_heads < 1 || whole->rank < 1 || whole->rank > 2 ||
        whole->shape[0] % (heads + 2 * key_heads) != 0) {
        return fail(context->error, FAULT_INPUT,
                    "tensor %s is %s, which does not fit the config's numbers of heads",
                    whole->name, shape_text(context->arena, whole));
    }
    const int64_t head_size = whole->shape[0] / (heads + 2 * key_heads);
    struct row_range part = {.stored = tensor_set_take(set, whole->name)};
    for (size_t index = 0; index < fusion->part_count; index++) {
        const char *name =
            text_replace(context->arena, whole->name, fusion->whole, fusion->parts[index]);
        part.first += part.count;
        part.count = (index == 0 ? heads : key_heads) * head_size;
        if (!tensor_set_add(context, set, joined_new(context->arena, name, &part, 1))) {
            return false;
        }
    }
    return true;
}

static bool fuse(struct context *context, const struct fusion *fusion, const struct stored *first,
                 struct tensor_set *set) {
    struct arena *arena = context->arena;
    struct row_range parts[JOINED_MAX_PARTS];
    for (size_t index = 0; index < fusion->part_count; index++) {
        const char *name = text_replace(arena, first->name, fusion->parts[0], fusion->parts[index]);
        const struct stored *part = tensor_set_take(set, name);
        // A part that is fused itself would need more spans than a list holds.
        if (part == NULL || equals(part->encoding->name, "joined") || part->rank < 1 ||
            part->rank > 2 || part->rank != first->rank ||
            (part->rank == 2 && part->shape[1] != first->shape[1])) {
            return fail(context->error, FAULT_INPUT, "tensor %s is missing, or does not fit %s",
                        name, first->name);
        }
        parts[index] = (struct row_range){part, 0, part->shape[0]};
    }
    const char *name = text_replace(arena, first->name, fusion->parts[0], fusion->whole);
    return tensor_set_add(context, set, joined_new(arena, name, parts, fusion->part_count));
}

static bool rearrange(struct context *context, const struct family *family, const cJSON *config,
                      const struct stored *stored, struct tensor_set *set) {
    if (!family->fuses_projections) {
        return strstr(stored->name, fusions[0].whole) == NULL ||
               split_attention(context, config, stored, set);
    }
    for (size_t row = 0; row < COUNT_OF(fusions); row++) {
        if (strstr(stored->name, fusions[row].parts[0]) != NULL) {
            return fuse(context, &fusions[row], stored, set);
        }
    }
    return true;
}

static bool adopt(struct context *context, const struct family *family, const cJSON *config,
                  const struct tensor_set *exported, struct tensor_set *set) {
    struct arena *arena = context->arena;
    for (size_t slot = 0; slot < exported->slot_count; slot++) {
        const struct stored *stored = exported->slots[slot];
        const struct dtype *dtype = element_dtype(stored);
        if (dtype != NULL && dtype->kind != DTYPE_IS_FLOAT) {
            return fail(context->error, FAULT_INPUT,
                        "tensor %s is %s, and no supported operator gives its scales", stored->name,
                        dtype->name);
        }
        if (!tensor_set_add(
                context, set,
                stored_renamed(arena, stored, transformers_name(arena, stored->name)))) {
            return false;
        }
    }
    for (size_t slot = 0, count = set->slot_count; slot < count; slot++) {
        if (set->slots[slot] != NULL &&
            !rearrange(context, family, config, set->slots[slot], set)) {
            return false;
        }
    }
    // A tied model may keep its one matrix under the head's name.
    const char *embedding = "model.embed_tokens.weight";
    if (cJSON_IsTrue(json_get(config, "tie_word_embeddings")) &&
        tensor_set_get(set, embedding) == NULL && tensor_set_get(set, "lm_head.weight") != NULL) {
        const struct stored *head = tensor_set_take(set, "lm_head.weight");
        return tensor_set_add(context, set, stored_renamed(arena, head, embedding));
    }
    return true;
}

bool onnx_read(struct context *context, struct folder *folder, const cJSON *config,
               struct tensor_set *set) {
    const struct family *family = find_family(config, context->error);
    if (family == NULL) {
        return fail_within(context->error, "%s", folder->name);
    }
    const char *name = choose_file(context, folder);
    struct tensor_set exported = {0};
    if (name == NULL || !onnx_weights_read(context, folder, name, &exported)) {
        return false;
    }
    return adopt(context, family, config, &exported, set) ||
           fail_within(context->error, "%s/%s", folder->name, name);
}
