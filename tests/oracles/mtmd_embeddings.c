// mtmd_embeddings MODEL.gguf PROJECTOR.gguf IN OUT [WIDTH HEIGHT | stream]
//
// Encodes raw RGB bytes of that size, or else raw floats of 16 kHz sound, with llama.cpp's
// multimodal library on one CPU thread. Writes raw floats: a row for each of the input's tokens.
// With `stream`, sound goes through the library's live interface, which adds a token's embedding.
#include <llama.h>
#include <mtmd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define INPUT_LIMIT (1 << 22)

static void log_errors(enum ggml_log_level level, const char *text, void *user) {
    (void)user;
    if (level == GGML_LOG_LEVEL_ERROR) {
        fputs(text, stderr);
    }
}

static mtmd_context *open_projector(const char *path, const struct llama_model *model) {
    struct mtmd_context_params settings = mtmd_context_params_default();
    settings.use_gpu = settings.warmup = settings.print_timings = false;
    settings.n_threads = 1;
    settings.flash_attn_type = LLAMA_FLASH_ATTN_TYPE_DISABLED;
    // So that a small image is not enlarged.
    settings.image_min_tokens = 1;
    settings.image_max_tokens = 4096;
    return mtmd_init_from_file(path, model, settings);
}

static mtmd_bitmap *read_input(const char *path, uint32_t width, uint32_t height) {
    FILE *file = fopen(path, "rb");
    if (file == NULL) {
        return NULL;
    }
    static float data[INPUT_LIMIT];
    size_t size = fread(data, 1, sizeof data, file);
    fclose(file);
    if (width == 0) {
        return mtmd_bitmap_init_from_audio(size / sizeof data[0], data);
    }
    return size == (size_t)width * height * 3 ? mtmd_bitmap_init(width, height, (void *)data)
                                              : NULL;
}

static bool write_rows(mtmd_context *context, const mtmd_bitmap *input, size_t row, FILE *out) {
    mtmd_input_chunks *chunks = mtmd_input_chunks_init();
    const char *marker = mtmd_default_marker();
    mtmd_input_text text = {.text = marker, .text_len = strlen(marker), .parse_special = true};
    bool ok = mtmd_tokenize(context, chunks, &text, &input, 1) == 0;
    for (size_t index = 0; ok && index < mtmd_input_chunks_size(chunks); index++) {
        const mtmd_input_chunk *chunk = mtmd_input_chunks_get(chunks, index);
        size_t count = mtmd_input_chunk_get_n_tokens(chunk) * row;
        ok = mtmd_input_chunk_get_type(chunk) == MTMD_INPUT_CHUNK_TYPE_TEXT ||
             (mtmd_encode_chunk(context, chunk) == 0 &&
              fwrite(mtmd_get_output_embd(context), sizeof(float), count, out) == count);
    }
    mtmd_input_chunks_free(chunks);
    return ok;
}

static bool stream_rows(mtmd_context *context, const mtmd_bitmap *input, size_t row, FILE *out) {
    mtmd_audio_stream *stream = mtmd_audio_stream_init(context, mtmd_audio_stream_params_default());
    if (stream == NULL) {
        return false;
    }
    mtmd_audio_stream_push(stream, (const float *)mtmd_bitmap_get_data(input),
                           mtmd_bitmap_get_nx(input));
    mtmd_audio_stream_flush(stream, true);
    int32_t rows = mtmd_audio_stream_step(stream, LLAMA_TOKEN_NULL);
    for (; rows > 0; rows = mtmd_audio_stream_step(stream, 0)) {
        fwrite(mtmd_audio_stream_get_output_embd(stream), sizeof(float), row * (size_t)rows, out);
    }
    mtmd_audio_stream_free(stream);
    return rows == -1;
}

int main(int count, char **arguments) {
    if (count < 5 || count > 7) {
        fputs("usage: mtmd_embeddings MODEL PROJECTOR IN OUT [WIDTH HEIGHT | stream]\n", stderr);
        return 2;
    }
    setenv("GGML_DISABLE_VULKAN", "1", 1);
    llama_log_set(log_errors, NULL);
    mtmd_log_set(log_errors, NULL);
    llama_backend_init();
    struct llama_model_params settings = llama_model_default_params();
    settings.devices = (ggml_backend_dev_t[]){NULL};
    struct llama_model *model = llama_model_load_from_file(arguments[1], settings);
    mtmd_context *context = model != NULL ? open_projector(arguments[2], model) : NULL;
    uint32_t width = count == 7 ? (uint32_t)strtoul(arguments[5], NULL, 10) : 0;
    uint32_t height = count == 7 ? (uint32_t)strtoul(arguments[6], NULL, 10) : 0;
    mtmd_bitmap *input = read_input(arguments[3], width, height);
    FILE *out = context != NULL && input != NULL ? fopen(arguments[4], "wb") : NULL;
    if (out == NULL) {
        return 1;
    }
    size_t row = (size_t)llama_model_n_embd_inp(model);
    bool ok = (count == 6 ? stream_rows : write_rows)(context, input, row, out);
    return fclose(out) == 0 && ok ? 0 : 1;
}
