#include "calibrate/quick/text.h"

#include <string.h>

#include "calibrate/runtime/chat_template.h"

#define QUICK_TOKENS 64
// Far more than MOST_QUICK_TOKENS can spell.
#define MOST_TEXT_BYTES (64 << 10)

// Model-written for Ingot. Each kind of text wakes channels of its own, so the kinds are many and
// short: a question, prose, code, figures, and other scripts.
static const char question[] = "Why is Mars so dry?";
static const char answer[] =
    "The solar wind, NASA found, stole its air.\n\n    def f(x): return x[0] + 2\n\n"
    "\"I don't believe you,\" she said. Danke! 火星很冷。 Without a magnetic field to turn it "
    "aside, the thin atmosphere escaped, and the lakes that once filled Gale Crater froze or "
    "boiled away.\n\n1. **Poles:** mostly ice, some of it CO2.\n"
    "2. **Soil:** if (depth > 3) { drill(); }\n\n"
    "Pour en savoir plus, voir le rapport. I hope that helps you!";

static bool sample_of_file(struct context *context, const struct model *model,
                           const struct calibration_text *text, struct sample *sample,
                           const char **name) {
    struct documents documents;
    if (!documents_read(context, &model->metadata, text, sample->most_tokens, &documents)) {
        return false;
    }
    sample->body = "";
    for (size_t index = 0; index < documents.count; index++) {
        sample->body = arena_format(context->arena, "%s%s%s", sample->body, index > 0 ? "\n\n" : "",
                                    documents.items[index].data);
    }
    *name = documents.name;
    return true;
}

bool choose_sample(struct context *context, const struct model *model,
                   const struct calibration_text *options, struct sample *sample,
                   const char **name) {
    struct arena *arena = context->arena;
    *sample = (struct sample){
        .preamble = "",
        .most_tokens = options->tokens > 0 ? options->tokens : QUICK_TOKENS,
        .may_be_random = options->name == NULL,
    };
    if (options->name != NULL) {
        return sample_of_file(context, model, options, sample, name);
    }
    *name = "Ingot's own";
    sample->body = arena_format(arena, "%s\n\n%s", question, answer);
    if (metadata_get(&model->metadata, CHAT_TEMPLATE_KEY) == NULL) {
        return true;
    }
    struct text chat;
    if (!chat_template_render(context, &model->metadata, question, answer, &chat)) {
        note(context->listener, NOTE_DETAIL, "calibrating without the chat template: %s",
             context->error->message);
        return context->error->fault == FAULT_INPUT;
    }
    const char *start = strstr(chat.data, question);
    if (start != NULL && strstr(start, answer) != NULL && utf8_is_valid(chat) &&
        chat.size <= MOST_TEXT_BYTES) {
        sample->preamble = arena_copy(arena, chat.data, (size_t)(start - chat.data));
        sample->body = start;
        *name = "Ingot's own, as a chat";
    }
    return true;
}
