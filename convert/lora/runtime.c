#include "convert/lora/runtime.h"

#include "core/support/arena.h"
#include "core/support/pattern.h"

#define LATENT                                                                                     \
    "@(deepseek[0-9]*|glm-dsa|glm5*|mistral4|mistral-large4|kimi*|bailingmoe3|dots3*|hy?v4|xing4*" \
    "|plm)"

// The tensors that llama.cpp 1.0 multiplies or looks up directly, as extended shell patterns.
static const struct {
    const char *architectures;
    const char *tensors;
} ignored[] = {
    {"*", "blk.*.@(attn_q_a|attn_q_b|attn_kv_a_mqa|attn_kv_b|attn_k_b|attn_v_b|indexer*).weight"},
    {"*", "blk.*.@(ffn_latent_*|ffn_routed_*|altup_router|nextn.embed_tokens).weight"},
    {"*", "@(cls*|dense_*|altup_*|position_embd|token_types|per_layer_*).weight"},
    {"*", "@(output_hc_fn|blk.*.@(hc_*|*_ape|engram_gate|*_tid2eid|cca_conv_grp)).weight"},
    {"*", "*.@(attn_rel_b|cross_attn_rel_b).weight"},
    {LATENT, "@(output|blk.*.attn_q).weight"},
    {"@(kimi*|glm5*|bailingmoe3)", "blk.*.@(attn_*|ssm_*).weight"},
    {"@(deepseek4*|hy?v4|dots3*)", "blk.*.@(attn_output_a|attn_gate).weight"},
    {"kimi-k3*", "*"},
};

bool runtime_applies_pair(const char *architecture, const char *tensor_name) {
    for (size_t row = 0; row < COUNT_OF(ignored); row++) {
        if (wildcard_matches(ignored[row].architectures, architecture) &&
            wildcard_matches(ignored[row].tensors, tensor_name)) {
            return false;
        }
    }
    return true;
}
