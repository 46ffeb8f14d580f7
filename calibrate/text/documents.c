#include "calibrate/text/documents.h"

#include <stdlib.h>
#include <string.h>

#include "calibrate/runtime/chat_template.h"
#include "core/support/json.h"
#include "core/support/numbers.h"
#include "core/support/path.h"
#include "core/system/system.h"

// No tokenizer spells more than this with an average token.
#define MOST_BYTES_PER_TOKEN 16

#define EMBED_TEXT(name)                                                                           \
    __asm__(".pushsection " CONSTANTS_SECTION "\ningot_text_" #name ":\n"                          \
            ".incbin \"calibrate/text/" #name ".jsonl\"\n.byte 0\n.popsection");                   \
    extern const char name##_text[] __asm__("ingot_text_" #name)                                   \
        __attribute__((visibility("hidden")));
EMBED_TEXT(prose)
EMBED_TEXT(chats)
EMBED_TEXT(code)
EMBED_TEXT(mathematics)
EMBED_TEXT(languages)
EMBED_TEXT(informal)
EMBED_TEXT(literature)
EMBED_TEXT(reference)
EMBED_TEXT(libraries)
EMBED_TEXT(tasks)

struct line {
    struct text text;
    size_t number;
    double place; // how far through its file it lies
};

struct lines {
    struct line *items;
    size_t count;
};

static void add_lines(struct arena *arena, const char *text, size_t most_bytes,
                      struct lines *lines) {
    size_t size = strlen(text);
    for (size_t start = 0, number = 1; start < MIN(size, most_bytes); number++) {
        size_t length = strcspn(text + start, "\n");
        if (strspn(text + start, " \t") < length) {
            *arena_push(arena, lines->items, lines->count) =
                (struct line){{arena_copy(arena, text + start, length), length},
                              number,
                              ((double)start + (double)length / 2) / (double)size};
        }
        start += length + 1;
    }
}

static int compare_lines(const void *left, const void *right) {
    const struct line *a = left;
    const struct line *b = right;
    return (a->place > b->place) - (a->place < b->place);
}

// The kinds are mixed evenly, so that any start of the text has them all.
static struct lines own_lines(struct arena *arena) {
    const char *files[] = {prose_text,     chats_text,    code_text,       mathematics_text,
                           languages_text, informal_text, literature_text, reference_text,
                           libraries_text, tasks_text};
    struct lines lines = {0};
    for (size_t index = 0; index < COUNT_OF(files); index++) {
        add_lines(arena, files[index], SIZE_MAX, &lines);
    }
    qsort(lines.items, lines.count, sizeof *lines.items, compare_lines);
    return lines;
}

static bool is_json_lines(struct arena *arena, const struct calibration_text *text) {
    const char *start = text->text.data + strspn(text->text.data, " \t\n");
    size_t length = strcspn(start, "\n");
    struct error ignored;
    return ends_with(text->name, ".jsonl") || ends_with(text->name, ".json") ||
           (*start == '{' && json_parse(&(struct context){arena, &ignored, NULL}, "",
                                        (struct text){arena_copy(arena, start, length), length}));
}

static struct text plain_chat(struct arena *arena, const cJSON *messages) {
    const char *text = "";
    const cJSON *message = NULL;
    cJSON_ArrayForEach(message, messages) {
        const char *content = json_get_string(message, "content");
        if (content != NULL && *content != '\0') {
            text = arena_format(arena, "%s%s: %s\n\n", text, json_get_string(message, "role"),
                                json_text(arena, content).data);
        }
    }
    return text_of(text);
}

// Gives a line's text, and for a chat also its JSON.
static bool read_line(struct context *context, const char *name, const struct line *line,
                      struct text *text, const char **chat) {
    name = arena_format(context->arena, "%s, line %zu", name, line->number);
    const cJSON *tree = json_parse(context, name, line->text);
    const char *string = json_get_string(tree, "text");
    const cJSON *messages = json_get(tree, "messages");
    bool is_chat = cJSON_IsArray(messages) && messages->child != NULL;
    const cJSON *message = NULL;
    cJSON_ArrayForEach(message, messages) {
        is_chat = is_chat && json_get_string(message, "role") != NULL;
    }
    if (!is_chat && string == NULL) {
        if (tree != NULL) {
            error_set(context->error, FAULT_INPUT, "%s: is neither a text nor a chat", name);
        }
        error_append(context->error, "; each line must be {\"text\": ...} or {\"messages\": "
                                     "[{\"role\": ..., \"content\": ...}, ...]}");
        return false;
    }
    *text = is_chat ? plain_chat(context->arena, messages) : json_text(context->arena, string);
    *chat = is_chat ? line->text.data : NULL;
    return true;
}

static bool read_lines(struct context *context, const struct metadata *metadata, const char *name,
                       struct lines lines, size_t most_bytes, struct documents *documents) {
    documents->items = arena_new(context->arena, struct text, lines.count);
    const char **chats = arena_new(context->arena, const char *, lines.count);
    for (size_t bytes = 0; documents->count < lines.count && bytes < most_bytes;) {
        size_t index = documents->count++;
        if (!read_line(context, name, &lines.items[index], &documents->items[index],
                       &chats[index])) {
            return false;
        }
        bytes += documents->items[index].size;
    }
    return metadata_get(metadata, CHAT_TEMPLATE_KEY) == NULL ||
           chat_template_render_all(context, metadata, chats, documents->count, documents->items);
}

bool documents_read(struct context *context, const struct metadata *metadata,
                    const struct calibration_text *text, int64_t tokens,
                    struct documents *documents) {
    struct arena *arena = context->arena;
    size_t most_bytes = (size_t)tokens * MOST_BYTES_PER_TOKEN;
    if (text->name == NULL) {
        *documents = (struct documents){.name = "Ingot's own"};
        return read_lines(context, metadata, documents->name, own_lines(arena), most_bytes,
                          documents);
    }
    *documents =
        (struct documents){.name = text_printable(arena, text_of(path_file_name(text->name)))};
    if (is_json_lines(arena, text)) {
        struct lines lines = {0};
        // A line may hold much besides its text.
        add_lines(arena, text->text.data, 16 * most_bytes, &lines);
        return read_lines(context, metadata, text->name, lines, most_bytes, documents);
    }
    size_t size = utf8_prefix_size(text->text, most_bytes);
    *arena_push(arena, documents->items, documents->count) =
        (struct text){arena_copy(arena, text->text.data, size), size};
    return true;
}
