// The fields of ONNX's messages that are read here:
//
//     Model       7 graph
//     Graph       1 node, 5 initializer
//     Node        1 input, 2 output, 3 name, 4 op_type, 5 attribute
//     Attribute   1 name, 3 i
//     Tensor      1 dims, 2 data_type, 4 float_data, 8 name, 9 raw_data, 13 external_data
//     Entry       1 key, 2 value
#include "convert/onnx/onnx_graph.h"

#include <stdlib.h>

#include "convert/containers/dtype.h"
#include "convert/containers/protobuf.h"
#include "core/support/numbers.h"

#define WINDOW_BYTES ((size_t)64 << 10)
#define FIELD_LIMIT ((size_t)1 << 24)

// The weights may lie between the fields, so the file is read through a window.
struct reader {
    struct context *context;
    struct bytes *file;
    uint8_t *window;
    uint64_t window_offset;
    size_t window_size;
    size_t field_count;
    size_t item_count;
};

typedef bool field_reader(struct reader *reader, const struct protobuf_field *field, void *message);

static bool fail_malformed(const struct reader *reader) {
    return fail(reader->context->error, FAULT_INPUT,
                "the file is truncated, damaged or not ONNX; download it again");
}

// The first `most` bytes of a range, or all of it; NULL if they cannot be read.
static const uint8_t *peek(struct reader *reader, struct protobuf_range range, uint64_t most) {
    const uint64_t end = range.begin + MIN(range.end - range.begin, most);
    if (end == range.begin) {
        return reader->window;
    }
    if (range.begin < reader->window_offset || end > reader->window_offset + reader->window_size) {
        reader->window_offset = range.begin;
        reader->window_size = MIN(reader->file->size - range.begin, WINDOW_BYTES);
        if (!bytes_read(reader->file, range.begin, reader->window_size, reader->window,
                        reader->context->error)) {
            return NULL;
        }
    }
    return reader->window + (range.begin - reader->window_offset);
}

static bool read_varint(struct reader *reader, struct protobuf_range *range, uint64_t *integer) {
    const uint8_t *head = peek(reader, *range, PROTOBUF_HEAD_BYTES);
    return head != NULL && (protobuf_take_integer(head, range, integer) || fail_malformed(reader));
}

static bool read_field(struct reader *reader, struct protobuf_range *range,
                       struct protobuf_field *field) {
    const uint8_t *head = peek(reader, *range, PROTOBUF_HEAD_BYTES);
    return head != NULL && (protobuf_take_field(head, range, field) || fail_malformed(reader));
}

static bool read_message(struct reader *reader, struct protobuf_range range, field_reader *read,
                         void *message) {
    while (range.begin < range.end) {
        struct protobuf_field field;
        if (++reader->field_count > FIELD_LIMIT || reader->item_count > ONNX_ITEM_LIMIT) {
            return fail(reader->context->error, FAULT_INPUT,
                        "the graph is larger than the limit of %zu items and %zu fields",
                        ONNX_ITEM_LIMIT, FIELD_LIMIT);
        }
        if (!read_field(reader, &range, &field) || !read(reader, &field, message)) {
            return false;
        }
    }
    return true;
}

static bool read_string(struct reader *reader, const struct protobuf_field *field,
                        const char **string) {
    const uint64_t size = field->content.end - field->content.begin;
    if (size > ONNX_NAME_LIMIT) {
        return fail(reader->context->error, FAULT_INPUT,
                    "a name is longer than the limit of %d bytes", ONNX_NAME_LIMIT);
    }
    const uint8_t *text = peek(reader, field->content, size);
    if (text != NULL) {
        *string = arena_copy(reader->context->arena, text, size);
    }
    return text != NULL;
}

static bool read_attribute(struct reader *reader, const struct protobuf_field *field,
                           void *message) {
    struct onnx_attribute *attribute = message;
    if (field->number == 3) {
        attribute->integer = (int64_t)field->integer;
    }
    return field->number != 1 || read_string(reader, field, &attribute->name);
}

static bool read_node(struct reader *reader, const struct protobuf_field *field, void *message) {
    struct onnx_node *node = message;
    struct arena *arena = reader->context->arena;
    switch (field->number) {
    case 1:
        reader->item_count++;
        return read_string(reader, field, arena_push(arena, node->inputs, node->input_count));
    case 2:
        return node->output[0] != '\0' || read_string(reader, field, &node->output);
    case 3:
        return read_string(reader, field, &node->name);
    case 4:
        return read_string(reader, field, &node->operation);
    case 5: {
        struct onnx_attribute *attribute =
            arena_push(arena, node->attributes, node->attribute_count);
        attribute->name = "";
        reader->item_count++;
        return read_message(reader, field->content, read_attribute, attribute);
    }
    default:
        return true;
    }
}

static bool read_entry(struct reader *reader, const struct protobuf_field *field, void *message) {
    const char **pair = message;
    return (field->number != 1 && field->number != 2) ||
           read_string(reader, field, &pair[field->number - 1]);
}

static bool read_external(struct reader *reader, const struct protobuf_field *field,
                          struct onnx_initializer *tensor) {
    const char *pair[2] = {"", ""};
    if (!read_message(reader, field->content, read_entry, pair)) {
        return false;
    }
    if (equals(pair[0], "location")) {
        tensor->location = pair[1];
        tensor->size = tensor->size == 0 ? UINT64_MAX : tensor->size;
    } else if (equals(pair[0], "offset") || equals(pair[0], "length")) {
        char *end = NULL;
        *(equals(pair[0], "offset") ? &tensor->offset : &tensor->size) =
            strtoull(pair[1], &end, 10);
        return (end != pair[1] && *end == '\0') || fail_malformed(reader);
    }
    return true;
}

// Sizes come one to a field, or packed into one.
static bool read_sizes(struct reader *reader, const struct protobuf_field *field,
                       struct onnx_initializer *tensor) {
    struct protobuf_range range = field->content;
    do {
        uint64_t size = field->integer;
        if (!field->is_integer && !read_varint(reader, &range, &size)) {
            return false;
        }
        if (tensor->rank < STORED_MAX_RANK) {
            tensor->shape[tensor->rank] = (int64_t)size;
        }
        if (++tensor->rank > STORED_MAX_RANK || !shape_is_sane(tensor->rank, tensor->shape)) {
            return fail(reader->context->error, FAULT_INPUT,
                        "a tensor has no valid shape (the limits are %d axes and 2^44 elements)",
                        STORED_MAX_RANK);
        }
    } while (range.begin < range.end);
    return true;
}

static bool read_tensor(struct reader *reader, const struct protobuf_field *field, void *message) {
    struct onnx_initializer *tensor = message;
    switch (field->number) {
    case 1:
        return read_sizes(reader, field, tensor);
    case 2:
        tensor->data_type = (int64_t)field->integer;
        return true;
    case 8:
        return read_string(reader, field, &tensor->name);
    case 4:
    case 9:
        if (tensor->location == NULL) {
            tensor->offset = field->content.begin;
            tensor->size = field->content.end - field->content.begin;
        }
        return true;
    case 13:
        return read_external(reader, field, tensor);
    default:
        return true;
    }
}

static bool read_graph(struct reader *reader, const struct protobuf_field *field, void *message) {
    struct onnx_graph *graph = message;
    struct arena *arena = reader->context->arena;
    if (field->number == 1) {
        struct onnx_node *node = arena_push(arena, graph->nodes, graph->node_count);
        node->name = node->operation = node->output = "";
        reader->item_count++;
        return read_message(reader, field->content, read_node, node);
    }
    if (field->number != 5) {
        return true;
    }
    struct onnx_initializer tensor = {.name = ""};
    reader->item_count++;
    if (!read_message(reader, field->content, read_tensor, &tensor)) {
        return false;
    }
    const size_t earlier =
        map_put(arena, &graph->initializer_index, text_of(tensor.name), graph->initializer_count);
    *arena_push(arena, graph->initializers, graph->initializer_count) = tensor;
    return earlier == MAP_ABSENT ||
           fail(reader->context->error, FAULT_INPUT, "there are two tensors named %s", tensor.name);
}

static bool read_model(struct reader *reader, const struct protobuf_field *field, void *graph) {
    return field->number != 7 || read_message(reader, field->content, read_graph, graph);
}

bool onnx_graph_read(struct context *context, struct bytes *file, struct onnx_graph *graph) {
    if (bytes_stand_in(file) != NULL) {
        return bytes_fail_not_a(file, "an ONNX file", context->error);
    }
    struct reader reader = {
        .context = context,
        .file = file,
        .window = arena_new(context->arena, uint8_t, WINDOW_BYTES),
    };
    *graph = (struct onnx_graph){0};
    return (read_message(&reader, (struct protobuf_range){0, file->size}, read_model, graph) &&
            (graph->initializer_count > 0 || fail_malformed(&reader))) ||
           fail_within(context->error, "%s", file->name);
}

const char *onnx_input(const struct onnx_node *node, size_t index) {
    return index < node->input_count ? node->inputs[index] : "";
}

int64_t onnx_attribute(const struct onnx_node *node, const char *name, int64_t fallback) {
    for (size_t index = 0; index < node->attribute_count; index++) {
        if (equals(node->attributes[index].name, name)) {
            return node->attributes[index].integer;
        }
    }
    return fallback;
}
