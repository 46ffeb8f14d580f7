// MatMulNBits, for N outputs, K inputs and G = ceil(K / block_size) groups:
//
//     1 B             U8 [N, G, block_size * bits/8], low bits first
//     2 scales        [N, G]
//     3 zero_points   U8, packed, each row padded to whole bytes; or floats [N, G]; optional
//     4 g_idx         I32 [K], optional
//     5 bias          [N], optional
#include "convert/onnx/onnx_weights.h"

#include <inttypes.h>
#include <string.h>

#include "convert/containers/rearranged.h"
#include "convert/onnx/onnx_graph.h"
#include "convert/schemes/packed_tensor.h"
#include "core/support/each.h"

#define ONNX_UINT4 21
#define ONNX_INT4 22
// A nameless initializer no larger than this is a constant of the graph's plumbing.
#define CONSTANT_ELEMENTS 16

struct quantized_node {
    struct stored place;
    struct packed packed;
    const struct stored *group_indices;
    const struct stored *weight;
};

struct weights {
    struct context *context;
    struct folder *folder;
    struct bytes *file;
    const char *directory; // of the file, with its slash
    struct onnx_graph graph;
    bool *is_used; // of each initializer
    struct bytes **data_files;
    size_t data_file_count;
    struct map data_file_index;
    struct quantized_node *quantized;
    size_t quantized_count;
    struct tensor_set *set;
};

static struct bytes *open_data_file(struct weights *weights, const char *location) {
    struct arena *arena = weights->context->arena;
    const size_t index = map_get(&weights->data_file_index, text_of(location));
    if (index != MAP_ABSENT) {
        return weights->data_files[index];
    }
    const char *name = arena_format(arena, "%s%s", weights->directory,
                                    location + (starts_with(location, "./") ? 2 : 0));
    struct bytes *file = folder_open(weights->context, weights->folder, name);
    if (file != NULL) {
        map_put(arena, &weights->data_file_index, text_of(location), weights->data_file_count);
        *arena_push(arena, weights->data_files, weights->data_file_count) = file;
    }
    return file;
}

static const struct onnx_initializer *find(const struct weights *weights, const char *name) {
    const size_t index = map_get(&weights->graph.initializer_index, text_of(name));
    return index == MAP_ABSENT || name[0] == '\0' ? NULL : &weights->graph.initializers[index];
}

static bool has_nibbles(const struct onnx_initializer *tensor) {
    return tensor->data_type == ONNX_UINT4 || tensor->data_type == ONNX_INT4;
}

static const struct dtype *dtype_of(const struct onnx_initializer *tensor) {
    for (int id = 0; tensor->data_type != 0 && id < DTYPE_END; id++) {
        if (dtypes[id].onnx_id == tensor->data_type) {
            return &dtypes[id];
        }
    }
    return has_nibbles(tensor) ? &dtypes[DTYPE_U8] : NULL;
}

// An initializer as an array; one of 4-bit integers as its bytes. The name "" gives NULL.
static bool take_array(struct weights *weights, const char *name, const struct stored **array) {
    struct error *error = weights->context->error;
    const struct onnx_initializer *tensor = find(weights, name);
    const struct dtype *dtype = tensor == NULL ? NULL : dtype_of(tensor);
    *array = NULL;
    if (dtype == NULL) {
        return name[0] == '\0' ||
               fail(error, FAULT_INPUT, "%s is not an initializer of a supported type", name);
    }
    weights->is_used[tensor - weights->graph.initializers] = true;
    struct stored place = {.name = tensor->name, .rank = tensor->rank, .offset = tensor->offset};
    memcpy(place.shape, tensor->shape, sizeof place.shape);
    if (has_nibbles(tensor)) {
        place.shape[0] = divide_up(stored_count(&place), 2);
        place.rank = 1;
    }
    place.bytes =
        tensor->location == NULL ? weights->file : open_data_file(weights, tensor->location);
    if (place.bytes == NULL) {
        return false;
    }
    *array = array_new(weights->context->arena, place, dtype);
    const uint64_t size = array_size(*array);
    if (size == 0 || (tensor->size != size && tensor->size != UINT64_MAX)) {
        return fail(error, FAULT_INPUT, "tensor %s is %s %s, but has %" PRIu64 " bytes of raw data",
                    name, dtype->name, shape_text(weights->context->arena, *array), tensor->size);
    }
    if (place.offset > place.bytes->size || size > place.bytes->size - place.offset) {
        return bytes_stand_in(place.bytes) != NULL
                   ? bytes_fail_not_a(place.bytes, "ONNX data", error)
                   : fail(error, FAULT_INPUT, "%s is truncated inside tensor %s; download it again",
                          place.bytes->name, name);
    }
    return true;
}

static const char *module_name(struct arena *arena, const struct onnx_node *node,
                               const char *suffix) {
    const char *path = node->name + (node->name[0] == '/');
    const char *slash = strrchr(path, '/');
    const int length = slash == NULL ? (int)strlen(path) : (int)(slash - path);
    return text_replace(arena, arena_format(arena, "%.*s%s", length, path, suffix), "/", ".");
}

static bool read_float_matrix(struct weights *weights, const struct onnx_node *node) {
    struct arena *arena = weights->context->arena;
    const struct onnx_initializer *tensor = find(weights, onnx_input(node, 1));
    const struct stored *matrix = NULL;
    if (tensor == NULL || tensor->rank != 2 || has_nibbles(tensor)) {
        return true;
    }
    return take_array(weights, tensor->name, &matrix) && matrix != NULL &&
           tensor_set_add(weights->context, weights->set,
                          transposed_new(arena, module_name(arena, node, ".weight"), matrix));
}

// What the two quantized operators share. Their codes, scales and zeros are at these inputs.
static struct quantized_node *add_quantized(struct weights *weights, const struct onnx_node *node,
                                            size_t codes_input, int64_t rows, int64_t columns) {
    struct arena *arena = weights->context->arena;
    struct quantized_node *made = arena_push(arena, weights->quantized, weights->quantized_count);
    struct packed *packed = &made->packed;
    const int64_t bits = onnx_attribute(node, "bits", 4);
    const struct stored *zeros = NULL;
    if (!take_array(weights, onnx_input(node, codes_input), &packed->codes.array) ||
        !take_array(weights, onnx_input(node, 2), &packed->scales) ||
        !take_array(weights, onnx_input(node, 3), &zeros)) {
        return NULL;
    }
    packed->group_columns = onnx_attribute(node, "block_size", 128);
    if ((bits != 2 && bits != 4 && bits != 8) || packed->codes.array == NULL ||
        !array_is(packed->codes.array, DTYPE_U8) || packed->scales == NULL ||
        packed->group_columns < 1 || packed->group_columns > ELEMENT_LIMIT || columns < 1 ||
        columns > ELEMENT_LIMIT || onnx_attribute(node, "weight_prepacked", 0) != 0) {
        error_set(weights->context->error, FAULT_INPUT,
                  "its weights are not plain blocks of 2, 4 or 8 bits (prepacked ones cannot be "
                  "read)");
        return NULL;
    }
    made->place = (struct stored){
        .name = module_name(arena, node, ".weight"), .rank = 2, .shape = {rows, columns}};
    packed->rows = rows;
    packed->columns = columns;
    packed->groups = divide_up(columns, packed->group_columns);
    packed->codes.bits = (int)bits;
    if (zeros == NULL) {
        packed->zero = 1 << (bits - 1);
    } else if (array_is(zeros, DTYPE_U8)) {
        packed->zero_fields = (struct fields){.array = zeros, .bits = (int)bits};
    } else {
        packed->zero_values = zeros;
    }
    return made;
}

static bool read_quantized_matrix(struct weights *weights, const struct onnx_node *node) {
    struct arena *arena = weights->context->arena;
    struct quantized_node *made =
        add_quantized(weights, node, 1, onnx_attribute(node, "N", 0), onnx_attribute(node, "K", 0));
    const struct stored *bias = NULL;
    return made != NULL && take_array(weights, onnx_input(node, 4), &made->group_indices) &&
           take_array(weights, onnx_input(node, 5), &bias) &&
           (bias == NULL ||
            tensor_set_add(weights->context, weights->set,
                           stored_renamed(arena, bias, module_name(arena, node, ".bias"))));
}

// An embedding that is the head's matrix has no initializer of its own, and is passed over.
static bool read_quantized_embedding(struct weights *weights, const struct onnx_node *node) {
    const struct onnx_initializer *data = find(weights, onnx_input(node, 0));
    if (data == NULL) {
        return true;
    }
    if (data->rank != 2 || onnx_attribute(node, "gather_axis", 0) != 0 ||
        onnx_attribute(node, "quantize_axis", 1) != 1) {
        return fail(weights->context->error, FAULT_INPUT, "only rows of a matrix can be gathered");
    }
    const int64_t bits = onnx_attribute(node, "bits", 4);
    const int64_t per_element = has_nibbles(data) || bits < 1 ? 1 : 8 / bits;
    struct quantized_node *made =
        add_quantized(weights, node, 0, data->shape[0], data->shape[1] * per_element);
    if (made != NULL && data->data_type == ONNX_UINT4) {
        made->packed.zero = 0;
    } else if (made != NULL && data->data_type == ONNX_INT4) {
        made->packed.codes.is_signed = made->packed.zero_fields.is_signed = true;
    }
    return made != NULL;
}

static bool read_node(struct weights *weights, const struct onnx_node *node) {
    if (onnx_attribute(node, "interleaved", 0) != 0 ||
        onnx_attribute(node, "rotary_interleaved", 0) != 0) {
        return fail(weights->context->error, FAULT_INPUT,
                    "interleaved rotary embeddings are not supported");
    }
    if (equals(node->operation, "MatMul")) {
        return read_float_matrix(weights, node);
    }
    if (equals(node->operation, "MatMulNBits")) {
        return read_quantized_matrix(weights, node);
    }
    if (equals(node->operation, "GatherBlockQuantized")) {
        return read_quantized_embedding(weights, node);
    }
    const char *refused[] = {"DequantizeLinear",
                             "MatMulInteger",
                             "MatMulIntegerToFloat",
                             "DynamicQuantizeMatMul",
                             "MatMulBnb4",
                             "QLinearMatMul",
                             "QMoE"};
    for (size_t index = 0; index < COUNT_OF(refused); index++) {
        if (equals(node->operation, refused[index])) {
            return fail(weights->context->error, FAULT_INPUT,
                        "quantization with %s is not supported, only with MatMulNBits",
                        node->operation);
        }
    }
    return true;
}

static bool finish_quantized(struct context *context, void *nodes, size_t index) {
    struct quantized_node *node = (struct quantized_node *)nodes + index;
    if (node->group_indices == NULL ||
        packed_read_groups(context, node->group_indices, &node->packed)) {
        node->weight = packed_new(context, node->place, node->packed);
    }
    return node->weight != NULL;
}

// Rotary tables follow from the config.
static bool is_plumbing(const struct onnx_initializer *tensor) {
    struct stored place = {.rank = tensor->rank};
    memcpy(place.shape, tensor->shape, sizeof place.shape);
    const struct dtype *dtype = dtype_of(tensor);
    return !ends_with(tensor->name, ".weight") && !ends_with(tensor->name, ".bias") &&
           (stored_count(&place) <= CONSTANT_ELEMENTS || tensor->name[0] == '\0' ||
            starts_with(tensor->name, "cos_cache") || starts_with(tensor->name, "sin_cache") ||
            strstr(tensor->name, "/rotary_emb/") != NULL ||
            (dtype != NULL && (dtype->id == DTYPE_I64 || dtype->id == DTYPE_BOOL)));
}

static bool read_weights(struct weights *weights) {
    struct context *context = weights->context;
    const struct onnx_graph *graph = &weights->graph;
    for (size_t index = 0; index < graph->node_count; index++) {
        if (!read_node(weights, &graph->nodes[index])) {
            return fail_within(context->error, "node %s", graph->nodes[index].name);
        }
    }
    if (!run_each(context, weights->quantized_count, weights->file->is_remote, finish_quantized,
                  weights->quantized)) {
        return false;
    }
    for (size_t index = 0; index < weights->quantized_count; index++) {
        if (!tensor_set_add(context, weights->set, weights->quantized[index].weight)) {
            return false;
        }
    }
    for (size_t index = 0; index < graph->initializer_count; index++) {
        const struct stored *array = NULL;
        if (!weights->is_used[index] && !is_plumbing(&graph->initializers[index]) &&
            !(take_array(weights, graph->initializers[index].name, &array) && array != NULL &&
              tensor_set_add(context, weights->set, array))) {
            return false;
        }
    }
    return true;
}

bool onnx_weights_read(struct context *context, struct folder *folder, const char *name,
                       struct tensor_set *set) {
    const char *slash = strrchr(name, '/');
    struct weights weights = {
        .context = context,
        .folder = folder,
        .file = folder_open(context, folder, name),
        .directory = arena_copy(context->arena, name, slash == NULL ? 0 : slash + 1 - name),
        .set = set,
    };
    if (weights.file == NULL || !onnx_graph_read(context, weights.file, &weights.graph)) {
        return false;
    }
    weights.is_used = arena_new(context->arena, bool, weights.graph.initializer_count);
    return read_weights(&weights) || fail_within(context->error, "%s", weights.file->name);
}
