#include "gguf/fingerprint.h"

#include <string.h>
#include <xxhash.h>

#include "core/version.h"

// Each field is hashed with the hash so far, so that neither order nor boundaries can be confused.
static void add(XXH128_hash_t *hash, const void *data, size_t size) {
    XXH128_hash_t pair[2] = {*hash, XXH3_128bits(data, size)};
    *hash = XXH3_128bits(pair, sizeof pair);
}

static void add_number(XXH128_hash_t *hash, int64_t number) {
    add(hash, &number, sizeof number);
}

static void add_string(XXH128_hash_t *hash, const char *string) {
    add(hash, string, strlen(string));
}

static void add_piece(XXH128_hash_t *hash, const struct piece *piece) {
    const struct view *view = &piece->view;
    add_string(hash, view->stored == NULL ? "" : view->stored->name);
    add_number(hash, view->offset);
    add(hash, view->size, view->rank * sizeof *view->size);
    add(hash, view->stride, view->rank * sizeof *view->stride);
    add_number(hash, piece->adjustment.kind);
    add(hash, &piece->adjustment.scale, sizeof piece->adjustment.scale);
    add(hash, &piece->adjustment.shift, sizeof piece->adjustment.shift);
}

static void add_tensor(XXH128_hash_t *hash, const struct planned_tensor *tensor) {
    const struct tensor *source = tensor->source;
    for (size_t index = 0; index < source->piece_count; index++) {
        add_piece(hash, &source->pieces[index]);
    }
    if (tensor->importance != NULL) {
        int64_t count = tensor_count(source) / source->shape[1];
        add(hash, tensor->importance, (size_t)count * sizeof *tensor->importance);
    }
    for (int64_t matrix = 0;
         tensor->factors != NULL && matrix < source->shape[2] * source->shape[3]; matrix++) {
        const struct factor *factor = &tensor->factors[matrix];
        add_string(hash, factor->order == NULL ? "" : factor->bytes->identity);
        add_number(hash, (int64_t)factor->offset);
    }
}

struct fingerprint output_fingerprint(const struct model *model, const struct layout *layout,
                                      enum effort effort) {
    XXH128_hash_t hash = {0, 0};
    add_number(&hash, INGOT_RESULT_REVISION);
    add_number(&hash, effort);
    for (size_t index = 0; index < model->source_count; index++) {
        add_string(&hash, model->sources[index]->identity);
    }
    for (size_t index = 0; index < layout->file_count; index++) {
        const struct file_layout *file = &layout->files[index];
        add(&hash, file->header.data, file->header.size);
        for (size_t tensor = 0; tensor < file->tensor_count; tensor++) {
            add_tensor(&hash, &layout->plan->tensors[file->first_tensor + tensor]);
        }
    }
    struct fingerprint fingerprint;
    memcpy(fingerprint.bytes, &hash, sizeof fingerprint.bytes);
    return fingerprint;
}
