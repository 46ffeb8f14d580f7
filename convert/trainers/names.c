#include "convert/trainers/names.h"

#include <string.h>

#include "core/support/text.h"

// With '^' in front, a piece is the start of the name.
struct change {
    const char *piece;
    const char *to;
};

static const struct change wrappers[] = {
    {"_orig_mod.", ""},
    {"_fsdp_wrapped_module.", ""},
    {"_checkpoint_wrapped_module.", ""},
    {"^_forward_module.", ""},
    {"^module.", ""},
    {"^_module.", ""},
    {"^base_model.model.", ""},
    {"^pretrained_model.", ""},
    {"^policy.", ""},
    {0},
};

static const struct change class_differences[] = {
    {"^model.", ""},
    {"^transformer.", ""},
    {"^backbone.", ""},
    {"^thinker.", ""},
    {"^language_model.", ""},
    {"^text_model.", ""},
    {"^bert.", ""},
    {"^roberta.", ""},
    {"^distilbert.", ""},
    {"^gpt_neox.", ""},
    {".vision_model.", "."},
    {".block_sparse_moe.", ".mlp."},
    {".mlp.input_linear.weight", ".mlp.experts.gate_up_proj"},
    {".mlp.output_linear.weight", ".mlp.experts.down_proj"},
    {".mlp.router.layer.", ".mlp.router."},
    {0},
};

static const char *const embeddings[] = {
    "embed_tokens.weight",     "wte.weight",
    "word_embeddings.weight",  "tok_embeddings.weight",
    "embed_in.weight",         "backbone.embeddings.weight",
    "model.embeddings.weight", "backbone.embedding.weight",
};

// Every change shortens the name or cannot apply twice, so this ends.
static const char *changed(struct arena *arena, const char *name, const struct change *changes) {
    for (const char *before = NULL; before != name;) {
        before = name;
        for (const struct change *change = changes; change->piece != NULL; change++) {
            if (change->piece[0] == '^' && starts_with(name, change->piece + 1)) {
                name += strlen(change->piece + 1);
            } else if (strstr(name, change->piece) != NULL && change->piece[0] != '^') {
                name = text_replace(arena, name, change->piece, change->to);
            }
        }
    }
    return name;
}

const char *name_unwrapped(struct arena *arena, const char *name) {
    return changed(arena, name, wrappers);
}

const char *name_plain(struct arena *arena, const char *name) {
    return changed(arena, name, class_differences);
}

static bool ends_with_words(const char *name, const char *words) {
    const size_t start = strlen(name) - strlen(words);
    return ends_with(name, words) && (start == 0 || name[start - 1] == '.');
}

bool name_is_embedding(const char *name) {
    for (size_t row = 0; row < COUNT_OF(embeddings); row++) {
        if (ends_with_words(name, embeddings[row])) {
            return strstr(name, "layers.") == NULL;
        }
    }
    return false;
}

bool name_has_token_rows(const char *name) {
    return name_is_embedding(name) || ends_with_words(name, HEAD_NAME) ||
           ends_with_words(name, "lm_head.bias") || ends_with_words(name, "embed_out.weight");
}

bool name_is_value_head(const char *name) {
    return starts_with(name, "v_head.") || starts_with(name, "value_head.") ||
           starts_with(name, "value_model.");
}
