#include "convert/families/engine/expression.h"
#include "convert/families/parts/parts.h"

// The first object of a list that has a member of some value.
static struct datum entry_with(struct scope *scope, const struct arguments *arguments) {
    (void)scope;
    const cJSON *entry = NULL;
    cJSON_ArrayForEach(entry, arguments->at[0].json) {
        if (datum_equals(datum_json(json_get(entry, arguments->at[1].string)), arguments->at[2])) {
            return datum_json(entry);
        }
    }
    return NULL_DATUM;
}

static const struct definition terms[] = {
    {"projector_type", "'pixtral'"},
    {"activation", "tower.hidden_act ?? 'gelu'"},
    {"usual_mean", "clip_mean"},
    {"usual_deviation", "clip_deviation"},
    {"attention_steps", "rotary(heads)"},
    {"bias_of_norms", "null"},
    {"bias_of_layers", "null"},
    {"has_gate", "true"},
    {"has_breaks", "true"},
    {"merges", "@vision.spatial_merge_size"},
    {"rope_base", "tower.rope_parameters.rope_theta ?? tower.rope_theta ?? 10000"},
    // The runtime ends each row of an image with this token's embedding.
    {"break_token",
     "entry_with(file('tokenizer.json').added_tokens, 'content', '[IMG_BREAK]').id ?? "
     "entry_with(file('tekken.json').special_tokens, 'token_str', '[IMG_BREAK]').rank"},
    {0},
};

static const struct key_rule keys[] = {
    {"vision.embedding_length", VALUE_U32, "tower.hidden_size ?? 1024", .required = true},
    {"vision.feed_forward_length", VALUE_U32, "tower.intermediate_size ?? 4096", .required = true},
    {"vision.block_count", VALUE_U32, "tower.num_hidden_layers ?? 24", .required = true},
    {"vision.attention.head_count", VALUE_U32, "tower.num_attention_heads ?? 16", .required = true},
    {"vision.attention.layer_norm_epsilon", VALUE_F32, "1e-5", .required = true},
    {"vision.image_size", VALUE_U32, "tower.image_size ?? 1024", .required = true},
    {"vision.spatial_merge_size", VALUE_U32,
     "has('projector.patch_merger.merging_layer') ? spatial_merge_size ?? 2 : null"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"v.patch_embd", "vision.patch_conv", .shape = "width, 3, patch, patch", .type = "F32"},
    {"v.pre_ln", "vision.ln_pre", .shape = "width"},
    {"v.token_embd.img_break", "embed_tokens", "slice(0, break_token, 1) | squeeze()", "has_breaks",
     .shape = "text_width", .bare = true},
    {"mm.input_norm", "projector.norm", .when = "merges", .shape = "width"},
    {"mm.patch_merger", "projector.patch_merger.merging_layer", .when = "merges",
     .shape = "width, width * merges * merges", .type = "F32"},
    {"mm.1", "projector.linear_1", .bias = BIAS_OPTIONAL, .shape = "text_width, width"},
    {"mm.2", "projector.linear_2", .bias = BIAS_OPTIONAL, .shape = "text_width, text_width"},
    {0},
};

static const struct limit limits[] = {
    {"break_token", "!has_breaks || break_token != null",
     "the tokenizer must have the token [IMG_BREAK]"},
    {"rope_base", "rope_base == 10000", "llama.cpp always runs this tower with 10000"},
    {"vision_feature_layer", "(vision_feature_layer ?? -1) == -1",
     "llama.cpp reads the last layer"},
    {0},
};

static const struct rename renames[] = {
    {"^vision.transformer.", "vision."},
    {".attention_norm.", ".layer_norm1."},
    {".ffn_norm.", ".layer_norm2."},
    {".attention.o_proj.", ".self_attn.out_proj."},
    {".attention.", ".self_attn."},
    {".feed_forward.", ".mlp."},
    {0},
};

static const struct function functions[] = {
    {"entry_with", "ass", entry_with},
    {0},
};

const struct family pixtral_projector_family = {
    .title = "Pixtral and Mistral 3 vision",
    .architecture = "clip",
    .classes = "LlavaForConditionalGeneration Mistral3ForConditionalGeneration",
    .model_types = "llava mistral3",
    .when = "(tower.model_type ?? (spatial_merge_size ? 'pixtral' : null)) == 'pixtral'",
    .extends = {&tower_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .renames = renames,
    .functions = functions,
};
