// quantize: a GGUF file in other types, with llama-quantize's command line.
#include <string.h>

#include "cli/help.h"
#include "cli/produce.h"
#include "core/stream/stream.h"
#include "quantize/recipes.h"

static bool is_integer(const char *word) {
    word += *word == '-';
    return *word != '\0' && word[strspn(word, "0123456789")] == '\0';
}

// Whether the second word is the type, so that no output is named. In `in.gguf Q4_KM 8` it is a
// misspelt type before a thread count, not a file to be written as type 8.
static bool omits_output(struct arena *arena, const struct string_list *words) {
    if (words->count != 3) {
        return words->count == 2;
    }
    char *types = arena_string(arena, words->items[1]);
    const char *first = strsep(&types, ",");
    return is_integer(words->items[2]) && strpbrk(words->items[1], "./") == NULL &&
           (recipe_find(first) != NULL || recipe_nearest(first) != NULL);
}

// As for llama-quantize, 0 or less means the default.
static bool parse_threads(struct program *program, const char *word) {
    int64_t threads = 0;
    if (is_integer(word) && (*word == '-' || equals(word, "0"))) {
        return true;
    }
    if (!parse_count(word, &threads) || threads > MOST_THREADS) {
        return fail(program->context->error, FAULT_USAGE,
                    "the thread count is a whole number up to %d, not '%s'", MOST_THREADS, word);
    }
    program->common.threads = threads;
    return true;
}

// Size targets need no type beside them.
static bool names_no_type(struct arena *arena, const struct string_list *words) {
    if (words->count != 2) {
        return words->count == 1;
    }
    char *types = arena_string(arena, words->items[1]);
    return recipe_find(strsep(&types, ",")) == NULL;
}

static bool run_for_targets(struct program *program, struct run_options *options) {
    const struct string_list *words = &program->arguments;
    options->source = words->items[0];
    options->output = words->count == 2 ? words->items[1] : NULL;
    options->types = "auto";
    return produce(program, options);
}

static bool run(struct program *program, void *user) {
    struct run_options *options = user;
    struct context *context = program->context;
    const struct string_list *words = &program->arguments;
    if (has_size_target(options) && names_no_type(context->arena, words)) {
        return run_for_targets(program, options);
    }
    if (words->count < 2 || (words->count == 2 && ends_with(words->items[1], ".gguf"))) {
        return fail(context->error, FAULT_USAGE, "name a GGUF file and a type, such as Q4_K_M");
    }
    if (words->count > 4) {
        return fail(context->error, FAULT_USAGE,
                    "too many arguments; several types are one word, such as Q4_K_M,Q8_0");
    }
    options->source = words->items[0];
    size_t type_word = omits_output(context->arena, words) ? 1 : 2;
    const char *output = type_word == 1 ? NULL : words->items[1];
    if (type_word == 2 && recipe_find(output) != NULL) {
        return fail(context->error, FAULT_USAGE,
                    "%s is a type, not an output; several types are one word, such as Q4_K_M,Q8_0",
                    output);
    }
    if (words->count > type_word + 1 && !parse_threads(program, words->items[type_word + 1])) {
        return false;
    }
    options->output = output;
    options->types = words->items[type_word];
    return produce(program, options);
}

int main(int argc, char **argv) {
    struct run_options options = {.output_is_positional = true};
    const struct option_group groups[] = {
        {"Types and content", recipe_option_table, &options},
        {"Output", output_option_table, &options},
    };
    const struct command command = {
        .name = "quantize",
        .usage = "[OPTIONS] IN.gguf [OUT.gguf] TYPE[,TYPE...] [THREADS]",
        .summary =
            "Writes a GGUF model in other types, all from one reading. {ftype} in OUT.gguf "
            "stands for\nthe type; the default is the input's name with the new type, beside it.",
        .groups = groups,
        .group_count = COUNT_OF(groups),
        .print_more_help = print_types,
    };
    return program_main(&command, argc, argv, run, &options);
}
