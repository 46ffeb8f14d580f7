// A rotated checkpoint stores a matrix W as W·D·H, where D is a diagonal of signs and H is made of
// Hadamard blocks. The runtime then rotates that matrix's input to match. Nothing in the weights
// shows this, so a file without the keys would load and give nonsense.
//
// The manifest names source tensors, and the keys name GGUF tensors. Steps may cut, join and stack
// rows, so a GGUF tensor is rotated if its pieces are. It must be so as a whole.
#include "convert/families/engine/rotation.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "convert/families/engine/expression.h"
#include "convert/families/engine/sources.h"

#define MANIFEST "hadamard_packing.json"
#define KEY(name) "prism.hadamard." name
#define EMBEDDING "token_embd.weight"

// What the runtime can rotate: the architectures, and the matrices that follow "blk.N.".
static const char architectures[] = "llama qwen3 qwen3moe qwen35 qwen35moe qwen3next";
static const char matrices[] =
    "output attn_q attn_k attn_v attn_qkv attn_gate attn_output ssm_out ffn_gate ffn_up ffn_down "
    "ffn_gate_exps ffn_up_exps ffn_down_exps ffn_gate_up_exps ffn_gate_shexp ffn_up_shexp "
    "ffn_down_shexp";

// Each must hold of the manifest.
static const struct {
    const char *holds;
    const char *complaint;
} conditions[] = {
    {"manifest.kind == 'hadamard-weight-fold' && manifest.schema_version in [1, 2, 3] && "
     "manifest.status == 'requires-matching-runtime'",
     "its kind, schema_version or status is unknown"},
    {"manifest.transform.name == 'normalized-signed-sylvester-walsh-hadamard'",
     "its transform is unknown"},
    {"manifest.transform.block_size in each(31, pow(2, index))",
     "its block_size must be a power of two"},
    {"manifest.transform.sign_mode in ['identity', 'explicit']", "its sign_mode is unknown"},
    {"count(manifest.tensors) > 0", "it lists no tensors"},
    {"(manifest.schema_version == 3) == (manifest.tied_output == true)",
     "tied_output goes with schema_version 3"},
};

struct rotation {
    struct scope *scope;
    const cJSON *manifest;
    int64_t block_size;
    bool has_signs;
    struct map sources; // from a stored tensor's name to its `enum rotation_kind`
    struct text *names; // of the rotated matrices
    size_t name_count;
    bool has_embedding;
    int32_t *sign_widths;
    size_t width_count;
    int32_t *signs;
    size_t sign_count;
};

static void mark_source(struct scope *scope, const cJSON *record) {
    const char *name = json_get_string(record, "name");
    const char *role = json_get_string(record, "role");
    struct source *source = name != NULL ? sources_named(scope, name) : NULL;
    int64_t axis = 0;
    bool is_embedding = role != NULL && equals(role, "inverse-after-lookup");
    if (source == NULL) {
        scope_add_problem(scope, MANIFEST " lists %s, which the checkpoint lacks",
                          name != NULL ? name : "a tensor without a name");
    } else if (!json_integer(json_get(record, "axis"), &axis) || axis != -1 ||
               (role != NULL && !is_embedding && !equals(role, "fold-before-matmul"))) {
        scope_add_problem(scope, MANIFEST " gives %s an unknown axis or role", name);
    } else {
        source->rotation = is_embedding ? ROTATION_OF_LOOKUP : ROTATION_OF_PRODUCT;
    }
}

void rotation_mark_sources(struct scope *scope) {
    scope_reset(scope);
    const cJSON *manifest = scope_file(scope, MANIFEST);
    if (scope->trouble != NULL) {
        scope_add_problem(scope, "%s", scope->trouble);
    }
    if (manifest == NULL) {
        return;
    }
    for (size_t index = 0; index < COUNT_OF(conditions); index++) {
        const char *holds = text_replace(scope->context->arena, conditions[index].holds, "manifest",
                                         "file('" MANIFEST "')");
        if (!evaluate_condition(scope, holds)) {
            scope_add_problem(scope, MANIFEST " cannot be used: %s", conditions[index].complaint);
            return;
        }
    }
    if (scope->options->checkpoint.lora != NULL) {
        scope_add_problem(scope,
                          "an adapter cannot be merged into the rotated weights that " MANIFEST
                          " lists; convert it as a file of its own");
    }
    const cJSON *record = NULL;
    cJSON_ArrayForEach(record, json_get(manifest, "tensors")) {
        mark_source(scope, record);
    }
}

static enum rotation_kind kind_of_piece(const struct rotation *rotation,
                                        const struct piece *piece) {
    const struct stored *stored = piece->view.stored;
    size_t kind = stored != NULL ? map_get(&rotation->sources, text_of(stored->name)) : MAP_ABSENT;
    return kind == MAP_ABSENT ? ROTATION_NONE : (enum rotation_kind)kind;
}

// Adds the signs for rows of this length, once.
static bool add_signs(struct rotation *rotation, int64_t width) {
    struct arena *arena = rotation->scope->context->arena;
    for (size_t index = 0; index < rotation->width_count; index++) {
        if (rotation->sign_widths[index] == width) {
            return true;
        }
    }
    const cJSON *signs =
        json_get(json_get(rotation->manifest, "signs"), arena_format(arena, "%" PRId64, width));
    bool fits = cJSON_IsArray(signs) && cJSON_GetArraySize(signs) == width;
    for (const cJSON *item = fits ? signs->child : NULL; item != NULL; item = item->next) {
        int64_t sign = 0;
        fits = fits && json_integer(item, &sign) && llabs(sign) == 1;
        *arena_push(arena, rotation->signs, rotation->sign_count) = (int32_t)sign;
    }
    *arena_push(arena, rotation->sign_widths, rotation->width_count) = (int32_t)width;
    return fits;
}

static bool runtime_rotates(struct arena *arena, const char *name, enum rotation_kind kind) {
    if (kind == ROTATION_OF_LOOKUP) {
        return equals(name, EMBEDDING);
    }
    const char *role = starts_with(name, "blk.") ? strchr(name + strlen("blk."), '.') + 1 : name;
    return lists_word(matrices, text_replace(arena, role, ".weight", ""));
}

// NULL if the tensor is plain, or is rotated in a way that the runtime can undo.
static const char *add_tensor(struct rotation *rotation, const struct tensor *tensor) {
    struct arena *arena = rotation->scope->context->arena;
    enum rotation_kind kind = kind_of_piece(rotation, &tensor->pieces[0]);
    for (size_t index = 1; index < tensor->piece_count; index++) {
        if (kind_of_piece(rotation, &tensor->pieces[index]) != kind) {
            return "only some of its parts are rotated";
        }
    }
    if (kind == ROTATION_NONE) {
        return NULL;
    }
    if (!runtime_rotates(arena, tensor->name, kind)) {
        return "llama.cpp cannot undo its rotation";
    }
    if (tensor->shape[0] % rotation->block_size != 0) {
        return "block_size does not divide its rows";
    }
    if (rotation->has_signs && !add_signs(rotation, tensor->shape[0])) {
        return "there is no list of 1 and -1 as long as its rows";
    }
    if (kind == ROTATION_OF_LOOKUP) {
        rotation->has_embedding = true;
    } else {
        *arena_push(arena, rotation->names, rotation->name_count) = text_of(tensor->name);
    }
    return NULL;
}

static void write_keys(const struct rotation *rotation, bool is_tied, struct metadata *keys) {
    static const struct text embedding = {EMBEDDING, sizeof EMBEDDING - 1};
    struct arena *arena = rotation->scope->context->arena;
    metadata_set_u32(arena, keys, KEY("version"), is_tied ? 2 : 1);
    metadata_set_u32(arena, keys, KEY("block_size"), (uint32_t)rotation->block_size);
    metadata_set_string(arena, keys, KEY("transform"), "normalized-sylvester-walsh-hadamard");
    metadata_set_string(arena, keys, KEY("axis"), "input-last-dimension");
    metadata_set_string(arena, keys, KEY("sign_mode"),
                        rotation->has_signs ? "explicit" : "identity");
    metadata_set_array(arena, keys, KEY("weight_names"), VALUE_STRING, rotation->names,
                       rotation->name_count);
    if (rotation->has_signs) {
        metadata_set_array(arena, keys, KEY("sign_widths"), VALUE_I32, rotation->sign_widths,
                           rotation->width_count);
        metadata_set_array(arena, keys, KEY("sign_values"), VALUE_I32, rotation->signs,
                           rotation->sign_count);
    }
    if (rotation->has_embedding) {
        metadata_set_array(arena, keys, KEY("inverse_weight_names"), VALUE_STRING, &embedding, 1);
    }
    if (is_tied) {
        metadata_set_bool(arena, keys, KEY("tied_output"), true);
    }
    if (evaluate_condition(rotation->scope, "keeps_value_heads_grouped")) {
        metadata_set_bool(arena, keys, KEY("gdn_v_grouped"), true);
    }
}

void rotation_write_keys(struct scope *scope, struct model *model) {
    struct rotation rotation = {.scope = scope, .manifest = scope_file(scope, MANIFEST)};
    if (rotation.manifest == NULL || scope->problem_count > 0) {
        return;
    }
    if (!lists_word(architectures, scope->rules->family->architecture)) {
        scope_add_problem(scope, "llama.cpp undoes the rotations of " MANIFEST " only for: %s",
                          architectures);
        return;
    }
    const cJSON *transform = json_get(rotation.manifest, "transform");
    json_integer(json_get(transform, "block_size"), &rotation.block_size);
    rotation.has_signs = equals(json_get_string(transform, "sign_mode"), "explicit");
    for (size_t index = 0; index < scope->sources->count; index++) {
        const struct source *source = &scope->sources->items[index];
        map_put(scope->context->arena, &rotation.sources, text_of(source->stored->name),
                source->rotation);
    }
    for (size_t index = 0; index < model->tensor_count; index++) {
        const char *complaint = add_tensor(&rotation, &model->tensors[index]);
        if (complaint != NULL) {
            scope_add_problem(scope, MANIFEST " does not fit %s: %s", model->tensors[index].name,
                              complaint);
        }
    }
    bool is_tied = rotation.has_embedding && model_tensor(model, "output.weight") == NULL;
    if (is_tied != cJSON_IsTrue(json_get(rotation.manifest, "tied_output"))) {
        scope_add_problem(scope, MANIFEST " must set tied_output if, and only if, a rotated "
                                          "embedding is also the head");
    }
    write_keys(&rotation, is_tied, &model->metadata);
    note(scope->context->listener, NOTE_NOTICE,
         "these weights are rotated: llama.cpp before 1.0 loads the file, but gives nonsense");
}
