// Makes a BF16 GGUF file shaped like Llama 3 8B, with seeded bell-shaped weights, and an importance
// file for it: for timing, where no real model can be downloaded. Its tokens are bytes.
// Usage: ggml_shaped_model MODEL.gguf IMATRIX.gguf [LAYERS [VOCABULARY_SIZE]]
#include <fcntl.h>
#include <ggml.h>
#include <gguf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/backends/device.h"
#include "core/support/numbers.h"

enum {
    WIDTH = 4096,
    HIDDEN_WIDTH = 14336,
    HEADS = 32,
    KEY_HEADS = 8,
    KEY_WIDTH = WIDTH / HEADS * KEY_HEADS,
    ROWS_AT_ONCE = 32,
    MOSTLY_BF16 = 32, // a general.file_type
    FIRST_BYTE = 3,
    FIRST_WORD = FIRST_BYTE + 256,
    NORMAL_KIND = 1,
    CONTROL_KIND = 3,
    BYTE_KIND = 6,
};

static const struct layer_tensor {
    const char *name;
    int columns;
    int rows;
} layer_tensors[] = {
    {"attn_norm", WIDTH, 1},           {"attn_q", WIDTH, WIDTH},
    {"attn_k", WIDTH, KEY_WIDTH},      {"attn_v", WIDTH, KEY_WIDTH},
    {"attn_output", WIDTH, WIDTH},     {"ffn_norm", WIDTH, 1},
    {"ffn_gate", WIDTH, HIDDEN_WIDTH}, {"ffn_up", WIDTH, HIDDEN_WIDTH},
    {"ffn_down", HIDDEN_WIDTH, WIDTH},
};

struct files {
    struct ggml_context *tensors;
    struct gguf_context *model;
    struct gguf_context *imatrix;
};

static void add_tensor(struct files *files, struct gguf_context *file, const char *name,
                       const char *suffix, int columns, int rows) {
    struct ggml_tensor *tensor = ggml_new_tensor_2d(
        files->tensors, rows == 1 ? GGML_TYPE_F32 : GGML_TYPE_BF16, columns, rows);
    gguf_add_tensor(file, ggml_format_name(tensor, "%s.weight%s", name, suffix));
}

static void add_weight(struct files *files, const char *name, int columns, int rows) {
    add_tensor(files, files->model, name, "", columns, rows);
    if (rows > 1) {
        add_tensor(files, files->imatrix, name, ".in_sum2", columns, 1);
        add_tensor(files, files->imatrix, name, ".counts", 1, 1);
    }
}

// Three control tokens, one for each byte, and words that no text holds. A small model has none.
static void add_vocabulary(struct gguf_context *model, int size) {
    char(*words)[24] = calloc(size, sizeof *words);
    const char **tokens = calloc(size, sizeof *tokens);
    int32_t *kinds = calloc(size, sizeof *kinds);
    bool has_room = size >= FIRST_WORD && words != NULL && tokens != NULL && kinds != NULL;
    gguf_set_val_str(model, "tokenizer.ggml.model", has_room ? "llama" : "no_vocab");
    for (int id = 0; has_room && id < size; id++) {
        bool is_byte = id >= FIRST_BYTE && id < FIRST_WORD;
        snprintf(words[id], sizeof *words, is_byte ? "<0x%02X>" : "<word%d>",
                 is_byte ? id - FIRST_BYTE : id);
        tokens[id] = words[id];
        kinds[id] = is_byte ? BYTE_KIND : id < FIRST_BYTE ? CONTROL_KIND : NORMAL_KIND;
    }
    if (has_room) {
        gguf_set_arr_str(model, "tokenizer.ggml.tokens", tokens, size);
        gguf_set_arr_data(model, "tokenizer.ggml.token_type", GGUF_TYPE_INT32, kinds, size);
    }
    free(words);
    free(tokens);
    free(kinds);
}

static void describe(struct files *files, int layers, int vocabulary_size) {
    struct gguf_context *model = files->model;
    gguf_set_val_str(model, "general.architecture", "llama");
    gguf_set_val_u32(model, "general.file_type", MOSTLY_BF16);
    gguf_set_val_u32(model, "llama.block_count", layers);
    gguf_set_val_u32(model, "llama.context_length", 8192);
    gguf_set_val_u32(model, "llama.embedding_length", WIDTH);
    gguf_set_val_u32(model, "llama.feed_forward_length", HIDDEN_WIDTH);
    gguf_set_val_u32(model, "llama.attention.head_count", HEADS);
    gguf_set_val_u32(model, "llama.attention.head_count_kv", KEY_HEADS);
    gguf_set_val_f32(model, "llama.attention.layer_norm_rms_epsilon", 1e-5F);
    gguf_set_val_u32(model, "llama.vocab_size", vocabulary_size);
    add_vocabulary(model, vocabulary_size);
    gguf_set_val_str(files->imatrix, "general.type", "imatrix");
    gguf_set_arr_str(files->imatrix, "imatrix.datasets", (const char *[]){"random"}, 1);
    gguf_set_val_u32(files->imatrix, "imatrix.chunk_count", 1);
    gguf_set_val_u32(files->imatrix, "imatrix.chunk_size", 512);

    add_weight(files, "token_embd", WIDTH, vocabulary_size);
    for (int layer = 0; layer < layers; layer++) {
        for (size_t i = 0; i < COUNT_OF(layer_tensors); i++) {
            char name[GGML_MAX_NAME];
            snprintf(name, sizeof name, "blk.%d.%s", layer, layer_tensors[i].name);
            add_weight(files, name, layer_tensors[i].columns, layer_tensors[i].rows);
        }
    }
    add_weight(files, "output_norm", WIDTH, 1);
    add_weight(files, "output", WIDTH, vocabulary_size);
}

// A sum of four even draws, times a fifth that lengthens the tails. Vectors are positive.
static void draw(uint64_t seed, bool is_vector, int64_t count, float *values) {
    for (int64_t i = 0; i < count; i++) {
        seed = seed * 6364136223846793005 + 1442695040888963407;
        uint64_t bits = seed ^ (seed >> 33);
        int sum = (int)((bits & 0xFFF) + (bits >> 12 & 0xFFF) + (bits >> 24 & 0xFFF) +
                        (bits >> 36 & 0xFFF));
        float bell = (float)(sum - 2 * 0xFFF) * (float)(64 + (bits >> 57)) * 0x1p-24F;
        values[i] = is_vector ? 1.0F + 4096.0F * bell * bell : bell;
    }
}

static bool write_rows(int file, const struct ggml_tensor *tensor, uint64_t offset, int64_t first) {
    int64_t rows = MIN(tensor->ne[1] - first, ROWS_AT_ONCE);
    int64_t count = rows * tensor->ne[0];
    size_t size = rows * tensor->nb[1];
    float *values = malloc(count * sizeof *values + size);
    if (values == NULL) {
        return false;
    }
    offset += first * tensor->nb[1];
    draw(offset * 0x9E3779B97F4A7C15, tensor->ne[1] == 1, count, values);
    if (count == 1) { // an importance file's count of tokens
        values[0] = 1.0F;
    }
    cpu_encode(&(struct encode_task){type_of(TYPE_F32), values, 1, count,
                                     .type = type_of(tensor->type), .blocks = values + count});
    bool ok = pwrite(file, values + count, size, (off_t)offset) == (ssize_t)size;
    free(values);
    return ok;
}

static bool write_file(struct files *files, struct gguf_context *gguf, const char *path) {
    int file = gguf_write_to_file(gguf, path, true) ? open(path, O_WRONLY) : -1;
    bool ok = file >= 0;
    uint64_t start = gguf_get_meta_size(gguf);
    uint64_t end = start;
    for (int64_t i = 0; ok && i < gguf_get_n_tensors(gguf); i++) {
        const struct ggml_tensor *tensor =
            ggml_get_tensor(files->tensors, gguf_get_tensor_name(gguf, i));
        uint64_t offset = start + gguf_get_tensor_offset(gguf, i);
#pragma omp parallel for schedule(dynamic) reduction(&& : ok)
        for (int64_t first = 0; first < tensor->ne[1]; first += ROWS_AT_ONCE) {
            ok = write_rows(file, tensor, offset, first) && ok;
        }
        end = GGML_PAD(offset + ggml_nbytes(tensor), GGUF_DEFAULT_ALIGNMENT);
        sync_file_range(file, (off_t)offset, (off_t)(end - offset), SYNC_FILE_RANGE_WRITE);
    }
    ok = ok && ftruncate(file, (off_t)end) == 0 && fsync(file) == 0 && close(file) == 0;
    if (!ok) {
        perror(path);
    }
    return ok;
}

int main(int argc, char **argv) {
    int layers = argc > 3 ? (int)strtol(argv[3], NULL, 10) : 32;
    int vocabulary_size = argc > 4 ? (int)strtol(argv[4], NULL, 10) : 128256;
    if (argc < 3 || layers < 1 || vocabulary_size < 2) {
        fprintf(stderr, "usage: %s MODEL.gguf IMATRIX.gguf [LAYERS [VOCABULARY_SIZE]]\n", argv[0]);
        return 2;
    }
    size_t room = 3 * (layers + 1) * COUNT_OF(layer_tensors) * ggml_tensor_overhead();
    struct files files = {ggml_init((struct ggml_init_params){room, NULL, true}), gguf_init_empty(),
                          gguf_init_empty()};
    describe(&files, layers, vocabulary_size);
    bool ok =
        write_file(&files, files.model, argv[1]) && write_file(&files, files.imatrix, argv[2]);
    gguf_free(files.imatrix);
    gguf_free(files.model);
    ggml_free(files.tensors);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
