#include "gguf/reader.h"

#include <inttypes.h>
#include <string.h>

#include "gguf/format.h"
#include "gguf/header_reader.h"

// What the names of a set's files share: all before the number, and a URL's query after it.
struct set_name {
    const char *stem;
    const char *tail;
};

static bool parse_set_name(struct arena *arena, const char *name, size_t index, size_t count,
                           struct set_name *set) {
    const char *ending = gguf_split_name(arena, "", index, count);
    const char *last = NULL;
    for (const char *found = name; (found = strstr(found, ending)) != NULL; found++) {
        last = found;
    }
    if (last != NULL) {
        *set = (struct set_name){arena_copy(arena, name, (size_t)(last - name)),
                                 last + strlen(ending)};
    }
    return last != NULL;
}

static const char *member_name(struct arena *arena, struct set_name set, int index, int count) {
    return arena_format(arena, "%s%s", gguf_split_name(arena, set.stem, index, count), set.tail);
}

static bool proofs_differ(const struct metadata *a, const struct metadata *b, const char *key) {
    const char *first = metadata_string(a, key, "");
    const char *second = metadata_string(b, key, "");
    bool have_one_method = strncmp(first, second, strcspn(first, ":") + 1) == 0;
    return (have_one_method || *first == '\0' || *second == '\0') && !equals(first, second);
}

static bool read_member(struct context *context, const struct sibling_opener *siblings,
                        struct set_name set, int index, struct model *model) {
    const char *name = member_name(context->arena, set, index, model->split_count);
    struct bytes *bytes = siblings->open(context, name, siblings->user);
    if (bytes == NULL) {
        error_append(context->error, "; all %d splits must lie side by side", model->split_count);
        return fail_within(context->error, "%s: split %d is missing", model->name, index + 1);
    }
    struct metadata metadata = {0};
    if (!gguf_read_header(context, bytes, index, &metadata, model)) {
        return false;
    }
    if (metadata_integer(&metadata, GGUF_SPLIT_NUMBER, -1) != index ||
        metadata_integer(&metadata, GGUF_SPLIT_COUNT, model->split_count) != model->split_count) {
        return fail(context->error, FAULT_INPUT,
                    "%s: is not split %d of %d, by its own keys; get the whole set again",
                    bytes->name, index + 1, model->split_count);
    }
    bool plans_differ = proofs_differ(&model->metadata, &metadata, GGUF_SPLIT_PLAN);
    if (plans_differ || proofs_differ(&model->metadata, &metadata, GGUF_SPLIT_SOURCE)) {
        return fail(context->error, FAULT_INPUT,
                    "%s: was made %s than the set's first file; make every part again with one "
                    "command, and pin a Hub repo as hf://org/model@COMMIT",
                    bytes->name,
                    plans_differ ? "with other types, importance or options"
                                 : "from other weights");
    }
    return true;
}

static bool read_other_splits(struct context *context, const struct sibling_opener *siblings,
                              int64_t count, struct model *model) {
    struct error *error = context->error;
    int64_t number = metadata_integer(&model->metadata, GGUF_SPLIT_NUMBER, -1);
    if (count > GGUF_MOST_SPLITS || number < 0 || number >= count) {
        return fail(error, FAULT_INPUT, "%s: has impossible split keys; download it again",
                    model->name);
    }
    if (number != 0) {
        return fail(error, FAULT_INPUT,
                    "%s: is split %" PRId64 " of %" PRId64 "; name the first, which ends in %s",
                    model->name, number + 1, count, gguf_split_name(context->arena, "", 0, count));
    }
    struct set_name set;
    if (!parse_set_name(context->arena, siblings->first_name, 0, (size_t)count, &set)) {
        return fail(error, FAULT_INPUT,
                    "%s: is the first of %" PRId64 " splits, so its name must end in %s",
                    model->name, count, gguf_split_name(context->arena, "", 0, count));
    }
    model->split_count = (int)count;
    for (int index = 1; index < count; index++) {
        if (!read_member(context, siblings, set, index, model)) {
            return false;
        }
    }
    int64_t expected = metadata_integer(&model->metadata, GGUF_SPLIT_TENSORS, -1);
    return expected == (int64_t)model->tensor_count ||
           fail(error, FAULT_INPUT,
                "%s: its splits hold %zu tensors, but %s says %" PRId64 "; get the whole set again",
                model->name, model->tensor_count, GGUF_SPLIT_TENSORS, expected);
}

bool gguf_read_model(struct context *context, struct bytes *first,
                     const struct sibling_opener *siblings, struct model *model) {
    *model = (struct model){.name = first->name};
    return gguf_read_header(context, first, 0, &model->metadata, model) &&
           (siblings == NULL || gguf_read_siblings(context, siblings, model));
}

bool gguf_read_siblings(struct context *context, const struct sibling_opener *siblings,
                        struct model *model) {
    int64_t count = metadata_integer(&model->metadata, GGUF_SPLIT_COUNT, 0);
    if (count > 1 && !read_other_splits(context, siblings, count, model)) {
        return false;
    }
    gguf_remove_split_keys(context->arena, &model->metadata);
    return true;
}

bool gguf_has_magic(struct bytes *bytes, bool *has_magic, struct error *error) {
    char magic[GGUF_MAGIC_BYTES] = {0};
    bool ok = bytes->size < sizeof magic || bytes_read(bytes, 0, sizeof magic, magic, error);
    *has_magic = memcmp(magic, GGUF_MAGIC, sizeof magic) == 0;
    return ok;
}

bool gguf_read_values(struct context *context, const struct tensor *tensor, int64_t first,
                      int64_t count, void *blocks) {
    const struct stored *stored = tensor->pieces[0].view.stored;
    return keep_going(context->listener, context->error) &&
           bytes_read(stored->bytes, stored->offset + type_bytes(tensor->type, first),
                      type_bytes(tensor->type, count), blocks, context->error);
}
