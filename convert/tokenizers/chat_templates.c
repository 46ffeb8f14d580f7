#include "convert/tokenizers/chat_templates.h"

#include <ctype.h>
#include <string.h>

#define DEFAULT_KEY "tokenizer.chat_template"
#define DEFAULT_FILE "chat_template.jinja"
#define NAMED_FOLDER "additional_chat_templates/"
#define LONGEST_NAME 128

struct templates {
    struct arena *arena;
    struct metadata *metadata;
    struct text *names;
    size_t count;
    bool has_default;
};

// How the answers of a failed download begin.
static const char *const stand_ins[] = {
    "Entry not found",
    "Repository not found",
    "Revision not found",
    "Not Found",
    "404",
    "Invalid username or password",
    "Access to model",
    "{\"error\"",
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
    templates->has_default |= equals(name, "default");
    template.data = arena_copy(arena, template.data, template.size);
    metadata_set_scalar(arena, templates->metadata, key, VALUE_STRING, &template);
}

// Tells the user if it is not.
static bool is_template(struct context *scratch, const char *file, const char *text) {
    text += strspn(text, " \t\n");
    bool is_stand_in = ends_with(text, ".jinja") && strchr(text, '{') == NULL;
    for (size_t row = 0; row < COUNT_OF(stand_ins); row++) {
        is_stand_in |= starts_with(text, stand_ins[row]) && strstr(text, "{%") == NULL &&
                       strstr(text, "{{") == NULL;
    }
    if (is_stand_in) {
        note(
            scratch->listener, NOTE_WARNING,
            "%s holds \"%.40s\" in place of a chat template, and is passed over; download it again",
            file, text);
    } else if (*text == '\0') {
        note(scratch->listener, NOTE_WARNING,
             "the chat template in %s is empty, and is passed over", file);
    }
    return !is_stand_in && *text != '\0';
}

// "template", [{"name", "template"}] or {"name": "template"}.
static void add_from_json(struct context *scratch, const char *file, const cJSON *item,
                          struct templates *templates) {
    if (cJSON_IsString(item) && is_template(scratch, file, item->valuestring)) {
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
    if (is_template(scratch, arena_format(scratch->arena, "%s/%s", folder->name, file),
                    template.data)) {
        add(templates, name, template);
    }
    return true;
}

static bool add_default(struct context *scratch, struct folder *folder,
                        struct templates *templates) {
    static const char *const configs[] = {"chat_template.json", "tokenizer_config.json",
                                          "processor_config.json"};
    if (folder_has(folder, DEFAULT_FILE) &&
        !add_file(scratch, folder, DEFAULT_FILE, "default", templates)) {
        return false;
    }
    for (size_t row = 0; row < COUNT_OF(configs) && !templates->has_default; row++) {
        const cJSON *tree = NULL;
        if (!folder_read_json(scratch, folder, configs[row], &tree)) {
            return false;
        }
        add_from_json(scratch, arena_format(scratch->arena, "%s/%s", folder->name, configs[row]),
                      json_get(tree, "chat_template"), templates);
    }
    return true;
}

static bool add_named(struct context *scratch, struct folder *folder, struct templates *templates) {
    for (size_t index = 0; index < folder->file_count; index++) {
        const char *file = folder->files[index];
        if (!starts_with(file, NAMED_FOLDER) || !ends_with(file, ".jinja")) {
            continue;
        }
        const char *start = file + strlen(NAMED_FOLDER);
        const char *name = arena_copy(scratch->arena, start, strlen(start) - strlen(".jinja"));
        if (name[0] != '\0' && !add_file(scratch, folder, file, name, templates)) {
            return false;
        }
    }
    return true;
}

static void warn_of_stray_template(struct context *scratch, const struct folder *folder) {
    for (size_t index = 0; index < folder->file_count; index++) {
        const char *file = folder->files[index];
        if ((strstr(file, ".jinja") != NULL || ends_with(file, ".j2")) &&
            !equals(file, DEFAULT_FILE) && !starts_with(file, NAMED_FOLDER)) {
            note(scratch->listener, NOTE_WARNING,
                 "%s/%s is not read as the chat template; if it is the one, copy it to "
                 "%s/" DEFAULT_FILE,
                 folder->name, file, folder->name);
            return;
        }
    }
}

bool chat_templates_convert(struct context *scratch, const struct tokenizer_files *files,
                            struct arena *arena, struct metadata *metadata) {
    struct templates templates = {.arena = arena, .metadata = metadata};
    for (size_t index = 0; index < files->places.count && !templates.has_default; index++) {
        struct folder *folder = files->places.folders[index];
        if (!add_default(scratch, folder, &templates) || !add_named(scratch, folder, &templates)) {
            return false;
        }
        if (!templates.has_default) {
            warn_of_stray_template(scratch, folder);
        }
    }
    if (templates.count > 0) {
        metadata_set_array(arena, metadata, "tokenizer.chat_templates", VALUE_STRING,
                           templates.names, templates.count);
    }
    return true;
}
