// A GGUF file, or a split set of them, as a model.
#pragma once

#include "core/tensors/model.h"

// Opens a file beside `first` by its full name, which differs from `first`'s only at the end.
struct sibling_opener {
    struct bytes *(*open)(struct context *context, const char *name, void *user);
    void *user;
    const char *first_name; // the path or URL that `first` was opened by
};

// Reads the headers, and enforces all that ggml's reader does and that no file is cut short. A
// split set is opened from its first file and loses its split.* keys. With `siblings` NULL, the
// one file is read as it is.
bool gguf_read_model(struct context *context, struct bytes *first,
                     const struct sibling_opener *siblings, struct model *model);

// Goes on from a file that was read as it is, to its whole set.
bool gguf_read_siblings(struct context *context, const struct sibling_opener *siblings,
                        struct model *model);

// Whether the file starts with GGUF's magic.
bool gguf_has_magic(struct bytes *bytes, bool *has_magic, struct error *error);

// A good amount for `gguf_read_values`, and a multiple of every block size.
#define GGUF_READ_VALUES ((int64_t)1 << 20)

// Reads whole blocks of a tensor that this reader gave, for work that must go in order.
bool gguf_read_values(struct context *context, const struct tensor *tensor, int64_t first,
                      int64_t count, void *blocks);
