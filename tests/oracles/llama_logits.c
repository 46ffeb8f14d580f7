// llama_logits MODEL.gguf OUT logits|embeddings|pooled|load TOKEN...
//
// Runs token ids through libllama on one CPU thread, with an F32 cache, and writes raw floats: a
// row for each token, or one pooled row. An encoder-decoder gets the same ids on both sides.
// `load` only loads the model, which may be a draft that cannot run alone.
// LLAMA_LOGITS_ADAPTER may name a GGUF adapter to apply, and LLAMA_LOGITS_FLASH asks for flash
// attention.
#include <llama.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// This is also built against b9222, which has only the calls that 1.0 deprecates.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static void log_errors(enum ggml_log_level level, const char *text, void *user) {
    (void)user;
    if (level == GGML_LOG_LEVEL_ERROR || getenv("LLAMA_LOGITS_VERBOSE") != NULL) {
        fputs(text, stderr);
    }
}

static struct llama_context *open_context(struct llama_model *model, const char *mode, int count) {
    struct llama_context_params settings = llama_context_default_params();
    settings.n_ctx = settings.n_batch = settings.n_ubatch = (uint32_t)count;
    settings.n_threads = settings.n_threads_batch = 1;
    settings.type_k = settings.type_v = GGML_TYPE_F32;
    settings.flash_attn_type = getenv("LLAMA_LOGITS_FLASH") != NULL
                                   ? LLAMA_FLASH_ATTN_TYPE_ENABLED
                                   : LLAMA_FLASH_ATTN_TYPE_DISABLED;
    settings.embeddings = strcmp(mode, "logits") != 0;
    if (strcmp(mode, "pooled") != 0) {
        settings.pooling_type = LLAMA_POOLING_TYPE_NONE;
    }
    return llama_init_from_model(model, settings);
}

static bool apply_adapter(struct llama_model *model, struct llama_context *context) {
    const char *path = getenv("LLAMA_LOGITS_ADAPTER");
    if (path == NULL) {
        return true;
    }
    struct llama_adapter_lora *adapter = llama_adapter_lora_init(model, path);
    float scale = 1;
    return adapter != NULL && llama_set_adapters_lora(context, &adapter, 1, &scale) == 0;
}

static bool run(struct llama_context *context, char **tokens, int count) {
    const struct llama_model *model = llama_get_model(context);
    struct llama_batch batch = llama_batch_init(count, 0, 1);
    batch.n_tokens = count;
    for (int index = 0; index < count; index++) {
        batch.token[index] = (llama_token)strtol(tokens[index], NULL, 10);
        batch.pos[index] = index;
        batch.n_seq_id[index] = 1;
        batch.seq_id[index][0] = 0;
        batch.logits[index] = true;
    }
    bool ok = (!llama_model_has_encoder(model) || llama_encode(context, batch) == 0) &&
              (!llama_model_has_decoder(model) || llama_decode(context, batch) == 0);
    llama_batch_free(batch);
    return ok;
}

static bool write_rows(struct llama_context *context, const char *mode, int count, FILE *out) {
    const struct llama_model *model = llama_get_model(context);
    bool is_logits = strcmp(mode, "logits") == 0;
    bool is_pooled = strcmp(mode, "pooled") == 0;
    size_t width = (size_t)(is_logits ? llama_vocab_n_tokens(llama_model_get_vocab(model))
                                      : llama_model_n_embd_out(model));
    if (llama_pooling_type(context) == LLAMA_POOLING_TYPE_RANK) {
        width = llama_model_n_cls_out(model);
    }
    for (int index = 0; index < (is_pooled ? 1 : count); index++) {
        const float *row = is_logits   ? llama_get_logits_ith(context, index)
                           : is_pooled ? llama_get_embeddings_seq(context, 0)
                                       : llama_get_embeddings_ith(context, index);
        if (row == NULL || fwrite(row, sizeof *row, width, out) != width) {
            return false;
        }
    }
    return true;
}

int main(int argc, char **argv) {
    if (argc < 5) {
        fputs("usage: llama_logits MODEL.gguf OUT logits|embeddings|pooled TOKEN...\n", stderr);
        return 2;
    }
    setenv("GGML_DISABLE_VULKAN", "1", 1);
    llama_log_set(log_errors, NULL);
    llama_backend_init();
    ggml_backend_dev_t no_devices[] = {NULL};
    struct llama_model_params settings = llama_model_default_params();
    settings.devices = no_devices;
    settings.use_extra_bufts = false;
    struct llama_model *model = llama_model_load_from_file(argv[1], settings);
    if (model != NULL && strcmp(argv[3], "load") == 0) {
        return 0;
    }
    int count = argc - 4;
    struct llama_context *context = model != NULL ? open_context(model, argv[3], count) : NULL;
    if (context == NULL || !apply_adapter(model, context) || !run(context, argv + 4, count)) {
        return 1;
    }
    FILE *out = fopen(argv[2], "wb");
    if (out == NULL) {
        return 1;
    }
    bool ok = write_rows(context, argv[3], count, out);
    return fclose(out) == 0 && ok ? 0 : 1;
}
