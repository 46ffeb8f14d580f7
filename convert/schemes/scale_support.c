#include "convert/schemes/scale_support.h"

#include <string.h>

#include "quantize/roles.h"

// In these lists every word has a space before it.
static const char architectures[] =
    " afmoe apertus arcee arctic baichuan bailingmoe bailingmoe2 beam bert bloom chameleon chatglm"
    " codeshell cogvlm cohere2 cohere2moe command-r dbrx deci deepseek deepseek2 deepseek2-ocr"
    " deepseek32 deepseek4 deepseek41 dots1 dots3note dream ernie4_5 ernie4_5-moe eurobert exaone"
    " exaone-moe exaone4 falcon falcon-h1 flint gemma gemma-embedding gemma-embedding2 gemma2"
    " gemma3 gemma3n gemma4 glm-dsa glm4 glm4moe glm5-next gpt-oss gpt2 gptneox granite"
    " granite_swa granitehybrid granitemoe grok grovemoe hrm_text hunyuan-dense hunyuan-moe"
    " hunyuan_vl hy_v3 hy_v4 internlm2 jais jais2 jamba jina-bert-v2 jina-bert-v3 kimi-k3 kimi-k31"
    " kimi-linear kolibri1 laguna lfm2 lfm2moe lfm3 llada llada-moe llama llama-embed llama4"
    " maincoder mamba mamba2 maple mellum mimo2 minicpm minicpm3 minimax-01 minimax-m2 minimax-m3"
    " mistral3 mistral4 modern-bert mpt muse-glimmer muse-spark nanbeige nemotron nemotron_h"
    " nemotron_h_moe nomic-bert nomic-bert-moe olmo olmo2 olmoe openelm orion paddleocr"
    " pangu-embedded phi2 phi3 phimoe plm qwen qwen2 qwen2moe qwen2vl qwen3 qwen35 qwen35moe"
    " qwen3moe qwen3next qwen3vl qwen3vlmoe qwen4exp refact rnd1 seed_oss smallthinker smollm3"
    " spark2_5 stablelm starcoder starcoder2 step35 t5 t5encoder talkie xverse zaya1";
static const char b9222_architectures[] =
    " gemma4 llama mamba mamba2 nemotron_h nemotron_h_moe qwen3 qwen35 qwen35moe qwen3moe";

static const char b9222_matrices[] =
    " attn_q attn_k attn_v attn_qkv attn_gate attn_output ffn_gate ffn_up ffn_down ffn_gate_shexp"
    " ffn_up_shexp ffn_down_shexp ffn_gate_exps ffn_up_exps ffn_down_exps ssm_in ssm_out ssm_alpha"
    " ssm_beta";
static const char later_matrices[] = " ffn_gate_up_exps output";

static const struct {
    const char *architectures;
    const char *matrices;
} ignored_scales[] = {
    {" deepseek2 deepseek2-ocr deepseek32 deepseek4 deepseek41 dots3note glm-dsa mistral4 plm",
     " attn_q output"},
    {" glm5-next kimi-k3 kimi-k31 kimi-linear",
     " attn_q attn_k attn_v attn_qkv attn_gate attn_output ssm_beta output"},
    {" kimi-k3 kimi-k31", " ffn_gate ffn_up ffn_down ffn_gate_shexp ffn_up_shexp ffn_down_shexp"},
    {" hy_v4 minimax-01", " attn_gate output"},
};

static bool has_word(const char *list, const char *word) {
    const size_t length = strlen(word);
    for (; list != NULL; list = strchr(list + 1, ' ')) {
        if (strcspn(list + 1, " ") == length && strncmp(list + 1, word, length) == 0) {
            return true;
        }
    }
    return false;
}

static int64_t setting(const struct model *model, const char *key) {
    int64_t number = 0;
    return value_integer(model_architecture_value(model, key), 0, &number) ? number : 0;
}

// Prediction layers are skipped unless a draft is wanted, and a file then fails to load if they
// have scales.
static int64_t main_layers(const struct model *model) {
    return setting(model, "block_count") - setting(model, "nextn_predict_layers");
}

enum scale_support scale_support_of(struct arena *arena, const struct model *model,
                                    const struct tensor *matrix) {
    const char *architecture = metadata_string(&model->metadata, "general.architecture", "");
    const int64_t layer = layer_of(matrix->name);
    const char *in_layer = layer < 0 ? matrix->name : strchr(matrix->name + 4, '.') + 1;
    const char *kind = text_replace(arena, in_layer, ".weight", "");
    const bool is_old = has_word(b9222_matrices, kind);
    if (!has_word(architectures, architecture) || layer >= main_layers(model) ||
        (!is_old && !has_word(later_matrices, kind))) {
        return SCALE_UNSUPPORTED;
    }
    for (size_t row = 0; row < COUNT_OF(ignored_scales); row++) {
        if (has_word(ignored_scales[row].architectures, architecture) &&
            has_word(ignored_scales[row].matrices, kind)) {
            return SCALE_UNSUPPORTED;
        }
    }
    // b9222 scales a feed-forward matrix's bias too.
    const bool scales_bias =
        starts_with(kind, "ffn_") &&
        model_tensor(model, text_replace(arena, matrix->name, ".weight", ".bias")) != NULL;
    return is_old && !scales_bias && has_word(b9222_architectures, architecture) ? SCALE_SINCE_B9222
                                                                                 : SCALE_SINCE_1_0;
}

bool layer_takes_cache_scales(const struct model *model, int64_t layer) {
    return layer >= 0 && layer < main_layers(model) - setting(model, "attention.shared_kv_layers");
}
