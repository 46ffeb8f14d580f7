#include "run/publish/prompt.h"

#include <string.h>

#include "calibrate/runtime/chat_template.h"

#define MARKER "IngotMarker"
#define MOST_MESSAGES 3
#define MOST_PROMPT_BYTES (64 << 10)

// Where a file does not say, llama.cpp goes by the kind of tokenizer.
static bool adds_first_token(const struct metadata *metadata) {
    const char *pre = metadata_string(metadata, "tokenizer.ggml.pre", "");
    bool is_usual = !equals(metadata_string(metadata, "tokenizer.ggml.model", ""), "gpt2") ||
                    starts_with(pre, "llama") || starts_with(pre, "tekken");
    return metadata_integer(metadata, "tokenizer.ggml.add_bos_token", is_usual) != 0;
}

// Renders messages of these roles, and cuts the result into the `count + 1` texts around them.
static bool render_around(struct context *context, const struct metadata *metadata,
                          const char *const *roles, size_t count, const char **texts) {
    struct arena *arena = context->arena;
    const char *messages = "";
    for (size_t index = 0; index < count; index++) {
        messages = arena_format(arena, "%s%s{'role': '%s', 'content': '" MARKER "%zu'}", messages,
                                index > 0 ? ", " : "", roles[index], index);
    }
    bool adds_first = adds_first_token(metadata);
    struct metadata probe = metadata_copy(arena, metadata);
    metadata_set_string(
        arena, &probe, CHAT_TEMPLATE_KEY,
        arena_format(arena,
                     "{%% set messages = [%s] %%}{%% set add_generation_prompt = true %%}%s\n%s",
                     messages, adds_first ? "{% set bos_token = '' %}" : "",
                     metadata_string(metadata, CHAT_TEMPLATE_KEY, "")));
    struct text rendered;
    if (!chat_template_render(context, &probe, "", "", &rendered)) {
        return false;
    }
    if (rendered.size > MOST_PROMPT_BYTES) {
        return fail(context->error, FAULT_INPUT, "it adds more than 64 KiB to a conversation");
    }
    const char *rest = rendered.data;
    for (size_t index = 0; index < count; index++) {
        const char *marker = arena_format(arena, MARKER "%zu", index);
        const char *found = strstr(rest, marker);
        if (found == NULL || found != strstr(rest, MARKER)) {
            return fail(context->error, FAULT_INPUT, "it drops, repeats or reorders messages");
        }
        texts[index] = arena_copy(arena, rest, (size_t)(found - rest));
        rest = found + strlen(marker);
    }
    texts[count] = rest;
    return strstr(rest, MARKER) == NULL || fail(context->error, FAULT_INPUT, "it repeats messages");
}

// Where a template refuses or drops a system message, that leads the first question.
static bool find_system(struct context *context, const struct metadata *metadata,
                        struct prompt_format *format) {
    const char *texts[MOST_MESSAGES + 1];
    if (!render_around(context, metadata, (const char *[]){"system", "user"}, 2, texts)) {
        format->before_system = format->opening;
        format->after_system = "\n\n";
        return context->error->fault == FAULT_INPUT;
    }
    format->before_system = texts[0];
    format->after_system = texts[1];
    size_t frame = strlen(texts[0]) + strlen(texts[1]);
    if (strlen(format->opening) > frame && starts_with(format->opening, texts[0]) &&
        ends_with(format->opening, texts[1])) {
        format->default_system = arena_copy(context->arena, format->opening + strlen(texts[0]),
                                            strlen(format->opening) - frame);
    }
    return true;
}

bool prompt_format_find(struct context *context, const struct metadata *metadata,
                        const struct prompt_format **format) {
    *format = NULL;
    if (metadata_string(metadata, CHAT_TEMPLATE_KEY, NULL) == NULL) {
        return true;
    }
    const char *texts[MOST_MESSAGES + 1];
    if (!render_around(context, metadata, (const char *[]){"user", "assistant", "user"}, 3,
                       texts)) {
        if (context->error->fault != FAULT_INPUT) {
            return false;
        }
        note(context->listener, NOTE_WARNING,
             "the chat template cannot be put in Ollama's terms, so Ollama will guess one: %s",
             context->error->message);
        return true;
    }
    struct prompt_format *found = arena_new(context->arena, struct prompt_format, 1);
    *found = (struct prompt_format){
        .opening = texts[0], .before_answer = texts[1], .after_answer = texts[2], .cue = texts[3]};
    *format = found;
    return find_system(context, metadata, found);
}
