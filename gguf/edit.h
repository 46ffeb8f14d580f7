// Gives a GGUF file other keys. The result is a new file that takes the old one's name only when it
// is whole. Where the file system can share blocks between files, the tensor data is not copied.
#pragma once

#include "core/tensors/model.h"

// Data is shared only if it keeps its place within a disk block, and GGUF allows no gap before it.
// So there the header is lengthened to fit, by this key of spaces, which means nothing.
#define GGUF_FILLER_KEY "ingot.filler"

struct edit {
    const struct model *model; // one file, read without its siblings
    struct metadata metadata;  // all that the result will have
    const char *path;          // may be the file's own
    bool never_fills;          // copy the data rather than add the filler key
};

bool gguf_edit(struct context *context, const struct edit *edit, bool *is_shared);
