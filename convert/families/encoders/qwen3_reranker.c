// Qwen3-Reranker is a language model that answers "yes" or "no". The runtime scores with those two
// rows of its head, and takes their softmax. Only its name tells it from any other Qwen3.
#include <string.h>

#include "convert/families/engine/draft.h"
#include "convert/families/engine/expression.h"
#include "convert/families/parts/parts.h"

extern const struct family qwen3_family;

#define NAME "qwen3-reranker"

// The prompt that the model was trained on, as llama-server fills it in.
#define PROMPT                                                                                     \
    "<|im_start|>system\nJudge whether the Document meets the requirements based on the Query "    \
    "and the Instruct provided. Note that the answer can only be \"yes\" or \"no\".<|im_end|>\n"   \
    "<|im_start|>user\n<Instruct>: Given a web search query, retrieve relevant passages that "     \
    "answer the query\n<Query>: {query}\n<Document>: {document}<|im_end|>\n"                       \
    "<|im_start|>assistant\n<think>\n\n</think>\n\n"

static bool mentions(const char *text, const char *words) {
    return text != NULL && strcasestr(text, words) != NULL;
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
    return datum_number(mentions(folder->base_name, NAME) ||
                        mentions(json_get_string(scope->root, "_name_or_path"), NAME) ||
                        (has_card && mentions(card.data, "# " NAME)));
}

// -1 if the tokenizer lacks the word.
static int64_t id_of(const cJSON *vocabulary, const char *word) {
    int64_t id = -1;
    return json_integer(json_get(vocabulary, word), &id) ? id : -1;
}

static struct datum answer_rows(struct scope *scope, const struct arguments *arguments) {
    (void)arguments;
    struct context scratch = *scope->context;
    scratch.arena = arena_create_scratch(scope->context->arena);
    bool is_whole = folder_has(scope->folder, "tokenizer.json");
    const cJSON *tree = NULL;
    bool ok = folder_read_json(&scratch, scope->folder, is_whole ? "tokenizer.json" : "vocab.json",
                               &tree);
    const cJSON *vocabulary = is_whole ? json_get(json_get(tree, "model"), "vocab") : tree;
    const int64_t ids[] = {id_of(vocabulary, "yes"), id_of(vocabulary, "no")};
    arena_destroy(scratch.arena);
    if (!ok) {
        return scope_fail_to_read(scope);
    }
    const struct draft *head = scope->subject.tensor;
    const struct draft *rows[COUNT_OF(ids)];
    for (size_t index = 0; index < COUNT_OF(ids); index++) {
        if (ids[index] < 0 || ids[index] >= head->shape.size[0]) {
            return scope_fail(scope, "a reranker needs the tokens \"yes\" and \"no\"");
        }
        rows[index] = draft_slice(scope->context->arena, head, 0, ids[index], 1);
    }
    return datum_tensor(draft_join(scope->context->arena, rows, COUNT_OF(rows), 0));
}

static const struct function functions[] = {
    {"is_named_reranker", "", is_named_reranker},
    {"answer_rows", "|", answer_rows},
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
    // A single score gets a row of zeros beside it, which makes the softmax its sigmoid.
    {"cls.output", "score", "size('score', 0) == 1 ? pad(2) : same()", "is_classifier"},
    {"cls.output", "lm_head", "answer_rows()", "!is_classifier"},
    {"cls.output", "embed_tokens", "answer_rows()", "!is_classifier && is_tied"},
    {"output", "lm_head", .optional = true},
    {0},
};

const struct family qwen3_reranker_family = {
    .title = "Qwen3 rerankers and classifiers",
    .architecture = "qwen3",
    .classes = "Qwen3ForCausalLM Qwen3ForSequenceClassification",
    .when = "is_classifier || (!pooling && is_named_reranker())",
    .extends = {&qwen3_family, &classifier_part},
    .keys = keys,
    .tensors = tensors,
    .functions = functions,
};
