#include "gguf/fingerprint.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "core/support/numbers.h"
#include "core/version.h"

#define SAMPLED_VALUES ((int64_t)256)
#define SAMPLED_BYTES 1024
// Each read of a remote file is slow, so only one tensor in so many is sampled.
#define REMOTE_SAMPLE_PERIOD 31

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

static void add_values(XXH128_hash_t *hash, const struct planned_tensor *tensor) {
    const struct tensor *source = tensor->source;
    for (size_t index = 0; index < source->piece_count; index++) {
        add_piece(hash, &source->pieces[index]);
    }
    if (tensor->importance != NULL) {
        int64_t count = tensor_count(source) / source->shape[1];
        add(hash, tensor->importance, (size_t)count * sizeof *tensor->importance);
    }
}

static int64_t factor_count(const struct planned_tensor *tensor) {
    return tensor->factors == NULL ? 0 : tensor->source->shape[2] * tensor->source->shape[3];
}

static void add_tensor(XXH128_hash_t *hash, const struct planned_tensor *tensor) {
    add_values(hash, tensor);
    for (int64_t matrix = 0; matrix < factor_count(tensor); matrix++) {
        const struct factor *factor = &tensor->factors[matrix];
        add_string(hash, factor->order == NULL ? "" : factor->bytes->identity);
        add_number(hash, (int64_t)factor->offset);
    }
}

static struct fingerprint fingerprint_of(XXH128_hash_t hash) {
    struct fingerprint fingerprint;
    memcpy(fingerprint.bytes, &hash, sizeof fingerprint.bytes);
    return fingerprint;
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
    return fingerprint_of(hash);
}

struct fingerprint fingerprint_with(struct fingerprint fingerprint, const char *more) {
    XXH128_hash_t hash = XXH3_128bits(&fingerprint, sizeof fingerprint);
    add_string(&hash, more);
    return fingerprint_of(hash);
}

static const char *labelled(struct arena *arena, const char *label, XXH128_hash_t hash) {
    return arena_format(arena, "%s:%016" PRIx64, label, hash.low64);
}

const char *plan_proof(struct arena *arena, const struct plan *plan, enum effort effort) {
    XXH128_hash_t hash = {0, 0};
    add_number(&hash, INGOT_RESULT_REVISION);
    add_number(&hash, effort);
    for (size_t index = 0; index < plan->tensor_count; index++) {
        const struct planned_tensor *tensor = &plan->tensors[index];
        add_string(&hash, tensor->name);
        add_number(&hash, tensor->type->id);
        add_number(&hash, factor_count(tensor));
        add_values(&hash, tensor);
    }
    return labelled(arena, "choice", hash);
}

struct source_sample {
    XXH128_hash_t hash;
    bool has_published;
    bool has_local;
    bool has_remote;
};

static bool add_span(struct source_sample *sample, struct span span, size_t tensor_index,
                     struct error *error) {
    const struct bytes *file = span.bytes;
    if (file->sha256 != NULL) {
        sample->has_published = true;
        add_string(&sample->hash, file->sha256);
        return true;
    }
    sample->has_local |= file->inode != 0; // generated values lie in no file
    sample->has_remote |= file->is_remote;
    char data[SAMPLED_BYTES];
    size_t size = file->is_remote && tensor_index % REMOTE_SAMPLE_PERIOD != 0
                      ? 0
                      : MIN(span.size, sizeof data);
    if (size > 0 && !bytes_read(span.bytes, span.offset, size, data, error)) {
        return false;
    }
    add(&sample->hash, data, size);
    return true;
}

const char *source_proof(struct context *context, const struct model *model) {
    struct source_sample sample = {0};
    for (size_t index = 0; index < model->tensor_count; index++) {
        // Its weights, and any scales and adapter's matrices.
        const struct stored *stored = model->tensors[index].pieces[0].view.stored;
        struct span_list list = {0};
        if (stored != NULL) {
            stored->encoding->needs(stored, 0, MIN(stored_count(stored), SAMPLED_VALUES), &list);
        }
        for (size_t span = 0; span < list.count; span++) {
            if (!add_span(&sample, list.spans[span], index, context->error)) {
                return NULL;
            }
        }
    }
    bool is_varied = sample.has_published + sample.has_local + sample.has_remote > 1;
    const char *method = sample.has_published ? "sha256" : sample.has_remote ? "remote" : "sample";
    return labelled(context->arena, is_varied ? "varied" : method, sample.hash);
}
