#include "convert/card/front_matter.h"

#include <string.h>
#include <yaml.h>

struct builder {
    struct arena *arena;
    cJSON *open[FRONT_MATTER_MOST_DEPTH + 1]; // the first is a list of the documents
    const char *key;                          // read, and waiting for its value
    int depth;
};

static bool is_fence(const char *line) {
    if (!starts_with(line, "---")) {
        return false;
    }
    const char after = line[3 + strspn(line + 3, " \t")];
    return after == '\n' || after == '\0';
}

// NULL if there is none.
static char *cut_out(struct arena *arena, const char *card) {
    card += strspn(card, " \t\n");
    const char *start = is_fence(card) ? strchr(card, '\n') : NULL;
    for (const char *end = start; end != NULL; end = strchr(end + 1, '\n')) {
        if (is_fence(end + 1)) {
            return arena_copy(arena, start, (size_t)(end + 1 - start));
        }
    }
    return NULL;
}

static cJSON *scalar_of(const yaml_event_t *event) {
    const char *text = (const char *)event->data.scalar.value;
    const bool is_null = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                         (text[0] == '\0' || equals(text, "~") || strcasecmp(text, "null") == 0);
    return is_null ? cJSON_CreateNull() : cJSON_CreateString(text);
}

static void attach(struct builder *builder, cJSON *item) {
    cJSON *parent = builder->open[builder->depth];
    if (cJSON_IsArray(parent)) {
        cJSON_AddItemToArray(parent, item);
    } else {
        cJSON_AddItemToObject(parent, builder->key != NULL ? builder->key : "", item);
    }
    builder->key = NULL;
}

// False if the nesting is too deep.
static bool take_event(struct builder *builder, const yaml_event_t *event) {
    const bool wants_key = cJSON_IsObject(builder->open[builder->depth]) && builder->key == NULL;
    if (event->type == YAML_SCALAR_EVENT && wants_key) {
        builder->key = arena_string(builder->arena, (const char *)event->data.scalar.value);
    } else if (event->type == YAML_SCALAR_EVENT) {
        attach(builder, scalar_of(event));
    } else if (event->type == YAML_ALIAS_EVENT) {
        attach(builder, cJSON_CreateNull());
    } else if (event->type == YAML_SEQUENCE_END_EVENT || event->type == YAML_MAPPING_END_EVENT) {
        builder->depth--;
        builder->key = NULL;
    } else if (event->type == YAML_SEQUENCE_START_EVENT ||
               event->type == YAML_MAPPING_START_EVENT) {
        cJSON *item =
            event->type == YAML_MAPPING_START_EVENT ? cJSON_CreateObject() : cJSON_CreateArray();
        attach(builder, item);
        if (builder->depth == FRONT_MATTER_MOST_DEPTH) {
            return false;
        }
        builder->open[++builder->depth] = item;
    }
    return true;
}

static bool parse(struct context *context, yaml_parser_t *parser, cJSON *documents) {
    struct builder builder = {.arena = context->arena, .open = {documents}};
    for (bool is_over = false; !is_over;) {
        yaml_event_t event;
        if (!yaml_parser_parse(parser, &event)) {
            return fail(context->error, FAULT_INPUT, "its YAML is not valid at line %zu: %s",
                        parser->problem_mark.line + 1,
                        parser->problem != NULL ? parser->problem : "out of memory");
        }
        const bool is_taken = take_event(&builder, &event);
        is_over = event.type == YAML_STREAM_END_EVENT;
        yaml_event_delete(&event);
        if (!is_taken) {
            return fail(context->error, FAULT_INPUT, "its YAML nests beyond the limit of %d",
                        FRONT_MATTER_MOST_DEPTH);
        }
    }
    return true;
}

bool front_matter_read(struct context *context, struct text card, const cJSON **tree) {
    cJSON *holder = json_new_object(context->arena);
    *tree = json_new_object(context->arena);
    const char *yaml = cut_out(context->arena, card.data);
    if (yaml == NULL) {
        return true;
    }
    if (strlen(yaml) > FRONT_MATTER_MOST_BYTES) {
        return fail(context->error, FAULT_INPUT, "its YAML is larger than the limit of %s",
                    size_text(FRONT_MATTER_MOST_BYTES).text);
    }
    // YAML forbids indenting with tabs, but released cards do it.
    yaml = text_replace(context->arena, yaml, "\t", "  ");
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser)) {
        return fail(context->error, FAULT_SYSTEM, "out of memory");
    }
    yaml_parser_set_input_string(&parser, (const uint8_t *)yaml, strlen(yaml));
    cJSON *documents = cJSON_AddArrayToObject(holder, "documents");
    const bool is_parsed = parse(context, &parser, documents);
    yaml_parser_delete(&parser);
    if (is_parsed && cJSON_IsObject(documents->child)) {
        *tree = documents->child;
    }
    return is_parsed;
}
