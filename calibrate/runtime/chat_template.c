#include "calibrate/runtime/chat_template.h"

#include "calibrate/runtime/isolation.h"
#include "calibrate/runtime/jinja.h"
#include "core/support/json.h"
#include "core/support/numbers.h"

#define MOST_SECONDS 10
#define MOST_BYTES (256 * MEBIBYTE)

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

static void add_message(struct arena *arena, cJSON *messages, const char *role,
                        const char *content) {
    cJSON *message = json_add_object(messages);
    json_add_text(arena, message, "role", role);
    json_add_text(arena, message, "content", content);
}

bool chat_template_render(struct context *context, const struct metadata *metadata,
                          const char *question, const char *answer, struct text *rendered) {
    struct arena *arena = context->arena;
    cJSON *variables = json_new_object(arena);
    add_token(arena, variables, metadata, "bos_token");
    add_token(arena, variables, metadata, "eos_token");
    cJSON *messages = cJSON_AddArrayToObject(variables, "messages");
    add_message(arena, messages, "user", question);
    add_message(arena, messages, "assistant", answer);
    struct rendering rendering = {metadata_string(metadata, CHAT_TEMPLATE_KEY, ""),
                                  json_print(arena, variables)};
    return render_isolated(context, rendering, rendered);
}
