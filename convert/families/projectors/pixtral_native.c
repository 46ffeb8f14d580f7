// This format's rope already rotates adjacent pairs, and it has no file for its image processor.
#include "convert/families/parts/parts.h"

extern const struct family pixtral_projector_family;

static const struct definition defaults[] = {
    {"hidden_size", "dim"},
    {"spatial_merge_size", "tower.spatial_merge_size"},
    {0},
};

static const struct definition terms[] = {
    {"tower", "vision_encoder"},
    {"processor", "tower"},
    {"activation", "'silu'"},
    {"attention_steps", "same()"},
    {"break_token",
     "tower.image_break_token_id >= 0 ? tower.image_break_token_id : "
     "entry_with(file('tekken.json').special_tokens, 'token_str', '[IMG_BREAK]').rank"},
    {0},
};

static const struct drop drops[] = {
    {"output.*"},
    {0},
};

static const struct rename renames[] = {
    {"^vision_encoder.", "vision."},
    {"^tok_embeddings.", "embed_tokens."},
    {"^vision_language_adapter.w_in.", "projector.linear_1."},
    {"^vision_language_adapter.w_out.", "projector.linear_2."},
    {"^pre_mm_projector_norm.", "projector.norm."},
    {"^patch_merger.", "projector.patch_merger."},
    {".wq.", ".q_proj."},
    {".wk.", ".k_proj."},
    {".wv.", ".v_proj."},
    {".wo.", ".out_proj."},
    {".w1.", ".gate_proj."},
    {".w2.", ".down_proj."},
    {".w3.", ".up_proj."},
    {0},
};

const struct family pixtral_native_projector_family = {
    .title = "Pixtral and Mistral 3 vision, in Mistral's format",
    .architecture = "clip",
    .classes = "params.json",
    .when = "vision_encoder",
    .extends = {&pixtral_projector_family},
    .defaults = defaults,
    .terms = terms,
    .drops = drops,
    .renames = renames,
};
