#include "quantize/roles.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

// Rows leave out the fields that they do not need.
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

// A name takes the role of the first fragment that it contains.
static const struct {
    const char *fragment;
    enum role role;
} fragments[] = {
    {"attn_qkv.weight", ROLE_VALUE},
    {"attn_qkv_gate.weight", ROLE_VALUE},
    {"attn_kv_b.weight", ROLE_VALUE},
    {"attn_v.weight", ROLE_VALUE},
    {"attn_k.weight", ROLE_KEY},
    {"attn_q.weight", ROLE_QUERY},
    {"attn_output.weight", ROLE_ATTENTION_OUTPUT},
    {"ffn_up", ROLE_UP},
    {"ffn_gate", ROLE_GATE},
    {"ffn_down", ROLE_DOWN},
};

enum role role_of(const char *name) {
    if (equals(name, HEAD_NAME)) {
        return ROLE_HEAD;
    }
    if (equals(name, EMBEDDING_NAME) || equals(name, "per_layer_" EMBEDDING_NAME)) {
        return ROLE_EMBEDDING;
    }
    for (size_t index = 0; index < COUNT_OF(fragments); index++) {
        if (strstr(name, fragments[index].fragment) != NULL) {
            return fragments[index].role;
        }
    }
    return ROLE_OTHER;
}

const char *role_description(enum role role) {
    static const char *const descriptions[ROLE_END] = {
        [ROLE_OTHER] = "a matrix",
        [ROLE_HEAD] = "output head",
        [ROLE_EMBEDDING] = "token embeddings",
        [ROLE_QUERY] = "attention queries",
        [ROLE_KEY] = "attention keys",
        [ROLE_VALUE] = "attention values",
        [ROLE_ATTENTION_OUTPUT] = "attention output",
        [ROLE_UP] = "feed-forward input",
        [ROLE_GATE] = "feed-forward gate",
        [ROLE_DOWN] = "feed-forward output",
    };
    return descriptions[role];
}

int64_t layer_of(const char *name) {
    if (!starts_with(name, "blk.") || !isdigit((unsigned char)name[4])) {
        return -1;
    }
    char *end = NULL;
    int64_t layer = strtoll(name + 4, &end, 10);
    return *end == '.' && layer <= INT32_MAX ? layer : -1;
}

int64_t layers_in(const struct model *model) {
    int64_t count = 0;
    for (size_t index = 0; index < model->tensor_count; index++) {
        int64_t layer = layer_of(model->tensors[index].name);
        count = layer >= count ? layer + 1 : count;
    }
    return count;
}

// Whether the name holds one of the fragments, which end with NULL. One that begins with ^ must
// begin the name.
static bool holds_any(const char *name, const char *const *fragment) {
    for (; *fragment != NULL; fragment++) {
        if (**fragment == '^' ? starts_with(name, *fragment + 1)
                              : strstr(name, *fragment) != NULL) {
            return true;
        }
    }
    return false;
}

bool is_expert_stack(const char *name) {
    return holds_any(name, (const char *[]){"_exps.", "_chexps.", NULL});
}

// Matrices that llama.cpp uses in operations that take only floats, or that are small and steer
// much. Each list ends with NULL.
static const struct exemption {
    const char *reason;
    const char *fragments[16];
    bool is_f32; // a conversion does not even make it F16 or BF16
} exemptions[] = {
    {"a norm", {"_norm.weight"}, true},
    {"an expert router",
     {"ffn_gate_inp.weight", "ffn_gate_inp_shexp.weight", "ffn_gate_tid2eid.weight"},
     true},
    {"an elementwise factor", {"engram_gate.weight"}},
    {"an audio codebook", {"a.rvq.codebook", "mm.a.code_embd", "^a.gen.wav.quant."}},
    {"a convolution",
     {"ssm_conv1d", "shortconv.conv.weight", ".patch_embd", "sam.neck.", "sam.net_", "conv_dw",
      "^a.conv1d.", "conv2d_spatial.weight"}},
    {"a matrix that llama.cpp transposes", {"mm.input_projection."}},
    {"a position table", {"position_embd", "sam.pos_embd", ".rel_pos", "attn_rel_b.weight"}, true},
    {"a token type table", {"token_types.weight"}, true},
    {"a small projection",
     {"altup", "laurel", "per_layer_model_proj", ".patch_merger", "indexer.k_proj.weight",
      "indexer.q_proj.weight"}},
    {"a small RWKV mixer",
     {"time_mix_first.weight", "time_mix_lerp_fused.weight", "time_mix_decay_w1.weight",
      "time_mix_decay_w2.weight", "time_mix_w0.weight", "time_mix_w1.weight", "time_mix_w2.weight",
      "time_mix_v0.weight", "time_mix_v1.weight", "time_mix_v2.weight", "time_mix_a0.weight",
      "time_mix_a1.weight", "time_mix_a2.weight", "time_mix_g1.weight", "time_mix_g2.weight"}},
};

static const struct exemption *exemption_of(const char *name) {
    for (size_t index = 0; index < COUNT_OF(exemptions); index++) {
        if (holds_any(name, exemptions[index].fragments)) {
            return &exemptions[index];
        }
    }
    return NULL;
}

bool is_always_f32(const char *name, int rank) {
    const struct exemption *exemption = exemption_of(name);
    return rank <= 1 || !ends_with(name, ".weight") || (exemption != NULL && exemption->is_f32);
}

const char *reason_never_quantized(const struct tensor *tensor) {
    const char *name = tensor->name;
    if (tensor->type->kind == KIND_OPAQUE) {
        return "not weights";
    }
    if (tensor_rows(tensor) == 1) {
        return "a vector";
    }
    if (!ends_with(name, "weight") && !ends_with(name, ".lora_a") && !ends_with(name, ".lora_b")) {
        return "not a weight matrix";
    }
    const struct exemption *exemption = exemption_of(name);
    return exemption == NULL ? NULL : exemption->reason;
}

struct architecture_list {
    const char *architecture;
    const char *fragments[16];
};

#define INKLING_FRAGMENTS                                                                          \
    "_conv.weight", "_clip.weight", "_res_query.weight", "attn_rel_bias.weight", ".loop_"
#define INDEXER_FRAGMENTS "indexer.attn_q_b", "indexer.attn_k", "indexer.proj"

static const struct architecture_list kept_by_architecture[] = {
    {"glm5-next",
     {"hc_", INDEXER_FRAGMENTS, "indexer_compressor_gate", "indexer_compressor_ape",
      "ssm_f_a.weight", "ssm_f_b.weight", "ssm_g_a.weight", "ssm_g_b.weight", "ssm_beta.weight",
      "attn_kv_a_mqa.weight", "attn_k_b.weight", "attn_v_b.weight"}},
    {"inkling2", {INKLING_FRAGMENTS}},
    {"inkling2_loop", {INKLING_FRAGMENTS}},
    {"kimi-k31", {INDEXER_FRAGMENTS}},
    {"limite", {"attn_gate.weight", "attn_ve_gate.weight", "mudd_"}},
    {"metis16", {"^depth_mem_", "^cont_", "stream_embd", "attn_pass_lora", "ffn_exp_embd", "hc_"}},
    {"vllm-decision2", {"^decision."}},
    {"xing4_0", {"hc_"}},
    {"zaya1", {"ffn_router_", "cca_conv_grp"}},
    {0},
};

static const struct architecture_list delicate_by_architecture[] = {
    {"glm5-next", {"attn_q_a", "attn_q_b", "nextn.eh_proj"}},
    {"muse-spark", {"ffn_latent", "attn_gate.weight"}},
    {0},
};

static bool is_listed(const struct architecture_list *list, const char *architecture,
                      const char *name) {
    while (list->architecture != NULL && !equals(list->architecture, architecture)) {
        list++;
    }
    return holds_any(name, list->fragments);
}

bool is_kept_by_architecture(const char *architecture, const char *name) {
    return is_listed(kept_by_architecture, architecture, name);
}

bool is_delicate(const char *architecture, const char *name) {
    return is_listed(delicate_by_architecture, architecture, name);
}

const char *nearest_tensor_word(struct arena *arena, const struct model *model,
                                const char *wanted) {
    struct spelling spelling = {.wanted = text_replace(arena, wanted, "\\.", ".")};
    for (size_t index = 0; index < model->tensor_count; index++) {
        spelling_offer(&spelling, model->tensors[index].name);
        char *rest = arena_string(arena, model->tensors[index].name);
        while (rest != NULL) {
            const char *word = strsep(&rest, ".");
            if (isalpha((unsigned char)*word)) {
                spelling_offer(&spelling, word);
            }
        }
    }
    return spelling.best;
}
