// A whole model that libllama loads and runs.
#pragma once

#include "core/support/text.h"

#define LEAST_CHUNK_TOKENS 16
#define MOST_CHUNK_TOKENS 32768

// A product of a weight matrix, or of a stack of them, with some vectors.
struct product {
    const char *weight;
    // Within one run, products for which both are the same multiply the same vectors.
    const void *vectors;
    const void *routes;
};

// Is shown what the model's matrices are multiplied with.
struct observer {
    void *user;
    // Returns what `take` is then given as `subject`, or NULL to pass the product over.
    void *(*wants)(void *user, const struct product *product);
    // `count` vectors, one after another, that meet one matrix of the stack.
    void (*take)(void *user, void *subject, int64_t matrix, const float *vectors, int64_t count);
};

struct runtime_options {
    int threads;
    bool uses_gpu;                   // if a module for one is installed
    int64_t chunk_tokens;            // the most in one run
    const struct observer *observer; // optional; it may change between runs
};

struct runtime;

// `path` is a local GGUF file. The model closes with the context's arena.
struct runtime *runtime_open(struct context *context, const char *path,
                             const struct runtime_options *options);

int64_t runtime_vocabulary(const struct runtime *runtime);
// The most tokens in one run: the option, or less if the model was trained for less.
int64_t runtime_chunk_tokens(const struct runtime *runtime);

struct tokens {
    const int32_t *items;
    int64_t count;
};

// `text` is UTF-8. With `reads_special`, words such as <|im_start|> become their control tokens.
bool runtime_tokenize(struct context *context, const struct runtime *runtime, struct text text,
                      bool reads_special, struct tokens *tokens);

// Runs a chunk from an empty context; as in llama.cpp's tools, the model's start token, if it uses
// one, replaces the first. Returns the logits of each position from `first_wanted` on, valid until
// the next run; or NULL.
const float *runtime_run(struct runtime *runtime, struct tokens chunk, int64_t first_wanted,
                         struct error *error);

// With an observer, and after a run: whether the model used this matrix.
bool runtime_uses(const struct runtime *runtime, const char *weight);
// Has later runs use `data` for such a matrix, in its own type, or the file's again for NULL. One
// matrix at a time.
void runtime_replace(struct runtime *runtime, const char *weight, const void *data);
