#include "gguf/layout.h"

#include <string.h>

#include "gguf/endian.h"
#include "gguf/format.h"

// Writes a header, or with no `data` only measures it.
struct header_writer {
    char *data;
    size_t size;
    bool big_endian;
};

static void put_bytes(struct header_writer *out, const void *bytes, size_t size) {
    if (out->data != NULL && size > 0) {
        memcpy(out->data + out->size, bytes, size);
    }
    out->size += size;
}

static void put_number(struct header_writer *out, const void *number, size_t size) {
    put_bytes(out, number, size);
    if (out->data != NULL && out->big_endian) {
        swap_bytes(out->data + out->size - size, size);
    }
}

static void put_u32(struct header_writer *out, uint32_t number) {
    put_number(out, &number, sizeof number);
}

static void put_u64(struct header_writer *out, uint64_t number) {
    put_number(out, &number, sizeof number);
}

static void put_text(struct header_writer *out, struct text text) {
    put_u64(out, text.size);
    put_bytes(out, text.data, text.size);
}

static void put_entry(struct header_writer *out, const struct metadata_entry *entry) {
    const struct value *value = &entry->value;
    put_text(out, text_of(entry->key));
    if (value->is_array) {
        put_u32(out, GGUF_ARRAY);
    }
    put_u32(out, value->type);
    if (value->is_array) {
        put_u64(out, value->count);
    }
    size_t size = value_item_size(value->type);
    for (size_t index = 0; index < value->count; index++) {
        if (value->type == VALUE_STRING) {
            put_text(out, ((const struct text *)value->items)[index]);
        } else {
            put_number(out, (const char *)value->items + index * size, size);
        }
    }
}

static uint64_t padded_bytes(const struct planned_tensor *tensor, uint64_t alignment) {
    return round_up(type_bytes(tensor->type, tensor_count(tensor->source)), alignment);
}

static void put_header(struct header_writer *out, const struct plan *plan,
                       const struct metadata *metadata, const struct file_layout *file,
                       uint64_t alignment) {
    put_bytes(out, GGUF_MAGIC, GGUF_MAGIC_BYTES);
    put_u32(out, GGUF_VERSION);
    put_u64(out, file->tensor_count);
    put_u64(out, metadata->count);
    for (size_t index = 0; index < metadata->count; index++) {
        put_entry(out, &metadata->entries[index]);
    }
    uint64_t offset = 0;
    for (size_t index = 0; index < file->tensor_count; index++) {
        const struct planned_tensor *tensor = &plan->tensors[file->first_tensor + index];
        int rank = tensor->source->rank;
        while (plan->trims_shapes && rank > 1 && tensor->source->shape[rank - 1] == 1) {
            rank--;
        }
        put_text(out, text_of(tensor->name));
        put_u32(out, (uint32_t)rank);
        for (int axis = 0; axis < rank; axis++) {
            put_u64(out, (uint64_t)tensor->source->shape[axis]);
        }
        put_u32(out, tensor->type->id);
        put_u64(out, offset);
        offset += padded_bytes(tensor, alignment);
    }
}

static bool check_tensor(const struct planned_tensor *tensor, bool big_endian,
                         struct error *error) {
    if (strlen(tensor->name) > TENSOR_MAX_NAME_BYTES) {
        return fail(error, FAULT_INPUT, "has a name longer than the %d bytes that llama.cpp reads",
                    TENSOR_MAX_NAME_BYTES);
    }
    if (tensor->source->shape[0] % tensor->type->block_values != 0) {
        return fail(error, FAULT_INPUT, "its rows do not fill %s's blocks; choose another type",
                    tensor->type->name);
    }
    if (tensor->type->kind == KIND_OPAQUE && tensor->type != tensor_exact_type(tensor->source)) {
        return fail(error, FAULT_INPUT, "cannot become %s, which is only ever copied",
                    tensor->type->name);
    }
    if (big_endian && !type_has_big_endian_form(tensor->type)) {
        return fail(error, FAULT_USAGE,
                    "%s has no big-endian form; use a float type, Q8_0, Q4_0, Q4_K or Q6_K",
                    tensor->type->name);
    }
    return true;
}

static struct file_layout *add_file(struct arena *arena, struct layout *layout,
                                    size_t first_tensor) {
    struct file_layout *file = arena_push(arena, layout->files, layout->file_count);
    file->first_tensor = first_tensor;
    file->split_number = layout->split_count++;
    return file;
}

// In integers and from the plan alone, so that every machine draws the same lines.
static uint64_t work_of(const struct planned_tensor *tensor) {
    return (uint64_t)tensor_count(tensor->source) * (uint64_t)(1 + tensor->type->encoding_cost);
}

// Each file takes tensors until it is nearest to an even part of the work that is left.
static void split_by_work(struct arena *arena, size_t count, struct layout *layout) {
    const struct plan *plan = layout->plan;
    uint64_t work_left = 0;
    for (size_t index = 0; index < plan->tensor_count; index++) {
        work_left += work_of(&plan->tensors[index]);
    }
    for (size_t next = 0; count > 0; count--) {
        struct file_layout *file = add_file(arena, layout, next);
        uint64_t work = 0;
        do {
            work += work_of(&plan->tensors[next++]);
            file->tensor_count++;
        } while (plan->tensor_count - next >= count &&
                 work + work_of(&plan->tensors[next]) / 2 <= work_left / count);
        work_left -= work;
    }
}

static void split_by_limits(struct arena *arena, const struct layout_options *options,
                            uint64_t alignment, struct layout *layout) {
    const struct plan *plan = layout->plan;
    struct file_layout *file = add_file(arena, layout, 0);
    if (options->no_tensor_first_split && plan->tensor_count > 0) {
        file = add_file(arena, layout, 0);
    }
    uint64_t data_size = 0;
    for (size_t index = 0; index < plan->tensor_count; index++) {
        uint64_t size = padded_bytes(&plan->tensors[index], alignment);
        bool is_full =
            (options->split_max_bytes > 0 && data_size + size > options->split_max_bytes) ||
            (options->split_max_tensors > 0 && file->tensor_count == options->split_max_tensors);
        if (is_full && file->tensor_count > 0) {
            file = add_file(arena, layout, index);
            data_size = 0;
        }
        while (options->keep_split &&
               layout->file_count <= (size_t)plan->tensors[index].source->split) {
            file = add_file(arena, layout, index);
        }
        file->tensor_count++;
        data_size += size;
    }
}

static struct metadata file_metadata(struct arena *arena, const struct layout *layout, size_t index,
                                     const struct layout_options *options) {
    const struct metadata *own = &layout->plan->metadata;
    if (layout->file_count == 1 && !options->always_numbered) {
        return *own;
    }
    struct metadata metadata = index == 0 ? metadata_copy(arena, own) : (struct metadata){0};
    if (metadata_get(own, GGUF_ALIGNMENT) != NULL) {
        metadata_set(arena, &metadata, GGUF_ALIGNMENT, *metadata_get(own, GGUF_ALIGNMENT));
    }
    uint16_t number = (uint16_t)index;
    uint16_t count = (uint16_t)layout->file_count;
    metadata_set_scalar(arena, &metadata, GGUF_SPLIT_NUMBER, VALUE_U16, &number);
    metadata_set_i32(arena, &metadata, GGUF_SPLIT_TENSORS, (int32_t)layout->plan->tensor_count);
    metadata_set_scalar(arena, &metadata, GGUF_SPLIT_COUNT, VALUE_U16, &count);
    if (options->plan_proof != NULL) {
        metadata_set_string(arena, &metadata, GGUF_SPLIT_PLAN, options->plan_proof);
        metadata_set_string(arena, &metadata, GGUF_SPLIT_SOURCE, options->source_proof);
    }
    return metadata;
}

static bool lay_out_file(struct context *context, struct layout *layout, size_t file_index,
                         uint64_t alignment, const struct layout_options *options) {
    struct file_layout *file = &layout->files[file_index];
    struct metadata metadata = file_metadata(context->arena, layout, file_index, options);
    struct header_writer out = {.big_endian = layout->big_endian};
    put_header(&out, layout->plan, &metadata, file, alignment);
    if (out.size > GGUF_MOST_HEADER_BYTES || metadata.count > GGUF_MOST_KEYS ||
        file->tensor_count > GGUF_MOST_TENSORS) {
        return fail(context->error, FAULT_INPUT,
                    "%s: the header would be above the limits of %s, %d keys and %d tensors",
                    file->path, size_text(GGUF_MOST_HEADER_BYTES).text, GGUF_MOST_KEYS,
                    GGUF_MOST_TENSORS);
    }
    file->size = round_up(out.size, alignment);
    out.data = arena_new(context->arena, char, file->size + 1);
    out.size = 0;
    put_header(&out, layout->plan, &metadata, file, alignment);
    file->header = (struct text){out.data, file->size};
    for (size_t index = 0; index < file->tensor_count; index++) {
        size_t tensor = file->first_tensor + index;
        layout->offsets[tensor] = file->size;
        file->size += padded_bytes(&layout->plan->tensors[tensor], alignment);
    }
    layout->size += file->size;
    return true;
}

bool gguf_lay_out(struct context *context, const struct plan *plan, const char *path,
                  const struct layout_options *options, struct layout *layout) {
    struct arena *arena = context->arena;
    *layout = (struct layout){.plan = plan, .big_endian = options->big_endian};
    layout->offsets = arena_new(arena, uint64_t, plan->tensor_count);
    uint64_t alignment = 0;
    if (!gguf_alignment(&plan->metadata, &alignment, context->error)) {
        return fail_within(context->error, "%s", path);
    }
    for (size_t index = 0; index < plan->tensor_count; index++) {
        if (!check_tensor(&plan->tensors[index], options->big_endian, context->error)) {
            return fail_within(context->error, "%s: tensor %s", path, plan->tensors[index].name);
        }
    }
    if (options->split_count > plan->tensor_count) {
        return fail(context->error, FAULT_USAGE,
                    "%s: %zu tensors cannot fill %zu files; ask for fewer", path,
                    plan->tensor_count, options->split_count);
    }
    if (options->split_count > 0) {
        split_by_work(arena, options->split_count, layout);
    } else {
        split_by_limits(arena, options, alignment, layout);
    }
    if (layout->file_count > GGUF_MOST_SPLITS) {
        return fail(context->error, FAULT_USAGE, "%s: %zu splits are too many; make them larger",
                    path, layout->file_count);
    }
    bool is_numbered = layout->file_count > 1 || options->keep_split || options->always_numbered;
    const char *stem =
        ends_with(path, ".gguf") ? arena_copy(arena, path, strlen(path) - strlen(".gguf")) : path;
    for (size_t index = 0; index < layout->file_count; index++) {
        layout->files[index].path =
            is_numbered ? gguf_split_name(arena, stem, index, layout->file_count) : path;
        if (!lay_out_file(context, layout, index, alignment, options)) {
            return false;
        }
    }
    if (options->only_part > 0) {
        layout->is_part = layout->file_count > 1;
        layout->files += options->only_part - 1;
        layout->file_count = 1;
        layout->size = layout->files->size;
    }
    return true;
}
