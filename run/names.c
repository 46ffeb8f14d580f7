#include "run/names.h"

#include <ctype.h>
#include <string.h>

#include "convert/card/card.h"
#include "remote/remote.h"
#include "run/open.h"

// As llama.cpp's converter names it: beside a local model, and here for a remote one.
static const char *converted_name(struct arena *arena, const struct run_options *options,
                                  const struct folder *folder, const struct model *model) {
    const struct conversion_options *flags = &options->conversion;
    const char *source = options->source;
    if (options->output != NULL && !is_directory(options->output) &&
        !ends_with(options->output, "/")) {
        return options->output;
    }
    const char *prefix = flags->convert.projector         ? "mmproj-"
                         : flags->convert.prediction_only ? "mtp-"
                                                          : "";
    bool is_remote = flags->is_remote || is_remote_name(source);
    if (options->output == NULL && is_remote && folder->repo_id != NULL) {
        return arena_format(arena, "%s%s-%s.gguf", prefix,
                            text_replace(arena, folder->repo_id, "/", "-"),
                            flags->convert.vocabulary_only ? "vocab" : "{ftype}");
    }
    const char *directory = options->output != NULL ? options->output : is_remote ? "." : source;
    return arena_format(arena, "%s%s%s%s", directory, ends_with(directory, "/") ? "" : "/", prefix,
                        card_file_name(arena, model, flags->convert.vocabulary_only));
}

// Beside a local input; otherwise in the current directory.
static const char *quantized_name(struct arena *arena, const char *input) {
    const char *slash = is_remote_name(input) ? NULL : strrchr(input, '/');
    int length = slash == NULL ? 0 : (int)(slash + 1 - input);
    return arena_format(arena, "%.*s" QUANTIZED_NAME, length, input);
}

const char *output_pattern(struct arena *arena, const struct run_options *options,
                           const struct source *source) {
    if (options->is_conversion) {
        return converted_name(arena, options, source->folder, &source->model);
    }
    return options->output != NULL ? options->output : quantized_name(arena, options->source);
}

const char *output_name(struct arena *arena, const char *name, const char *type) {
    char *lower = arena_string(arena, type);
    for (char *letter = lower; *letter != '\0'; letter++) {
        *letter = (char)tolower((unsigned char)*letter);
    }
    name = text_replace(arena, name, "{ftype}", lower);
    name = text_replace(arena, name, "{outtype}", lower);
    name = text_replace(arena, name, "{FTYPE}", type);
    return text_replace(arena, name, "{OUTTYPE}", type);
}
