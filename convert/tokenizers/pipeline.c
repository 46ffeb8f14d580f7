#include "convert/tokenizers/pipeline.h"

#include <string.h>

#include "convert/differences.h"
#include "convert/tokenizers/formats.h"
#include "convert/tokenizers/pre_tokenizers.h"

#define KIND(name) (1U << VOCABULARY_##name)
#define MARKED_SPACES (KIND(SENTENCEPIECE) | KIND(TEXT_BPE) | KIND(UNIGRAM))
#define EVERY_KIND (~0U)

// Steps that the runtime takes, or that change nothing for a vocabulary that was trained with them.
static const struct known_step {
    const char *description;
    unsigned kinds;
} known_steps[] = {
    {"NFC", EVERY_KIND},
    {"Prepend '" SPACE_MARK "'", MARKED_SPACES},
    {"Replace ' ' with '" SPACE_MARK "'", MARKED_SPACES},
    {"Metaspace '" SPACE_MARK "'", MARKED_SPACES},
    {"Split ' ' MergedWithPrevious", MARKED_SPACES},
    {"Digits", MARKED_SPACES},
    {"Precompiled", KIND(UNIGRAM)},
    {"Strip", KIND(UNIGRAM)},
    {"WhitespaceSplit", KIND(UNIGRAM)},
    {"Replace ' {2,}' with ' '", KIND(UNIGRAM)},
    {"Replace ' {2,}' with '" SPACE_MARK "'", KIND(UNIGRAM)},
    {"BertNormalizer", KIND(WORDPIECE)},
    {"BertPreTokenizer", KIND(WORDPIECE)},
    {"Lowercase", KIND(WORDPIECE)},
    {"NFD", KIND(WORDPIECE)},
    {"StripAccents", KIND(WORDPIECE)},
};

static const char *string_in(const cJSON *object, const char *key) {
    const char *string = json_get_string(object, key);
    return string == NULL ? "" : string;
}

const char *step_type(const cJSON *step) {
    return string_in(step, "type");
}

// cJSON's limit on nesting bounds the recursion.
static void flatten(struct arena *arena, const cJSON *step, struct stage *stage) {
    if (!equals(step_type(step), "Sequence")) {
        *arena_push(arena, stage->steps, stage->count) = step;
        return;
    }
    for (const cJSON *member = step->child; member != NULL; member = member->next) {
        for (const cJSON *inner = member->child; inner != NULL; inner = inner->next) {
            flatten(arena, inner, stage);
        }
    }
}

struct stage stage_read(struct arena *arena, const cJSON *tokenizer, const char *key) {
    struct stage stage = {0};
    if (json_get(tokenizer, key) != NULL) {
        flatten(arena, json_get(tokenizer, key), &stage);
    }
    return stage;
}

const cJSON *stage_find(const struct stage *stage, const char *type) {
    for (size_t index = 0; index < stage->count; index++) {
        if (equals(step_type(stage->steps[index]), type)) {
            return stage->steps[index];
        }
    }
    return NULL;
}

static const char *describe(struct arena *arena, const cJSON *step) {
    const char *type = step_type(step);
    const cJSON *pattern = json_get(step, "pattern");
    const char *matched = string_in(pattern, json_get(pattern, "Regex") ? "Regex" : "String");
    if (equals(type, "Replace")) {
        return arena_format(arena, "Replace '%s' with '%s'", matched, string_in(step, "content"));
    }
    if (equals(type, "Split")) {
        return arena_format(arena, "Split '%s' %s", matched, string_in(step, "behavior"));
    }
    if (equals(type, "Prepend")) {
        return arena_format(arena, "Prepend '%s'", string_in(step, "prepend"));
    }
    if (equals(type, "Metaspace")) {
        return arena_format(arena, "Metaspace '%s'", string_in(step, "replacement"));
    }
    return type;
}

static bool is_known(const char *description, enum vocabulary_kind kind) {
    for (size_t index = 0; index < COUNT_OF(known_steps); index++) {
        if (equals(known_steps[index].description, description)) {
            return (known_steps[index].kinds >> kind & 1) != 0;
        }
    }
    return false;
}

static bool check_stage(struct context *context, const struct tokenizer_files *files,
                        const struct stage *stage, enum vocabulary_kind kind) {
    for (size_t index = 0; index < stage->count; index++) {
        const char *description = describe(context->arena, stage->steps[index]);
        // Whoever names a pre-tokenizer has taken the splitting into their own hands.
        const bool is_accepted =
            files->request->accepts_differences || files->request->pre_tokenizer != NULL;
        if (!is_known(description, kind) &&
            !difference_accept(context, is_accepted,
                               "llama.cpp will skip the tokenizer's step \"%.400s\", so some text "
                               "will get other tokens than in training",
                               description)) {
            return false;
        }
    }
    return true;
}

static bool read_normalizer(struct context *context, const struct stage *stage,
                            struct vocabulary *vocabulary) {
    const cJSON *bert = stage_find(stage, "BertNormalizer");
    vocabulary->composes = stage_find(stage, "NFC") ? STATED_YES : UNSTATED;
    if (vocabulary->kind == VOCABULARY_WORDPIECE) {
        vocabulary->lowercases =
            choice_of(stage_find(stage, "Lowercase") || choice_in(bert, "lowercase") == STATED_YES);
        vocabulary->strips_accents =
            stage_find(stage, "StripAccents") ? STATED_YES : choice_in(bert, "strip_accents");
    }
    const char *map = string_in(stage_find(stage, "Precompiled"), "precompiled_charsmap");
    return base64_decode(context->arena, text_of(map), &vocabulary->character_map) ||
           fail(context->error, FAULT_INPUT, "\"precompiled_charsmap\" is not Base64");
}

static void read_spaces(struct arena *arena, const struct stage *normalizer,
                        const struct stage *splitter, struct vocabulary *vocabulary) {
    const cJSON *metaspace = stage_find(splitter, "Metaspace");
    vocabulary->prepend_scheme = json_get_string(metaspace, "prepend_scheme");
    const bool is_prefixed = metaspace != NULL &&
                             choice_in(metaspace, "add_prefix_space") != STATED_NO &&
                             !equals(vocabulary->prepend_scheme, "never");
    vocabulary->adds_space_prefix = choice_of(is_prefixed || stage_find(normalizer, "Prepend"));
    bool removes = stage_find(splitter, "WhitespaceSplit") != NULL;
    for (size_t index = 0; index < normalizer->count; index++) {
        removes |= starts_with(describe(arena, normalizer->steps[index]), "Replace ' {2,}'");
    }
    vocabulary->removes_extra_spaces = choice_of(removes);
}

// NULL for a step that splits nothing.
static const char *pattern_of(struct arena *arena, const cJSON *step) {
    const char *type = step_type(step);
    const char *behavior = string_in(step, "behavior");
    const char *regex = json_get_string(json_get(step, "pattern"), "Regex");
    if (equals(type, "ByteLevel")) {
        return choice_in(step, "use_regex") == STATED_NO ? NULL : STEP_GPT2;
    }
    if (equals(type, "Digits")) {
        return choice_in(step, "individual_digits") == STATED_YES ? STEP_EACH_DIGIT : STEP_DIGITS;
    }
    if (equals(type, "Punctuation") && equals(behavior, "Contiguous")) {
        return STEP_PUNCTUATION;
    }
    if (equals(type, "Punctuation") && equals(behavior, "Isolated")) {
        return STEP_EACH_PUNCTUATION;
    }
    // Keeping only the matches is the same as isolating them, for patterns that match all text.
    const bool keeps_matches =
        equals(behavior, "Removed") && choice_in(step, "invert") == STATED_YES;
    if (equals(type, "Split") && regex != NULL && (equals(behavior, "Isolated") || keeps_matches)) {
        return regex;
    }
    return describe(arena, step);
}

static bool read_splitting(struct context *context, const struct tokenizer_files *files,
                           const struct stage *stage, struct vocabulary *vocabulary) {
    if (stage->count > MOST_STEPS) {
        return fail(context->error, FAULT_INPUT,
                    "the pre-tokenizer has more than the limit of %d steps", MOST_STEPS);
    }
    const cJSON *model = json_get(files->tokenizer, "model");
    struct splitting splitting = {
        .ignores_merges = choice_in(model, "ignore_merges") == STATED_YES,
        .adds_separator = pipeline_framing(context->arena, files->tokenizer).separator != NULL,
    };
    for (size_t index = 0; index < stage->count; index++) {
        const char *pattern = pattern_of(context->arena, stage->steps[index]);
        if (pattern != NULL) {
            splitting.steps[splitting.count++] = pattern;
        }
    }
    vocabulary->adds_space_prefix =
        choice_in(stage_find(stage, "ByteLevel"), "add_prefix_space") == STATED_YES ? STATED_YES
                                                                                    : UNSTATED;
    return pre_tokenizer_from_splitting(context, files, &splitting, vocabulary);
}

bool pipeline_read(struct context *context, const struct tokenizer_files *files,
                   struct vocabulary *vocabulary) {
    const struct stage normalizer = stage_read(context->arena, files->tokenizer, "normalizer");
    const struct stage splitter = stage_read(context->arena, files->tokenizer, "pre_tokenizer");
    if (!check_stage(context, files, &normalizer, vocabulary->kind) ||
        !read_normalizer(context, &normalizer, vocabulary)) {
        return false;
    }
    if (vocabulary->kind == VOCABULARY_BYTE_BPE) {
        return read_splitting(context, files, &splitter, vocabulary);
    }
    if (vocabulary->kind != VOCABULARY_WORDPIECE) {
        read_spaces(context->arena, &normalizer, &splitter, vocabulary);
    }
    return check_stage(context, files, &splitter, vocabulary->kind);
}

// The text of a template's item, or NULL if the item is one of the texts.
static const char *template_token(const cJSON *processor, const cJSON *item) {
    const char *name = json_get_string(json_get(item, "SpecialToken"), "id");
    if (name == NULL) {
        return NULL;
    }
    const cJSON *tokens = json_get(json_get(json_get(processor, "special_tokens"), name), "tokens");
    const char *text = cJSON_GetStringValue(cJSON_GetArrayItem(tokens, 0));
    return text != NULL ? text : name;
}

static void read_template(const cJSON *processor, struct framing *framing) {
    const cJSON *item = NULL;
    bool is_after_text = false;
    const cJSON *single = json_get(processor, "single");
    cJSON_ArrayForEach(item, single) {
        const char *token = template_token(processor, item);
        is_after_text |= token == NULL;
        framing->token_count += token != NULL;
        if (token != NULL && is_after_text) {
            framing->last = token;
        } else if (framing->first == NULL && !is_after_text) {
            framing->first = token;
        }
    }
    // The runtime joins a pair as: text, `last` if there is one, separator if it adds one, text.
    size_t texts = 0;
    size_t between = 0;
    const cJSON *pair = json_get(processor, "pair");
    cJSON_ArrayForEach(item, pair) {
        const char *token = template_token(processor, item);
        texts += token == NULL;
        if (token == NULL || texts != 1) {
            continue;
        }
        const bool is_last = between++ == 0 && framing->last != NULL;
        const bool is_first = equals(token, framing->first);
        framing->separator = is_last || is_first ? framing->separator : token;
        framing->adds_separator = choice_of(framing->separator != NULL);
    }
}

struct framing pipeline_framing(struct arena *arena, const cJSON *tokenizer) {
    const struct stage stage = stage_read(arena, tokenizer, "post_processor");
    const cJSON *roberta = stage_find(&stage, "RobertaProcessing");
    const cJSON *bert = roberta != NULL ? roberta : stage_find(&stage, "BertProcessing");
    struct framing framing = {.is_stated = stage.count > 0};
    if (bert == NULL) {
        read_template(stage_find(&stage, "TemplateProcessing"), &framing);
        return framing;
    }
    framing.first = cJSON_GetStringValue(cJSON_GetArrayItem(json_get(bert, "cls"), 0));
    framing.last = cJSON_GetStringValue(cJSON_GetArrayItem(json_get(bert, "sep"), 0));
    framing.separator = roberta != NULL ? framing.last : NULL;
    framing.adds_separator = choice_of(roberta != NULL);
    return framing;
}
