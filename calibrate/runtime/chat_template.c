#include "calibrate/runtime/chat_template.h"

#include <string.h>

#include "calibrate/runtime/isolation.h"
#include "calibrate/runtime/jinja.h"
#include "core/support/json.h"
#include "core/support/numbers.h"

#define MOST_SECONDS 10
#define MOST_BYTES (256 * MEBIBYTE)
#define CHATS_PER_CALL 32

struct rendering {
    const char *source;
    const char *variables;
};

static bool render(struct context *context, const void *user, FILE *out) {
    const struct rendering *rendering = user;
    char complaint[512];
    return jinja_render(rendering->source, rendering->variables, out, complaint,
                        sizeof complaint) ||
           fail(context->error, FAULT_INPUT, "%s", complaint);
}

static bool render_isolated(struct context *context, struct rendering rendering,
                            struct text *rendered) {
    bool has_crashed = false;
    return run_isolated(context, &(struct isolated){render, &rendering, MOST_SECONDS, MOST_BYTES},
                        rendered, &has_crashed);
}

bool chat_template_parses(struct context *context, const char *source) {
    struct text nothing;
    return render_isolated(context, (struct rendering){source, NULL}, &nothing);
}

static void add_token(struct arena *arena, cJSON *variables, const struct metadata *metadata,
                      const char *name) {
    int64_t id = metadata_integer(metadata, arena_format(arena, "tokenizer.ggml.%s_id", name), -1);
    struct text token = text_of("");
    value_text(metadata_get(metadata, "tokenizer.ggml.tokens"), (size_t)id, &token);
    json_add_text(arena, variables, name, token.data);
}

static cJSON *usual_variables(struct arena *arena, const struct metadata *metadata) {
    cJSON *variables = json_new_object(arena);
    add_token(arena, variables, metadata, "bos_token");
    add_token(arena, variables, metadata, "eos_token");
    return variables;
}

static void add_message(struct arena *arena, cJSON *messages, const char *role,
                        const char *content) {
    cJSON *message = json_add_object(messages);
    json_add_text(arena, message, "role", role);
    json_add_text(arena, message, "content", content);
}

bool chat_template_render(struct context *context, const struct metadata *metadata,
                          const char *question, const char *answer, struct text *rendered) {
    struct arena *arena = context->arena;
    cJSON *variables = usual_variables(arena, metadata);
    cJSON *messages = cJSON_AddArrayToObject(variables, "messages");
    add_message(arena, messages, "user", question);
    add_message(arena, messages, "assistant", answer);
    struct rendering rendering = {metadata_string(metadata, CHAT_TEMPLATE_KEY, ""),
                                  json_print(arena, variables)};
    return render_isolated(context, rendering, rendered);
}

struct renderings {
    const char *source;
    const char *usual; // the members that every chat gets, after an opening brace
    const char *const *chats;
    size_t count;
};

// Each result ends with a NUL, and is empty if there is none.
static bool render_some(struct context *context, const void *user, FILE *out) {
    const struct renderings *renderings = user;
    for (size_t index = 0; index < renderings->count; index++) {
        const char *chat = renderings->chats[index];
        char complaint[512];
        if (chat != NULL) {
            jinja_render(
                renderings->source,
                arena_format(context->arena, "%s,%s", renderings->usual, strchr(chat, '{') + 1),
                out, complaint, sizeof complaint);
        }
        fputc('\0', out);
    }
    return true;
}

bool chat_template_render_all(struct context *context, const struct metadata *metadata,
                              const char *const *chats, size_t count, struct text *rendered) {
    char *usual = json_print(context->arena, usual_variables(context->arena, metadata));
    *strrchr(usual, '}') = '\0';
    for (size_t first = 0; first < count; first += CHATS_PER_CALL) {
        struct renderings some = {metadata_string(metadata, CHAT_TEMPLATE_KEY, ""), usual,
                                  chats + first, MIN(count - first, (size_t)CHATS_PER_CALL)};
        struct text results;
        bool has_crashed = false;
        if (!run_isolated(context, &(struct isolated){render_some, &some, MOST_SECONDS, MOST_BYTES},
                          &results, &has_crashed)) {
            note(context->listener, NOTE_DETAIL, "calibrating without the chat template: %s",
                 context->error->message);
            return context->error->fault == FAULT_INPUT;
        }
        for (size_t index = first; index < first + some.count; index++) {
            struct text result = text_of(results.data);
            rendered[index] = result.size > 0 && utf8_is_valid(result) ? result : rendered[index];
            results.data += result.size + 1;
        }
    }
    return true;
}
