#include "convert/card/card.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "convert/card/front_matter.h"
#include "convert/card/guesses.h"
#include "convert/card/phi3_name.h"

#define MOST_SOURCES 4096

enum field_kind {
    WHOLE_NUMBER,
    NUMBER,
    TEXT,
    TEXT_LIST,
    SOURCE_LIST
};

static const char *const kind_names[] = {
    [WHOLE_NUMBER] = "a whole number",
    [NUMBER] = "a number",
    [TEXT] = "a string",
    [TEXT_LIST] = "a list of strings",
    [SOURCE_LIST] = "a list of objects",
};

// The keys in file order, each with its names in generation_config.json or in the card.
static const struct field {
    const char *key;
    enum field_kind kind;
    const char *names[3];
} fields[] = {
    {"general.sampling.sequence", TEXT, {"sequence"}},
    {"general.sampling.top_k", WHOLE_NUMBER, {"top_k"}},
    {"general.sampling.top_p", NUMBER, {"top_p"}},
    {"general.sampling.min_p", NUMBER, {"min_p"}},
    {"general.sampling.xtc_probability", NUMBER, {"xtc_probability"}},
    {"general.sampling.xtc_threshold", NUMBER, {"xtc_threshold"}},
    {"general.sampling.temp", NUMBER, {"temperature"}},
    {"general.sampling.penalty_last_n", WHOLE_NUMBER, {"penalty_last_n"}},
    {"general.sampling.penalty_repeat", NUMBER, {"penalty_repeat", "repetition_penalty"}},
    {"general.sampling.mirostat", WHOLE_NUMBER, {"mirostat"}},
    {"general.sampling.mirostat_tau", NUMBER, {"mirostat_tau"}},
    {"general.sampling.mirostat_eta", NUMBER, {"mirostat_eta"}},
    {"general.name", TEXT, {"name", "model_name"}},
    {"general.author", TEXT, {"author", "model_author", "model_creator"}},
    {"general.version", TEXT, {"version", "model_version"}},
    {"general.organization", TEXT, {"organization", "model_organization"}},
    {"general.finetune", TEXT, {"finetune", "model_finetune"}},
    {"general.basename", TEXT, {"basename", "model_basename", "model_type"}},
    {"general.description", TEXT, {"description", "model_description"}},
    {"general.quantized_by", TEXT, {NULL}},
    {"general.size_label", TEXT, {"size_label", "model_size_label"}},
    {"general.license", TEXT, {"license"}},
    {"general.license.name", TEXT, {"license_name"}},
    {"general.license.link", TEXT, {"license_link"}},
    {"general.url", TEXT, {NULL}},
    {"general.doi", TEXT, {NULL}},
    {"general.uuid", TEXT, {NULL}},
    {"general.repo_url", TEXT, {NULL}},
    {"general.source.url", TEXT, {"url", "model_url"}},
    {"general.source.doi", TEXT, {"doi", "model_doi"}},
    {"general.source.uuid", TEXT, {"uuid", "model_uuid"}},
    {"general.source.repo_url", TEXT, {"repo_url", "model_repo_url"}},
    {"general.base_models", SOURCE_LIST, {"base_model", "base_models", "base_model_sources"}},
    {"general.datasets", SOURCE_LIST, {"datasets", "dataset", "dataset_sources"}},
    {"general.tags", TEXT_LIST, {"tags", "pipeline_tag"}},
    {"general.languages", TEXT_LIST, {"languages", "language"}},
};

// Of each base model and data set.
static const char *const source_parts[] = {
    "name", "author", "version", "organization", "description", "url", "doi", "uuid", "repo_url",
};

// Where values come from, the strongest first.
struct card {
    struct arena *arena; // the model's
    struct arena *scratch;
    struct metadata *metadata;
    int64_t weights;
    const char *model_name;
    const cJSON *overrides;
    const cJSON *generation;
    const cJSON *front_matter;
    const cJSON *guesses;
};

// A list's first item, or a lone value as a list of one.
static const cJSON *first_of(const cJSON *value) {
    return value != NULL && cJSON_IsArray(value) ? value->child : value;
}

static const cJSON *next_of(const cJSON *value, const cJSON *item) {
    return item == value ? NULL : item->next;
}

static bool write_number(const struct card *card, const struct field *field, const cJSON *value) {
    int64_t whole = 0;
    double number = 0;
    if (field->kind == NUMBER && json_number(value, &number) && fabs(number) <= FLT_MAX) {
        metadata_set_f32(card->arena, card->metadata, field->key, (float)number);
        return true;
    }
    if (field->kind == WHOLE_NUMBER && json_integer(value, &whole) && whole == (int32_t)whole) {
        metadata_set_i32(card->arena, card->metadata, field->key, (int32_t)whole);
        return true;
    }
    return false;
}

// A list, as of two licences, is joined by commas.
static bool write_text(const struct card *card, const char *key, const cJSON *value) {
    size_t size = 0;
    for (const cJSON *item = first_of(value); item != NULL; item = next_of(value, item)) {
        if (!cJSON_IsString(item)) {
            return false;
        }
        size += strlen(item->valuestring) + 1;
    }
    char *joined = arena_new(card->arena, char, size + 1);
    char *end = joined;
    for (const cJSON *item = first_of(value); item != NULL; item = next_of(value, item)) {
        end = stpcpy(stpcpy(end, end == joined ? "" : ","), item->valuestring);
    }
    if (end != joined) {
        const struct text text = json_text(card->arena, joined);
        metadata_set_scalar(card->arena, card->metadata, key, VALUE_STRING, &text);
    }
    return true;
}

static bool append_texts(const struct card *card, const char *key, const cJSON *value) {
    const struct value *earlier = metadata_get(card->metadata, key);
    struct text *texts = NULL;
    size_t count = 0;
    for (struct text text; value_text(earlier, count, &text);) {
        *arena_push(card->arena, texts, count) = text;
    }
    bool is_all_text = true;
    for (const cJSON *item = first_of(value); item != NULL; item = next_of(value, item)) {
        is_all_text &= cJSON_IsString(item) != 0;
        if (cJSON_IsString(item)) {
            *arena_push(card->arena, texts, count) =
                json_text(card->arena, arena_string(card->arena, item->valuestring));
        }
    }
    if (count > 0) {
        metadata_set_array(card->arena, card->metadata, key, VALUE_STRING, texts, count);
    }
    return is_all_text;
}

// "general.datasets" is written as general.dataset.count, general.dataset.0.name and so on.
static bool write_sources(const struct card *card, const char *key, const cJSON *value) {
    struct arena *arena = card->arena;
    const char *stem = arena_copy(arena, key, strlen(key) - 1);
    const char *count_key = arena_format(arena, "%s.count", stem);
    uint32_t count = 0;
    bool is_valid = true;
    metadata_set_u32(arena, card->metadata, count_key, count);
    for (const cJSON *item = first_of(value); item != NULL && count < MOST_SOURCES;
         item = next_of(value, item)) {
        const cJSON *parts = cJSON_IsString(item)
                                 ? guess_source(card->scratch, item->valuestring, card->weights)
                                 : item;
        is_valid &= cJSON_IsObject(parts) != 0;
        if (parts != item && parts->child == NULL) {
            continue; // a path on someone's disk
        }
        for (size_t index = 0; index < COUNT_OF(source_parts); index++) {
            const char *part_key =
                arena_format(card->scratch, "%s.%u.%s", stem, count, source_parts[index]);
            is_valid &= write_text(card, part_key, json_get(parts, source_parts[index]));
        }
        metadata_set_u32(arena, card->metadata, count_key, ++count);
    }
    return is_valid;
}

// False if the value is of the wrong kind.
static bool write_value(const struct card *card, const struct field *field, const cJSON *value) {
    switch (field->kind) {
    case TEXT:
        return write_text(card, field->key, value);
    case TEXT_LIST:
        return append_texts(card, field->key, value);
    case SOURCE_LIST:
        return write_sources(card, field->key, value);
    default:
        return write_number(card, field, value);
    }
}

// Only the user's own values can be wrong: what the model's files get wrong is left out.
static bool write_field(const struct card *card, const struct field *field) {
    const cJSON *override = json_get(card->overrides, field->key);
    if (card->model_name != NULL && equals(field->key, "general.name")) {
        metadata_set_string(card->arena, card->metadata, field->key, card->model_name);
        return true;
    }
    if (override != NULL) {
        return write_value(card, field, override);
    }
    const cJSON *source =
        starts_with(field->key, "general.sampling.") ? card->generation : card->front_matter;
    for (size_t index = 0; index < COUNT_OF(field->names) && field->names[index] != NULL; index++) {
        const cJSON *value = json_get(source, field->names[index]);
        if (value != NULL && write_value(card, field, value) && field->kind != TEXT_LIST) {
            break;
        }
    }
    if (field->kind == TEXT && metadata_get(card->metadata, field->key) == NULL) {
        (void)write_text(card, field->key, json_get(card->guesses, field->key));
    }
    return true;
}

// A card is only a description, so a broken one does not stop the conversion.
static bool read_front_matter(struct context *context, struct folder *folder, const cJSON **tree) {
    struct text text;
    if (!folder_has(folder, "README.md") ||
        (folder_read_text(context, folder, "README.md", &text) &&
         front_matter_read(context, text, tree))) {
        return true;
    }
    if (context->error->fault != FAULT_INPUT) {
        return false;
    }
    note(context->listener, NOTE_WARNING, "the model card, README.md, is ignored: %s",
         context->error->message);
    *context->error = (struct error){0};
    return true;
}

static void warn_if_unknown(struct context *context, const char *file, const char *key) {
    struct spelling spelling = {.wanted = key};
    for (size_t index = 0; index < COUNT_OF(fields); index++) {
        if (equals(fields[index].key, key)) {
            return;
        }
        spelling_offer(&spelling, fields[index].key);
    }
    note(context->listener, NOTE_WARNING, "%s: '%.80s' is no key of a model card, and is ignored%s",
         file, key,
         spelling.best == NULL ? ""
                               : arena_format(context->arena, "; did you mean %s?", spelling.best));
}

static bool read_overrides(struct context *context, struct bytes *file, const cJSON **tree) {
    struct text text;
    if (file == NULL) {
        return true;
    }
    if (!bytes_read_text(context, file, &text) ||
        (*tree = json_parse(context, file->name, text)) == NULL) {
        return false;
    }
    if (!cJSON_IsObject(*tree)) {
        return fail(context->error, FAULT_INPUT,
                    "%s: --metadata takes an object, such as {\"general.author\": \"...\"}",
                    file->name);
    }
    for (const cJSON *member = (*tree)->child; member != NULL; member = member->next) {
        warn_if_unknown(context, file->name, member->string);
    }
    return true;
}

static bool convert(struct context *scratch, const struct card_request *request,
                    struct card *card) {
    if (!read_overrides(scratch, request->overrides, &card->overrides) ||
        !folder_read_json(scratch, request->folder, "generation_config.json", &card->generation) ||
        !read_front_matter(scratch, request->folder, &card->front_matter)) {
        return false;
    }
    for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++) {
        if (!write_field(card, field)) {
            return fail(scratch->error, FAULT_INPUT, "%s: %s must be %s",
                        request->overrides != NULL ? request->overrides->name : "--metadata",
                        field->key, kind_names[field->kind]);
        }
    }
    return true;
}

bool card_convert(struct context *context, const struct card_request *request,
                  struct model *model) {
    struct context scratch = {arena_create_scratch(context->arena), context->error,
                              context->listener};
    const char *origin = json_get_string(request->config, "_name_or_path");
    struct card card = {
        .arena = context->arena,
        .scratch = scratch.arena,
        .metadata = &model->metadata,
        .weights = count_weights(model),
        .model_name = request->model_name,
        .guesses = guess_model(scratch.arena, model, origin, request->folder->base_name),
    };
    const bool is_done = convert(&scratch, request, &card);
    arena_destroy(scratch.arena);
    if (is_done) {
        avoid_phi3_name(context, &model->metadata);
    }
    return is_done;
}
