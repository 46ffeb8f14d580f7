// What kind of file an output is, or the file that already has its name.
#pragma once

#include "gguf/layout.h"

enum file_kind {
    FILE_ABSENT, // or empty
    FILE_FOREIGN,
    FILE_TENSOR_TYPES,
    FILE_HTML,
    FILE_XML,
    FILE_FAILED_DOWNLOAD, // named as GGUF, and is none
    FILE_UNREADABLE_GGUF,
    FILE_IMPORTANCE,
    FILE_CALIBRATION,
    // Those from here on hold a model's weights or its vocabulary.
    FILE_MODEL,
    FILE_VOCABULARY,
    FILE_PROJECTOR,
    FILE_PREDICTION_LAYERS,
    FILE_ADAPTER,
    FILE_LATER_SPLIT,
    FILE_KIND_END
};

// "a projector".
const char *file_kind_name(enum file_kind kind);

enum file_kind kind_of_output(const struct layout *layout, const struct file_layout *file);

struct existing_file {
    enum file_kind kind;
    struct model model; // the one file, if it is readable GGUF
};

// What cannot be read is FILE_FOREIGN.
struct existing_file existing_file_read(struct arena *arena, const char *path);
