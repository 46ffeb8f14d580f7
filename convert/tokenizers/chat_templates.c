#include "convert/tokenizers/chat_templates.h"

#include <ctype.h>
#include <string.h>

#define DEFAULT_KEY "tokenizer.chat_template"
#define NAMED_FOLDER "additional_chat_templates/"
#define LONGEST_NAME 128

struct templates {
    struct arena *arena;
    struct metadata *metadata;
    struct text *names;
    size_t count;
};

static void add(struct templates *templates, const char *name, struct text template) {
    struct arena *arena = templates->arena;
    const char *key = DEFAULT_KEY;
    if (!equals(name, "default")) {
        char *plain = arena_copy(arena, name, strnlen(name, LONGEST_NAME));
        for (char *at = plain; *at != '\0'; at++) {
            *at = isascii(*at) && isalnum((uint8_t)*at) ? *at : '_';
        }
        key = arena_format(arena, DEFAULT_KEY ".%s", plain);
        if (metadata_get(templates->metadata, key) == NULL) {
            *arena_push(arena, templates->names, templates->count) = text_of(plain);
        }
    }
    template.data = arena_copy(arena, template.data, template.size);
    metadata_set_scalar(arena, templates->metadata, key, VALUE_STRING, &template);
}

// "template", [{"name", "template"}] or {"name": "template"}.
static void add_from_json(struct context *scratch, const cJSON *item, struct templates *templates) {
    if (cJSON_IsString(item)) {
        add(templates, "default", json_text(scratch->arena, item->valuestring));
    }
    const cJSON *entry = NULL;
    cJSON_ArrayForEach(entry, item) {
        const bool is_member = entry->string != NULL;
        const char *name = is_member ? entry->string : json_get_string(entry, "name");
        const char *template =
            is_member ? cJSON_GetStringValue(entry) : json_get_string(entry, "template");
        if (name != NULL && name[0] != '\0' && template != NULL) {
            add(templates, name, json_text(scratch->arena, template));
        } else {
            note(scratch->listener, NOTE_WARNING, "a chat template lacks its name or its text");
        }
    }
}

static bool add_file(struct context *scratch, struct folder *folder, const char *file,
                     const char *name, struct templates *templates) {
    struct text template;
    if (!folder_read_text(scratch, folder, file, &template)) {
        return false;
    }
    add(templates, name, template);
    return true;
}

static bool add_default(struct context *scratch, const struct tokenizer_files *files,
                        struct templates *templates) {
    if (folder_has(files->folder, "chat_template.jinja")) {
        return add_file(scratch, files->folder, "chat_template.jinja", "default", templates);
    }
    const cJSON *processor = NULL;
    if (!folder_read_json(scratch, files->folder, "chat_template.json", &processor)) {
        return false;
    }
    const cJSON *item = json_get(processor, "chat_template");
    add_from_json(scratch, item != NULL ? item : json_get(files->config, "chat_template"),
                  templates);
    return true;
}

bool chat_templates_convert(struct context *scratch, const struct tokenizer_files *files,
                            struct arena *arena, struct metadata *metadata) {
    struct templates templates = {.arena = arena, .metadata = metadata};
    if (!add_default(scratch, files, &templates)) {
        return false;
    }
    for (size_t index = 0; index < files->folder->file_count; index++) {
        const char *file = files->folder->files[index];
        if (!starts_with(file, NAMED_FOLDER) || !ends_with(file, ".jinja")) {
            continue;
        }
        const char *start = file + strlen(NAMED_FOLDER);
        const char *name = arena_copy(scratch->arena, start, strlen(start) - strlen(".jinja"));
        if (name[0] != '\0' && !add_file(scratch, files->folder, file, name, &templates)) {
            return false;
        }
    }
    if (templates.count > 0) {
        metadata_set_array(arena, metadata, "tokenizer.chat_templates", VALUE_STRING,
                           templates.names, templates.count);
    }
    return true;
}
