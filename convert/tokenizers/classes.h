// What transformers' tokenizer classes know and the older file formats do not say. A
// tokenizer.json says it all, so these rows apply only where there is none.
#pragma once

#include "core/support/json.h"

enum role {
    ROLE_BOS,
    ROLE_EOS,
    ROLE_UNKNOWN,
    ROLE_SEPARATOR,
    ROLE_PAD,
    ROLE_MASK,
    ROLE_COUNT
};

struct tokenizer_class {
    const char *name;       // "tokenizer_class" starts with this
    const char *model_type; // implies the class where tokenizer_config.json names none
    const char *pre_tokenizer;
    const char *role_names[ROLE_COUNT];
    bool adds_bos, adds_eos, adds_separator;
    bool has_fairseq_ids; // <s>, <pad>, </s> and <unk> come first, and <mask> last
    // Tokens that the class appends to its file's.
    enum {
        APPENDS_NOTHING,
        APPENDS_SENTINELS,
        APPENDS_QWEN_MARKERS
    } appends;
};

// Never NULL: an unknown class gets an empty row. Either config may be NULL.
const struct tokenizer_class *tokenizer_class_find(const cJSON *tokenizer_config,
                                                   const cJSON *model_config);
