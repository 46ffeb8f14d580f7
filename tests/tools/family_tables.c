// family_tables
//
// Prints the families, and the parts that they extend, as JSON: each with its own rows, unmerged. A
// row is its name, its expressions, and its patterns, in which only {…} is an expression.
#include <stdio.h>

#include "cli/program.h"
#include "convert/families/engine/slots.h"
#include "core/support/json.h"

#define TEXTS(...)                                                                                 \
    (const char *[]){__VA_ARGS__}, sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *)

static void add_texts(cJSON *row, const char *key, const char *const *texts, size_t count) {
    cJSON *list = cJSON_AddArrayToObject(row, key);
    for (size_t index = 0; index < count; index++) {
        if (texts[index] != NULL) {
            cJSON_AddItemToArray(list, cJSON_CreateString(texts[index]));
        }
    }
}

static cJSON *add_row(cJSON *rows, const char *table, const char *name,
                      const char *const *expressions, size_t count) {
    cJSON *row = json_add_object(rows);
    cJSON_AddStringToObject(row, "table", table);
    cJSON_AddStringToObject(row, "name", name);
    add_texts(row, "expressions", expressions, count);
    return row;
}

static const char *shape_of(const struct tensor_rule *rule) {
    return rule->source != NULL || rule->steps != NULL ? slot_shape_expression(rule) : NULL;
}

#define FOR_EACH_ROW(table) for (__auto_type row = (table); row != NULL && row->name != NULL; row++)

static void add_rows(cJSON *rows, const struct family *family) {
    add_row(rows, "when", "", TEXTS(family->when));
    FOR_EACH_ROW(family->defaults) {
        add_row(rows, "defaults", row->name, TEXTS(row->value));
    }
    FOR_EACH_ROW(family->terms) {
        add_row(rows, "terms", row->name, TEXTS(row->value));
    }
    FOR_EACH_ROW(family->keys) {
        add_row(rows, "keys", row->name, TEXTS(row->value));
    }
    FOR_EACH_ROW(family->tensors) {
        cJSON *added = add_row(
            rows, "tensors", row->name,
            TEXTS(row->when, row->steps, row->bias, row->layers, row->stack, shape_of(row)));
        add_texts(added, "patterns", TEXTS(row->source));
    }
    FOR_EACH_ROW(family->limits) {
        cJSON *added = add_row(rows, "limits", row->name,
                               TEXTS(row->holds, row->reason != NULL ? row->name : NULL));
        add_texts(added, "patterns", TEXTS(row->reason));
    }
    FOR_EACH_ROW(family->drops) {
        add_texts(add_row(rows, "drops", row->name, TEXTS(row->when)), "patterns",
                  TEXTS(row->name, row->notice));
    }
    FOR_EACH_ROW(family->renames) {
        add_texts(add_row(rows, "renames", row->name, TEXTS(NULL)), "patterns", TEXTS(row->to));
    }
}

// Returns the name under which it is in `all`.
static const char *add_family(struct arena *arena, cJSON *all, const struct family *family) {
    const char *id = arena_format(arena, "%p", (const void *)family);
    if (json_get(all, id) == NULL) {
        cJSON *entry = cJSON_AddObjectToObject(all, id);
        json_add_text(arena, entry, "title", family->title);
        add_rows(cJSON_AddArrayToObject(entry, "rows"), family);
        cJSON *bases = cJSON_AddArrayToObject(entry, "extends");
        for (size_t index = 0; index < FAMILY_MAX_BASES && family->extends[index] != NULL;
             index++) {
            cJSON_AddItemToArray(
                bases, cJSON_CreateString(add_family(arena, all, family->extends[index])));
        }
    }
    return id;
}

static bool run(struct program *program, void *user) {
    (void)user;
    struct context *context = program->context;
    cJSON *all = json_new_object(context->arena);
    for (const struct family *const *family = families; *family != NULL; family++) {
        add_family(context->arena, all, *family);
    }
    return puts(json_print(context->arena, all)) >= 0;
}

int main(int argc, char **argv) {
    const struct command command = {.name = "family_tables", .usage = "", .summary = ""};
    return program_main(&command, argc, argv, run, NULL);
}
