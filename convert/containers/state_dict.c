//     tensor    _rebuild_tensor_v2(storage, offset, shape, strides, requires_grad, hooks[, flags])
//               _rebuild_tensor_v3(storage, offset, shape, strides, requires_grad, hooks, dtype
//                                  [, flags])
//               _rebuild_parameter(tensor, ...)
//               _rebuild_from_type_v2(function, class, the function's arguments, state)
//     storage   the persistent id ("storage", class, key, device, element count[, view])
#include "convert/containers/state_dict.h"

#include <string.h>

#include "convert/containers/tensor_set.h"

#define WRAPPER_LIMIT 4
#define REBUILD_V2 "torch._utils._rebuild_tensor_v2"
#define REBUILD_V3 "torch._utils._rebuild_tensor_v3"
#define REBUILD_PARAMETER "torch._utils._rebuild_parameter"
#define REBUILD_FROM_TYPE "torch._tensor._rebuild_from_type_v2"
#define UNTYPED_STORAGE "torch.storage.UntypedStorage"

static const char *const globals[] = {
    REBUILD_V2,
    REBUILD_V3,
    REBUILD_PARAMETER,
    "torch._utils._rebuild_parameter_with_state",
    REBUILD_FROM_TYPE,
    UNTYPED_STORAGE,
    "collections.OrderedDict",
    "torch.Tensor",
    "torch.nn.parameter.Parameter",
};

// Under these keys, trainers keep the weights beside other things.
static const char *const wrapping_keys[] = {"state_dict", "model_state_dict", "model", "module"};

// By the global of the dtype itself or of its storage class.
static const struct dtype *dtype_of_global(const char *global) {
    if (equals(global, UNTYPED_STORAGE)) {
        return &dtypes[DTYPE_U8];
    }
    for (int id = 0; starts_with(global, "torch.") && id < DTYPE_END; id++) {
        const char *name = global + strlen("torch.");
        if (equals(name, dtypes[id].torch_name) || equals(name, dtypes[id].torch_storage)) {
            return &dtypes[id];
        }
    }
    return NULL;
}

bool state_dict_allows_global(const char *name) {
    for (size_t index = 0; index < COUNT_OF(globals); index++) {
        if (equals(name, globals[index])) {
            return true;
        }
    }
    return dtype_of_global(name) != NULL;
}

// NULL unless there is such an item, of this kind.
static const struct pickle_value *item(const struct pickle_value *value, size_t index,
                                       enum pickle_kind kind) {
    return value != NULL && index < value->count && value->items[index]->kind == kind
               ? value->items[index]
               : NULL;
}

static bool read_size(const struct pickle_value *value, size_t index, int64_t *size) {
    const struct pickle_value *number = item(value, index, PICKLE_INTEGER);
    *size = number == NULL ? -1 : number->integer;
    return *size >= 0 && *size <= ELEMENT_LIMIT;
}

static const struct dtype *read_dtype(const struct pickle_value *value, size_t index) {
    const struct pickle_value *global = item(value, index, PICKLE_GLOBAL);
    return global == NULL ? NULL : dtype_of_global(global->text);
}

static bool read_storage(struct arena *arena, const struct pickle_value *id,
                         struct state_dict *dict, struct pickled_tensor *tensor) {
    const struct pickle_value *key = item(id, 2, PICKLE_STRING);
    int64_t count = 0;
    tensor->dtype = read_dtype(id, 1);
    if (key == NULL || strlen(key->text) > TENSOR_NAME_LIMIT || tensor->dtype == NULL ||
        !read_size(id, 4, &count) || (id->count > 5 && item(id, 5, PICKLE_OTHER) == NULL)) {
        return false;
    }
    const uint64_t size = (uint64_t)(count * tensor->dtype->bits / 8);
    tensor->storage = map_get(&dict->storage_index, text_of(key->text));
    if (tensor->storage == MAP_ABSENT) {
        tensor->storage = dict->storage_count;
        map_put(arena, &dict->storage_index, text_of(key->text), tensor->storage);
        *arena_push(arena, dict->storages, dict->storage_count) =
            (struct storage){.key = key->text, .size = size};
    }
    return dict->storages[tensor->storage].size == size;
}

static bool read_view(const struct pickle_value *arguments, int64_t capacity, struct view *view) {
    const struct pickle_value *shape = item(arguments, 2, PICKLE_SEQUENCE);
    const struct pickle_value *strides = item(arguments, 3, PICKLE_SEQUENCE);
    if (shape == NULL || shape->count > STORED_MAX_RANK ||
        !read_size(arguments, 1, &view->offset)) {
        return false;
    }
    view->rank = (int)shape->count;
    __int128 last = view->offset;
    for (int axis = 0; axis < view->rank; axis++) {
        if (!read_size(shape, (size_t)axis, &view->size[axis]) ||
            !read_size(strides, (size_t)axis, &view->stride[axis])) {
            return false;
        }
        last += (__int128)(view->size[axis] - 1) * view->stride[axis];
    }
    return shape_is_sane(view->rank, view->size) && (view_count(view) == 0 || last < capacity);
}

static bool read_tensor(struct arena *arena, const struct pickle_value *call,
                        struct state_dict *dict, struct pickled_tensor *tensor) {
    const char *function = call->text;
    for (int depth = 0; call != NULL && depth < WRAPPER_LIMIT; depth++) {
        if (starts_with(function, REBUILD_PARAMETER)) {
            call = item(call, 0, PICKLE_CALL);
            function = call == NULL ? "" : call->text;
        } else if (equals(function, REBUILD_FROM_TYPE) && item(call, 0, PICKLE_GLOBAL) != NULL) {
            function = call->items[0]->text;
            call = item(call, 2, PICKLE_SEQUENCE);
        }
    }
    const bool has_dtype = equals(function, REBUILD_V3);
    // The flags ask for the values to be negated or conjugated.
    const struct pickle_value *flags = item(call, has_dtype ? 7 : 6, PICKLE_DICTIONARY);
    if ((!has_dtype && !equals(function, REBUILD_V2)) || (flags != NULL && flags->count > 0) ||
        !read_storage(arena, item(call, 0, PICKLE_PERSISTENT), dict, tensor)) {
        return false;
    }
    if (has_dtype) {
        tensor->dtype = read_dtype(call, 6);
    }
    return tensor->dtype != NULL &&
           read_view(call, (int64_t)dict->storages[tensor->storage].size * 8 / tensor->dtype->bits,
                     &tensor->view);
}

static const struct pickle_value *unwrap(const struct pickle_value *root) {
    for (size_t row = 0; row < COUNT_OF(wrapping_keys); row++) {
        for (size_t index = 0; index < root->count; index += 2) {
            const struct pickle_value *key = item(root, index, PICKLE_STRING);
            const struct pickle_value *inner = item(root, index + 1, PICKLE_DICTIONARY);
            if (key != NULL && inner != NULL && equals(key->text, wrapping_keys[row])) {
                return inner;
            }
        }
    }
    return root;
}

bool state_dict_read(struct context *context, const struct pickle_value *root,
                     struct state_dict *dict) {
    if (root->kind != PICKLE_DICTIONARY) {
        return fail(context->error, FAULT_INPUT, "it holds no state_dict");
    }
    root = unwrap(root);
    for (size_t index = 0; index < root->count; index += 2) {
        const struct pickle_value *key = item(root, index, PICKLE_STRING);
        const struct pickle_value *call = item(root, index + 1, PICKLE_CALL);
        if (key == NULL || call == NULL) {
            continue;
        }
        struct pickled_tensor tensor = {.name = key->text};
        if (dict->tensor_count == TENSOR_COUNT_LIMIT) {
            return fail(context->error, FAULT_INPUT, "there are more tensors than the limit of %zu",
                        TENSOR_COUNT_LIMIT);
        }
        if (!read_tensor(context->arena, call, dict, &tensor)) {
            return fail(context->error, FAULT_INPUT,
                        "tensor %s is not a dense tensor of at most %d axes that lies inside its "
                        "storage",
                        tensor.name, STORED_MAX_RANK);
        }
        *arena_push(context->arena, dict->tensors, dict->tensor_count) = tensor;
    }
    return dict->tensor_count > 0 || fail(context->error, FAULT_INPUT, "it holds no tensors");
}
