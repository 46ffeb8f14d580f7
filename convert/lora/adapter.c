// For each adapted tensor NAME, in checkpoints' order of axes:
//
//     NAME.lora_a   [experts,] rank, columns    for the embedding: rows, rank
//     NAME.lora_b   [experts,] rows, rank       for the embedding: columns, rank
//
// The runtime adds their product times adapter.lora.alpha / rank.
#include "convert/lora/adapter.h"

#include <string.h>

#include "convert/card/card.h"
#include "convert/containers/shards.h"
#include "convert/differences.h"
#include "convert/lora/base.h"
#include "convert/lora/factors.h"
#include "convert/lora/low_rank.h"
#include "convert/lora/runtime.h"
#include "convert/lora/weights.h"
#include "convert/onnx/onnx.h"

bool adapter_is_in(const struct folder *folder) {
    return folder_has(folder, LORA_CONFIG_FILE) && !shards_exist(folder, WEIGHTS_MODEL) &&
           !onnx_exists(folder);
}

static const struct low_rank *sum_of(const struct piece *piece) {
    return piece->view.stored == NULL ? NULL : low_rank_of(piece->view.stored);
}

static bool add_pair(struct context *context, const struct tensor *tensor, float alpha,
                     struct model *model) {
    struct arena *arena = context->arena;
    const char *architecture = metadata_string(&model->metadata, "general.architecture", "");
    if (!runtime_applies_pair(architecture, tensor->name)) {
        return fail(context->error, FAULT_INPUT,
                    "llama.cpp would load the pair for %s and never apply it; " MERGE_ADVICE,
                    tensor->name);
    }
    struct factors factors;
    const bool is_embedding = equals(tensor->name, "token_embd.weight");
    if (!factors_find(arena, tensor, alpha, &factors) ||
        (is_embedding && (tensor->rank != 2 || factors.a->view.rank != 2))) {
        return fail(
            context->error, FAULT_INPUT,
            "llama.cpp's tensor %s is not laid out so that one pair can adapt it; " MERGE_ADVICE,
            tensor->name);
    }
    struct tensor a = *tensor;
    a.type = type_of(TYPE_F32);
    struct tensor b = a;
    a.shape[1] = b.shape[0] = factors.rank;
    a.pieces = factors.a;
    a.piece_count = factors.a_count;
    b.pieces = factors.b;
    b.piece_count = factors.b_count;
    if (is_embedding) {
        // The runtime looks rows up in lora_a, and multiplies them by lora_b.
        const struct tensor rows = b;
        b = a;
        a = rows;
        factors.a->view = view_swap(factors.a->view, 0, 1);
        b.shape[0] = factors.rank;
        b.shape[1] = tensor->shape[0];
    }
    a.name = arena_format(arena, "%s.lora_a", tensor->name);
    b.name = arena_format(arena, "%s.lora_b", tensor->name);
    return model_add_tensor(context, model, a) && model_add_tensor(context, model, b);
}

static bool add_invocation(struct context *context, const cJSON *list, struct model *model) {
    uint32_t *tokens = NULL;
    size_t count = 0;
    const cJSON *item = NULL;
    cJSON_ArrayForEach(item, list) {
        int64_t token = 0;
        if (!json_integer(item, &token) || token < 0 || token > INT32_MAX) {
            return fail(context->error, FAULT_INPUT, "alora_invocation_tokens holds no token ids");
        }
        *arena_push(context->arena, tokens, count) = (uint32_t)token;
    }
    if (count > 0) {
        metadata_set_array(context->arena, &model->metadata, "adapter.alora.invocation_tokens",
                           VALUE_U32, tokens, count);
    }
    return true;
}

// Takes the factors that it uses out of `unused`.
static bool add_pairs(struct context *context, const struct model *merged, float alpha,
                      struct tensor_set *unused, struct model *model) {
    for (size_t index = 0; index < merged->tensor_count; index++) {
        const struct tensor *tensor = &merged->tensors[index];
        bool is_adapted = false;
        for (size_t piece = 0; piece < tensor->piece_count; piece++) {
            const struct low_rank *sum = sum_of(&tensor->pieces[piece]);
            if (sum != NULL) {
                is_adapted = true;
                tensor_set_take(unused, sum->left->name);
                tensor_set_take(unused, sum->right->name);
            }
        }
        if (is_adapted && !add_pair(context, tensor, alpha, model)) {
            return false;
        }
    }
    for (size_t slot = 0; slot < unused->slot_count; slot++) {
        if (unused->slots[slot] != NULL && strstr(unused->slots[slot]->name, ".lora_") != NULL) {
            return fail(context->error, FAULT_INPUT,
                        "tensor %s adapts a part that is not in the language model, which a GGUF "
                        "adapter cannot do; " MERGE_ADVICE,
                        unused->slots[slot]->name);
        }
    }
    return model->tensor_count > 0 || fail(context->error, FAULT_INPUT, "it changes nothing");
}

// Trainers add a token for padding, which no text holds.
static const char *own_part_of_tokenizer(const struct metadata *own, const struct metadata *base) {
    const struct value *tokens[] = {metadata_get(own, "tokenizer.ggml.tokens"),
                                    metadata_get(base, "tokenizer.ggml.tokens")};
    const int64_t padding = metadata_integer(own, "tokenizer.ggml.padding_token_id", -1);
    struct text texts[2];
    for (size_t id = 0; value_text(tokens[0], id, &texts[0]); id++) {
        if ((int64_t)id != padding &&
            !(value_text(tokens[1], id, &texts[1]) && text_equals(texts[0], texts[1]))) {
            return "tokens";
        }
    }
    const char *key = "tokenizer.ggml.eos_token_id";
    return metadata_integer(own, key, -1) != metadata_integer(base, key, -1) ? "an end token"
                                                                             : NULL;
}

// The runtime takes the tokenizer and the template from the base's file.
static bool check_tokenizer(struct context *context, struct folder *base,
                            struct convert_options options, const struct model *merged) {
    struct context quiet = {context->arena, context->error, NULL};
    struct model plain = {0};
    const char *adapter = options.checkpoint.lora->name;
    options.checkpoint.lora = NULL;
    options.vocabulary_only = true;
    if (!convert_model(&quiet, base, &options, &plain)) {
        // The base has no tokenizer to compare with.
        if (context->error->fault == FAULT_INPUT) {
            *context->error = (struct error){0};
        }
        return context->error->fault == FAULT_NONE;
    }
    const char *template = metadata_string(&merged->metadata, "tokenizer.chat_template", "");
    if (!equals(template, metadata_string(&plain.metadata, "tokenizer.chat_template", ""))) {
        note(context->listener, NOTE_WARNING,
             "%s has a chat template of its own, which a GGUF adapter cannot hold; give it to "
             "llama.cpp with --chat-template-file, or " MERGE_ADVICE,
             adapter);
    }
    const char *own = own_part_of_tokenizer(&merged->metadata, &plain.metadata);
    return own == NULL ||
           difference_accept(
               context, options.accepts_differences,
               "%s has %s of its own, which a GGUF adapter cannot hold; " MERGE_ADVICE, adapter,
               own);
}

bool adapter_convert(struct context *context, struct folder *adapter, struct folder *base,
                     const struct convert_options *options, struct model *model) {
    struct arena *arena = context->arena;
    struct lora_settings settings;
    struct convert_options merging = *options;
    merging.checkpoint.lora = adapter;
    merging.checkpoint.keeps_lora_separate = true;
    struct model merged = {0};
    struct tensor_set unused = {0};
    if (!lora_settings_read(context, adapter, &settings) ||
        !lora_weights_read(context, adapter, &unused) ||
        !convert_model(context, base, &merging, &merged)) {
        return false;
    }
    // To the runtime, an alpha of 0 means none.
    const float alpha = settings.alpha.fallback == 0 ? 1 : (float)settings.alpha.fallback;
    model->name = adapter->name;
    metadata_set_string(arena, &model->metadata, "general.architecture",
                        metadata_string(&merged.metadata, "general.architecture", ""));
    metadata_set_string(arena, &model->metadata, "general.type", "adapter");
    metadata_set_string(arena, &model->metadata, "adapter.type", "lora");
    metadata_set_f32(arena, &model->metadata, "adapter.lora.alpha", alpha);
    if (!add_invocation(context, json_get(settings.tree, "alora_invocation_tokens"), model) ||
        !add_pairs(context, &merged, alpha, &unused, model)) {
        return fail_within(context->error, "%s", adapter->name);
    }
    if (!check_tokenizer(context, base, merging, &merged)) {
        return false;
    }
    const struct card_request card = {
        .folder = adapter, .model_name = options->model_name, .overrides = options->card_overrides};
    const size_t known = adapter->opened_count;
    if (!card_convert(context, &card, model)) {
        return false;
    }
    model->sources = merged.sources;
    model->source_count = merged.source_count;
    for (size_t index = known; index < adapter->opened_count; index++) {
        *arena_push(arena, model->sources, model->source_count) = adapter->opened[index];
    }
    return true;
}
