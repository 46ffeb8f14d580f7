#include "calibrate/layers/store.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool store_fits(const struct engine *engine, uint64_t size) {
    return size <= (engine->is_gpu ? engine->gpu_room : engine->host_room);
}

static bool open_file(const struct engine *engine, struct store *store, struct error *error) {
    char path[PATH_MAX];
    store->place = engine->spill_path;
    snprintf(path, sizeof path, "%s.XXXXXX", engine->spill_path);
    int descriptor = mkstemp(path);
    if (descriptor < 0 || unlink(path) != 0 || (store->file = fdopen(descriptor, "r+")) == NULL) {
        return fail_errno(error, "%s: cannot create", path);
    }
    return true;
}

bool store_open(struct engine *engine, uint64_t size, bool is_for_host, struct store *store,
                struct error *error) {
    *store = (struct store){.size = size};
    if (engine->is_gpu && !is_for_host && size <= engine->gpu_room) {
        store->buffer = ggml_backend_alloc_buffer(engine->backend, size + 1);
        store->room = &engine->gpu_room;
    }
    if (store->buffer == NULL && size <= engine->host_room) {
        store->buffer = ggml_backend_alloc_buffer(engine->cpu, size + 1);
        store->room = &engine->host_room;
    }
    if (store->buffer == NULL) {
        return open_file(engine, store, error);
    }
    *store->room -= size;
    return true;
}

void store_close(struct store *store) {
    if (store->buffer != NULL) {
        ggml_backend_buffer_free(store->buffer);
        *store->room += store->size;
    }
    if (store->file != NULL) {
        fclose(store->file);
    }
    *store = (struct store){0};
}

static struct ggml_tensor as_bytes(const struct store *store, uint64_t offset, size_t size) {
    return tensor_in(store->buffer, offset, GGML_TYPE_I8, (int64_t[]){(int64_t)size, 1, 1, 1});
}

static bool transfer(const struct store *store, bool writes, uint64_t offset, size_t size,
                     char *data, struct error *error) {
    for (size_t done = 0; done < size;) {
        off_t place = (off_t)(offset + done);
        errno = EIO;
        ssize_t moved = writes ? pwrite(fileno(store->file), data + done, size - done, place)
                               : pread(fileno(store->file), data + done, size - done, place);
        if (moved <= 0) {
            error_set_errno(error, "cannot keep %s of activations on disk",
                            size_text(store->size).text);
            error_append(error, "; make room on the disk of %s", store->place);
            return false;
        }
        done += (size_t)moved;
    }
    return true;
}

bool store_read(const struct store *store, uint64_t offset, size_t size, void *out,
                struct error *error) {
    if (store->file != NULL) {
        return transfer(store, false, offset, size, out, error);
    }
    struct ggml_tensor bytes = as_bytes(store, offset, size);
    ggml_backend_tensor_get(&bytes, out, 0, size);
    return true;
}

bool store_write(const struct store *store, uint64_t offset, size_t size, const void *data,
                 struct error *error) {
    if (store->file != NULL) {
        return transfer(store, true, offset, size, (char *)data, error);
    }
    struct ggml_tensor bytes = as_bytes(store, offset, size);
    ggml_backend_tensor_set(&bytes, data, 0, size);
    return true;
}

// A tensor like `tensor`, in the store's buffer.
static struct ggml_tensor twin_of(const struct store *store, uint64_t offset,
                                  const struct ggml_tensor *tensor) {
    struct ggml_tensor twin = tensor_in(store->buffer, offset, tensor->type, tensor->ne);
    memcpy(twin.nb, tensor->nb, sizeof twin.nb);
    return twin;
}

bool store_save(const struct store *store, uint64_t offset, const struct ggml_tensor *tensor,
                struct scratch *passage, struct error *error) {
    size_t size = ggml_nbytes(tensor);
    if (store->buffer != NULL) {
        struct ggml_tensor twin = twin_of(store, offset, tensor);
        ggml_backend_tensor_copy(tensor, &twin);
        return true;
    }
    if (ggml_backend_buffer_is_host(tensor->buffer)) {
        return store_write(store, offset, size, tensor->data, error);
    }
    if (scratch_reserve(passage, size, error) == NULL) {
        return false;
    }
    ggml_backend_tensor_get(tensor, passage->data, 0, size);
    return store_write(store, offset, size, passage->data, error);
}

bool store_load(const struct store *store, uint64_t offset, struct ggml_tensor *tensor,
                struct scratch *passage, struct error *error) {
    size_t size = ggml_nbytes(tensor);
    if (store->buffer != NULL) {
        struct ggml_tensor twin = twin_of(store, offset, tensor);
        ggml_backend_tensor_copy(&twin, tensor);
        return true;
    }
    if (ggml_backend_buffer_is_host(tensor->buffer)) {
        return store_read(store, offset, size, tensor->data, error);
    }
    if (scratch_reserve(passage, size, error) == NULL ||
        !store_read(store, offset, size, passage->data, error)) {
        return false;
    }
    ggml_backend_tensor_set(tensor, passage->data, 0, size);
    return true;
}
