#include "run/publish/modelfile.h"

#include <string.h>

#define CONTROL_TOKEN 3 // in tokenizer.ggml.token_type

static const char *const sampling_names[][2] = {
    {"general.sampling.temp", "temperature"},
    {"general.sampling.top_k", "top_k"},
    {"general.sampling.top_p", "top_p"},
    {"general.sampling.min_p", "min_p"},
    {"general.sampling.penalty_repeat", "repeat_penalty"},
};

// A Go string with no quote inside, since three of them would end the TEMPLATE. Ollama drops
// characters that it finds unprintable, so only ASCII is written as it is.
static const char *go_string(struct arena *arena, const char *text) {
    char *quoted = arena_new(arena, char, 4 * strlen(text) + 3);
    char *end = stpcpy(quoted, "\"");
    for (const unsigned char *byte = (const unsigned char *)text; *byte != '\0'; byte++) {
        if (*byte == '\n') {
            end = stpcpy(end, "\\n");
        } else {
            bool is_plain = *byte >= ' ' && *byte <= '~' && *byte != '"' && *byte != '\\';
            end += snprintf(end, 5, is_plain ? "%c" : "\\x%02x", *byte);
        }
    }
    *end = '"';
    return quoted;
}

// Templates are run as if on one day (calibrate/runtime/jinja.h). Where a prompt spells that day or
// the one before, Ollama puts in the real one.
static const char *const dates[][2] = {
    {"2026-01-15", "currentDate"},
    {"15 Jan 2026", "currentDate"},
    {"January 15, 2026", "currentDate"},
    {"2026-01-14", "yesterdayDate"},
};

// The actions of a Go template that print the text.
static const char *go_actions(struct arena *arena, const char *text) {
    const char *actions = arena_format(arena, "{{ %s }}", go_string(arena, text));
    for (size_t index = 0; index < COUNT_OF(dates); index++) {
        actions = text_replace(arena, actions, dates[index][0],
                               arena_format(arena, "\" }}{{ %s }}{{ \"", dates[index][1]));
    }
    return actions;
}

static bool holds_date(const char *text) {
    for (size_t index = 0; index < COUNT_OF(dates); index++) {
        if (strstr(text, dates[index][0]) != NULL) {
            return true;
        }
    }
    return false;
}

static void write_template(FILE *out, struct arena *arena, const struct prompt_format *format) {
    fprintf(out,
            "TEMPLATE \"\"\"\n"
            "{{- if .System }}%s{{ .System }}%s\n"
            "{{- else }}%s\n"
            "{{- end }}\n"
            "{{- $last := \"none\" }}\n"
            "{{- range .Messages }}\n"
            "  {{- if eq .Role \"assistant\" }}%s{{ .Content }}{{ $last = \"answer\" }}\n"
            "  {{- else if ne .Role \"system\" }}\n"
            "    {{- if eq $last \"answer\" }}%s\n"
            "    {{- else if eq $last \"question\" }}{{ \"\\n\\n\" }}\n"
            "    {{- end }}{{ .Content }}{{ $last = \"question\" }}\n"
            "  {{- end }}\n"
            "{{- end }}\n"
            "{{- if eq $last \"question\" }}%s{{ end }}\"\"\"\n",
            go_actions(arena, format->before_system), go_actions(arena, format->after_system),
            go_actions(arena, format->opening), go_actions(arena, format->before_answer),
            go_actions(arena, format->after_answer), go_actions(arena, format->cue));
}

// A Modelfile has no escapes, so other text cannot be an instruction's value.
static bool can_be_quoted(struct arena *arena, struct text text) {
    return text.size > 0 && strchr(text.data, '"') == NULL &&
           equals(text_printable(arena, text), text.data);
}

// The tokens that end the text or a turn, and the one that the template closes an answer with.
static void write_stops(FILE *out, struct arena *arena, const struct metadata *metadata,
                        const struct prompt_format *format) {
    const struct value *tokens = metadata_get(metadata, "tokenizer.ggml.tokens");
    const struct value *kinds = metadata_get(metadata, "tokenizer.ggml.token_type");
    int64_t end_of_text = metadata_integer(metadata, "tokenizer.ggml.eos_token_id", -1);
    int64_t end_of_turn = metadata_integer(metadata, "tokenizer.ggml.eot_token_id", -1);
    const char *closing = format == NULL ? "" : format->after_answer;
    closing += strspn(closing, " \n");
    struct text token;
    for (int64_t id = 0; value_text(tokens, (size_t)id, &token); id++) {
        int64_t kind = 0;
        bool closes = value_integer(kinds, (size_t)id, &kind) && kind == CONTROL_TOKEN &&
                      starts_with(closing, token.data);
        if ((closes || id == end_of_text || id == end_of_turn) && can_be_quoted(arena, token)) {
            fprintf(out, "PARAMETER stop \"%s\"\n", token.data);
        }
    }
}

void modelfile_write(FILE *out, struct arena *arena, const struct modelfile *modelfile) {
    const struct metadata *metadata = modelfile->metadata;
    const struct prompt_format *format = modelfile->format;
    fprintf(out, "FROM ./%s\n", modelfile->model);
    if (modelfile->projector != NULL) {
        fprintf(out, "FROM ./%s\n", modelfile->projector);
    }
    if (format != NULL) {
        write_template(out, arena, format);
        // The template's opening holds it too, so one that cannot be fixed text still applies.
        const char *system = format->default_system;
        if (system != NULL && can_be_quoted(arena, text_of(system)) && !holds_date(system)) {
            fprintf(out, "SYSTEM \"%s\"\n", system);
        }
    }
    write_stops(out, arena, metadata, format);
    for (size_t index = 0; index < COUNT_OF(sampling_names); index++) {
        double value = 0;
        if (value_number(metadata_get(metadata, sampling_names[index][0]), 0, &value)) {
            fprintf(out, "PARAMETER %s %.7g\n", sampling_names[index][1], value);
        }
    }
}
