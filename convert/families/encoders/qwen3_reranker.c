// Qwen3-Reranker is a language model that answers "yes" or "no". The runtime scores with those two
// rows of its head, and takes their softmax. Only its name, or a LogitScore module of
// sentence-transformers, tells it from any other Qwen3.
#include <string.h>

#include "convert/families/engine/expression.h"
#include "convert/families/parts/parts.h"
#include "convert/tokenizers/choose_file.h"

extern const struct family qwen3_family, qwen3_vl_family;

static const char *const names[] = {"qwen3-reranker", "qwen3-vl-reranker"};

// The prompt that the model was trained on, as llama-server fills it in.
#define PROMPT                                                                                     \
    "<|im_start|>system\nJudge whether the Document meets the requirements based on the Query "    \
    "and the Instruct provided. Note that the answer can only be \"yes\" or \"no\".<|im_end|>\n"   \
    "<|im_start|>user\n<Instruct>: Given a web search query, retrieve relevant passages that "     \
    "answer the query\n<Query>: {query}\n<Document>: {document}<|im_end|>\n"                       \
    "<|im_start|>assistant\n<think>\n\n</think>\n\n"

static bool mentions(struct arena *arena, const char *text, const char *before) {
    for (size_t index = 0; text != NULL && index < COUNT_OF(names); index++) {
        if (strcasestr(text, arena_format(arena, "%s%s", before, names[index])) != NULL) {
            return true;
        }
    }
    return false;
}

static struct datum is_named_reranker(struct scope *scope, const struct arguments *arguments) {
    (void)arguments;
    struct folder *folder = scope->folder;
    scope->needed_checkpoint = true;
    if (folder == NULL) {
        return NULL_DATUM;
    }
    struct text card = {0};
    // A card that is no text names nothing.
    bool has_card = folder_has(folder, "README.md");
    if (has_card && !folder_read_text(scope->context, folder, "README.md", &card)) {
        if (scope->context->error->fault != FAULT_INPUT) {
            return scope_fail_to_read(scope);
        }
        has_card = false;
    }
    struct arena *arena = scope->context->arena;
    return datum_number(mentions(arena, folder->base_name, "") ||
                        mentions(arena, json_get_string(scope->root, "_name_or_path"), "") ||
                        (has_card && mentions(arena, card.data, "# ")));
}

static struct datum id_of_word(struct scope *scope, const struct arguments *arguments) {
    struct folder *folder =
        places_of(scope->folder, scope->options->checkpoint.lora, scope->options->tokenizer)
            .vocabulary;
    struct context scratch = *scope->context;
    scratch.arena = arena_create_scratch(scope->context->arena);
    bool is_whole = folder_has(folder, "tokenizer.json");
    const cJSON *tree = NULL;
    bool ok = folder_read_json(&scratch, folder, is_whole ? "tokenizer.json" : "vocab.json", &tree);
    const cJSON *vocabulary = is_whole ? json_get(json_get(tree, "model"), "vocab") : tree;
    int64_t id = 0;
    const bool is_found = json_integer(json_get(vocabulary, arguments->at[0].string), &id);
    arena_destroy(scratch.arena);
    if (!ok) {
        return scope_fail_to_read(scope);
    }
    return is_found ? datum_number((double)id)
                    : scope_fail(scope, "a reranker needs the tokens \"yes\" and \"no\"");
}

static const struct function functions[] = {
    {"is_named_reranker", "", is_named_reranker},
    {"id_of_word", "s", id_of_word},
    {0},
};

static const struct definition terms[] = {
    {"scores_answers", "true"},
    {"scorer", "module_config('.LogitScore', 0)"},
    {"is_reranker", "is_classifier || scorer || (!pooling && is_named_reranker())"},
    {"yes_row", "slice(0, scorer ? scorer.true_token_id : id_of_word('yes'), 1)"},
    {"no_id", "scorer ? scorer.false_token_id : id_of_word('no')"},
    // A single score gets a row of zeros beside it, which makes the softmax its sigmoid.
    {"answer_rows",
     "scorer && no_id == null ? (yes_row | pad(2)) : join(0, yes_row, slice(0, no_id, 1))"},
    {0},
};

static const struct key_rule keys[] = {
    {"pooling_type", VALUE_U32, "rank_pooling"},
    {"classifier.output_labels", VALUE_STRING,
     "is_classifier && count(stated_labels) > 1 ? stated_labels : ['yes', 'no']"},
    {"tokenizer.chat_template.rerank", VALUE_STRING, "is_named_reranker() ? '" PROMPT "' : null"},
    {"tokenizer.chat_templates", VALUE_STRING,
     "@tokenizer.chat_templates ?? (is_named_reranker() ? ['rerank'] : null)"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"cls.output", "score", "size('score', 0) == 1 ? pad(2) : same()", "is_classifier"},
    {"cls.output", "lm_head", "answer_rows", "!is_classifier"},
    {"cls.output", "embed_tokens", "answer_rows", "!is_classifier && is_tied"},
    {"output", "lm_head", .optional = true},
    {0},
};

static const struct family answers_part = {
    .extends = {&classifier_part},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .functions = functions,
};

const struct family qwen3_reranker_family = {
    .title = "Qwen3 rerankers and classifiers",
    .architecture = "qwen3",
    .classes = "Qwen3ForCausalLM Qwen3ForSequenceClassification",
    .when = "is_reranker",
    .extends = {&qwen3_family, &answers_part},
};

const struct family qwen3_vl_reranker_family = {
    .title = "Qwen3-VL rerankers",
    .architecture = "qwen3vl",
    .classes = "Qwen3VLForConditionalGeneration",
    .when = "is_reranker",
    .extends = {&qwen3_vl_family, &answers_part},
};
