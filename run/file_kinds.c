#include "run/file_kinds.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "gguf/format.h"
#include "gguf/reader.h"
#include "quantize/calibration.h"

#define SNIFFED_BYTES 256

const char *file_kind_name(enum file_kind kind) {
    static const char *const names[FILE_KIND_END] = {
        [FILE_ABSENT] = "empty",
        [FILE_FOREIGN] = "a file of another kind",
        [FILE_TENSOR_TYPES] = "a list of tensor types",
        [FILE_HTML] = "an HTML page",
        [FILE_XML] = "an XML report",
        [FILE_FAILED_DOWNLOAD] = "named as a GGUF file",
        [FILE_UNREADABLE_GGUF] = "a GGUF file that Ingot cannot read",
        [FILE_IMPORTANCE] = "an importance file",
        [FILE_CALIBRATION] = "a calibration file",
        [FILE_MODEL] = "a model",
        [FILE_VOCABULARY] = "a vocabulary",
        [FILE_PROJECTOR] = "a projector",
        [FILE_PREDICTION_LAYERS] = "a model's prediction layers",
        [FILE_ADAPTER] = "an adapter",
        [FILE_LATER_SPLIT] = "a later file of a split set",
    };
    return names[kind];
}

// What one file's tensors show.
struct contents {
    bool has_tensors; // it, or the rest of its set
    bool has_first_layer;
    bool has_prediction;
};

static void add_tensor_name(struct contents *contents, const char *name) {
    contents->has_tensors = true;
    contents->has_first_layer |= starts_with(name, "blk.0.");
    contents->has_prediction |= strstr(name, ".nextn.") != NULL;
}

static enum file_kind kind_of_gguf(const struct metadata *metadata, struct contents contents) {
    const char *type = metadata_string(metadata, "general.type", "");
    const char *architecture = metadata_string(metadata, "general.architecture", "");
    if (equals(type, "imatrix")) {
        return FILE_IMPORTANCE;
    }
    if (equals(type, CALIBRATION_TYPE)) {
        return FILE_CALIBRATION;
    }
    if (equals(type, "adapter") || equals(architecture, "controlvector")) {
        return FILE_ADAPTER;
    }
    if (equals(architecture, "clip")) {
        return FILE_PROJECTOR;
    }
    if (contents.has_prediction && !contents.has_first_layer) {
        return FILE_PREDICTION_LAYERS;
    }
    return contents.has_tensors ? FILE_MODEL : FILE_VOCABULARY;
}

enum file_kind kind_of_output(const struct layout *layout, const struct file_layout *file) {
    struct contents contents = {.has_tensors =
                                    layout->plan->tensor_count > 0 || layout->split_count > 1};
    for (size_t index = 0; index < file->tensor_count; index++) {
        add_tensor_name(&contents, layout->plan->tensors[file->first_tensor + index].name);
    }
    return file->split_number > 0 ? FILE_LATER_SPLIT
                                  : kind_of_gguf(&layout->plan->metadata, contents);
}

static enum file_kind kind_of_model(const struct model *model) {
    const struct metadata *metadata = &model->metadata;
    struct contents contents = {.has_tensors =
                                    metadata_integer(metadata, GGUF_SPLIT_TENSORS, 0) > 0};
    for (size_t index = 0; index < model->tensor_count; index++) {
        add_tensor_name(&contents, model->tensors[index].name);
    }
    return metadata_integer(metadata, GGUF_SPLIT_NUMBER, 0) > 0 ? FILE_LATER_SPLIT
                                                                : kind_of_gguf(metadata, contents);
}

static enum file_kind kind_of_text(char *start) {
    if (strncasecmp(start, "<!doctype html", strlen("<!doctype html")) == 0) {
        return FILE_HTML;
    }
    if (start[0] == '<' && strstr(start, "<testsuite") != NULL) {
        return FILE_XML;
    }
    const char *type = strrchr(strsep(&start, " \r\n"), '=');
    return type != NULL && type_named(type + 1) != NULL ? FILE_TENSOR_TYPES : FILE_FOREIGN;
}

struct existing_file existing_file_read(struct arena *arena, const char *path) {
    struct error error;
    struct context quiet = {arena, &error, NULL};
    struct existing_file file = {0};
    struct bytes *bytes = bytes_open_file(&quiet, path);
    char start[SNIFFED_BYTES + 1] = {0};
    if (bytes == NULL ? access(path, F_OK) != 0 : bytes->size == 0) {
        file.kind = FILE_ABSENT;
    } else if (bytes == NULL ||
               !bytes_read(bytes, 0, MIN(bytes->size, (uint64_t)SNIFFED_BYTES), start, &error)) {
        file.kind = FILE_FOREIGN;
    } else if (!starts_with(start, GGUF_MAGIC)) {
        file.kind = ends_with(path, ".gguf") ? FILE_FAILED_DOWNLOAD : kind_of_text(start);
    } else {
        file.kind = gguf_read_model(&quiet, bytes, NULL, &file.model) ? kind_of_model(&file.model)
                                                                      : FILE_UNREADABLE_GGUF;
    }
    return file;
}
