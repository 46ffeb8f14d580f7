#include "convert/tokenizers/classes.h"

#define END_OF_TEXT "<|endoftext|>"
#define FAIRSEQ_ROLES                                                                              \
    .role_names = {"<s>", "</s>", "<unk>", "</s>", "<pad>", "<mask>"}, .adds_bos = true,           \
    .adds_eos = true, .adds_separator = true
#define T5_ROLES                                                                                   \
    .role_names = {[ROLE_EOS] = "</s>", [ROLE_UNKNOWN] = "<unk>", [ROLE_PAD] = "<pad>"},           \
    .adds_eos = true

static const struct tokenizer_class classes[] = {
    {"GPT2Tokenizer", "gpt2", "gpt-2", .role_names = {END_OF_TEXT, END_OF_TEXT}},
    {"GPTNeoXTokenizer", "gpt_neox", "gpt-2", .role_names = {END_OF_TEXT, END_OF_TEXT}},
    {"CodeGenTokenizer", "phi", "gpt-2", .role_names = {END_OF_TEXT, END_OF_TEXT}},
    {"Qwen2Tokenizer", "qwen2", "qwen2", .role_names = {[ROLE_EOS] = END_OF_TEXT}},
    {"Qwen3_5Tokenizer", "qwen3_5", "qwen35", .role_names = {[ROLE_EOS] = END_OF_TEXT}},
    {"RobertaTokenizer", "roberta", "roberta-bpe", FAIRSEQ_ROLES},
    {"XLMRobertaTokenizer", "xlm-roberta", FAIRSEQ_ROLES, .has_fairseq_ids = true},
    {"T5Tokenizer", "t5", T5_ROLES, .appends = APPENDS_SENTINELS},
    {"MT5Tokenizer", "mt5", T5_ROLES},
    {"QWenTokenizer", "qwen", "qwen2", .role_names = {END_OF_TEXT, END_OF_TEXT, END_OF_TEXT},
     .appends = APPENDS_QWEN_MARKERS},
    {"TikTokenTokenizer", "kimi_k2", .pre_tokenizer = "kimi-k2"},
    {"ChatGLM4Tokenizer", .pre_tokenizer = "chatglm-bpe"},
};

const struct tokenizer_class *tokenizer_class_find(const cJSON *tokenizer_config,
                                                   const cJSON *model_config) {
    static const struct tokenizer_class unknown = {0};
    const char *name = json_get_string(tokenizer_config, "tokenizer_class");
    const char *model_type = json_get_string(model_config, "model_type");
    if (name == NULL) {
        name = json_get_string(model_config, "tokenizer_class");
    }
    for (size_t index = 0; index < COUNT_OF(classes); index++) {
        const struct tokenizer_class *class = &classes[index];
        if (name != NULL ? starts_with(name, class->name) : equals(model_type, class->model_type)) {
            return class;
        }
    }
    return &unknown;
}
