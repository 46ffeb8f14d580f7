// Keys, names and shapes beside the source's.
#include <fnmatch.h>
#include <math.h>

#include "core/support/numbers.h"
#include "validate/checks.h"

#define NUMBER_TOLERANCE 1e-5

enum verdict {
    PASS,
    WARN,
    FAIL
};

// The first row that matches a key decides. The model's own keys are matched as "model.KEY".
static const struct key_rule {
    const char *pattern;
    struct {
        enum verdict differs;
        enum verdict missing;
    } gguf, checkpoint;
} key_rules[] = {
    {"general.architecture", .gguf = {FAIL, FAIL}, .checkpoint = {FAIL, FAIL}},
    {"model.rope.scaling.type", .gguf = {FAIL, FAIL}, .checkpoint = {FAIL, WARN}},
    {"model.rope.freq_base", .gguf = {FAIL, FAIL}, .checkpoint = {FAIL, WARN}},
    {"model.context_length", .gguf = {WARN, FAIL}, .checkpoint = {WARN, PASS}},
    {"model.*", .gguf = {FAIL, FAIL}, .checkpoint = {FAIL, PASS}},
    {"prism.hadamard.*", .gguf = {FAIL, FAIL}, .checkpoint = {FAIL, FAIL}},
    {"tokenizer.ggml.tokens", .gguf = {FAIL, FAIL}, .checkpoint = {FAIL, FAIL}},
    {"tokenizer.ggml.merges", .gguf = {FAIL, FAIL}, .checkpoint = {FAIL, WARN}},
    {"tokenizer.ggml.[be]os_token_id", .gguf = {FAIL, FAIL}, .checkpoint = {WARN, WARN}},
    // Several names stand for one pre-tokenizer, and converters type added tokens differently.
    {"tokenizer.ggml.*", .gguf = {FAIL, FAIL}, .checkpoint = {PASS, PASS}},
    {"tokenizer.chat_template*", .gguf = {WARN, WARN}, .checkpoint = {WARN, WARN}},
};

// A scalar stands for every item of a per-layer array.
static size_t item_index(const struct value *value, size_t index) {
    return value->is_array ? index : 0;
}

static bool items_agree(const struct value *a, const struct value *b, size_t index) {
    double numbers[2];
    struct text texts[2];
    if (value_number(a, item_index(a, index), &numbers[0]) &&
        value_number(b, item_index(b, index), &numbers[1])) {
        bool is_float = a->type == VALUE_F32 || a->type == VALUE_F64;
        return numbers[0] == numbers[1] ||
               (is_float && fabs(numbers[0] - numbers[1]) <= NUMBER_TOLERANCE * fabs(numbers[0]));
    }
    return value_text(a, item_index(a, index), &texts[0]) &&
           value_text(b, item_index(b, index), &texts[1]) && text_equals(texts[0], texts[1]);
}

static const char *item_text(struct arena *arena, const struct value *value, size_t index) {
    double number = 0;
    struct text text;
    if (value_number(value, item_index(value, index), &number)) {
        return arena_format(arena, "%.9g", number);
    }
    if (value_text(value, item_index(value, index), &text)) {
        return arena_format(arena, "\"%.60s%s\"", text.data, text.size > 60 ? "..." : "");
    }
    return "absent";
}

// NULL if the values agree.
static const char *describe_difference(struct arena *arena, const struct value *own,
                                       const struct value *wanted) {
    if (own == NULL) {
        return wanted->is_array ? "is missing, but the source has it"
                                : arena_format(arena, "is missing, but the source has %s",
                                               item_text(arena, wanted, 0));
    }
    size_t count = MAX(own->count, wanted->count);
    for (size_t index = 0; index < count; index++) {
        if (!items_agree(own, wanted, index)) {
            const char *item = count > 1 ? arena_format(arena, "item %zu ", index) : "";
            return arena_format(arena, "%sis %s, but the source has %s", item,
                                item_text(arena, own, index), item_text(arena, wanted, index));
        }
    }
    return NULL;
}

static void check_key(struct report *report, const struct metadata_entry *entry, const char *prefix,
                      bool is_checkpoint) {
    const char *name =
        starts_with(entry->key, prefix)
            ? arena_format(report->arena, "model.%s", entry->key + text_of(prefix).size)
            : entry->key;
    const struct key_rule *rule = key_rules;
    while (rule < key_rules + COUNT_OF(key_rules) && fnmatch(rule->pattern, name, 0) != 0) {
        rule++;
    }
    if (rule == key_rules + COUNT_OF(key_rules)) {
        return;
    }
    const struct value *own = metadata_get(&report->model->metadata, entry->key);
    __auto_type verdicts = is_checkpoint ? rule->checkpoint : rule->gguf;
    enum verdict verdict = own == NULL ? verdicts.missing : verdicts.differs;
    const char *difference =
        verdict == PASS ? NULL : describe_difference(report->arena, own, &entry->value);
    if (difference != NULL) {
        report_add(report, CHECK_SOURCE, verdict == FAIL ? SEVERITY_ERROR : SEVERITY_WARNING,
                   "key-differs", entry->key, "%s", difference);
    }
}

void check_source(struct report *report, const struct model *source, bool is_checkpoint) {
    const struct model *model = report->model;
    report->has_run[CHECK_SOURCE] = true;
    const char *prefix = arena_format(
        report->arena, "%s.", metadata_string(&source->metadata, "general.architecture", ""));
    for (size_t index = 0; index < source->metadata.count; index++) {
        check_key(report, &source->metadata.entries[index], prefix, is_checkpoint);
    }
    for (size_t index = 0; index < source->tensor_count; index++) {
        const struct tensor *wanted = &source->tensors[index];
        const struct tensor *own = model_tensor(model, wanted->name);
        if (own == NULL) {
            report_add(report, CHECK_SOURCE, SEVERITY_ERROR, "lost-tensor", wanted->name,
                       "is missing, but the source has it");
        } else if (!tensors_have_one_shape(own, wanted)) {
            report_add(report, CHECK_SOURCE, SEVERITY_ERROR, "shape-differs", wanted->name,
                       "has the shape %s, but the source's is %s",
                       tensor_shape_text(report->arena, own),
                       tensor_shape_text(report->arena, wanted));
        } else if (!types_are_comparable(own->type, tensor_exact_type(wanted))) {
            report_add(report, CHECK_SOURCE, SEVERITY_WARNING, "type-differs", wanted->name,
                       "is %s, but the source's is %s, so it was not compared", own->type->name,
                       tensor_exact_type(wanted)->name);
        }
    }
    for (size_t index = 0; index < model->tensor_count; index++) {
        if (model_tensor(source, model->tensors[index].name) == NULL) {
            report_add(report, CHECK_SOURCE, SEVERITY_WARNING, "added-tensor",
                       model->tensors[index].name, "is not in the source, so it was not compared");
        }
    }
}
