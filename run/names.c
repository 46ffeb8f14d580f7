#include "run/names.h"

#include <ctype.h>
#include <string.h>

#include "convert/card/card.h"
#include "convert/convert.h"
#include "core/support/path.h"
#include "gguf/format.h"
#include "quantize/recipes.h"
#include "quantize/rotation.h"
#include "remote/remote.h"
#include "run/open.h"

// What follows the repo in a Hub name, its revision and folder; of any other URL, nothing.
static const char *within_repo(struct arena *arena, const char *source, const char *repo) {
    const char *found = strstr(source, repo);
    const char *rest = found == NULL ? "" : found + strlen(repo);
    rest = arena_copy(arena, rest, strcspn(rest, "?#"));
    rest += starts_with(rest, "/tree/") ? strlen("/tree") : 0;
    bool is_main = *rest != '\0' && starts_with(rest + 1, "main") && strchr("/", rest[5]) != NULL;
    return is_main ? rest + strlen("@main") : text_replace(arena, rest, "@", "/");
}

// The ways in which the model is not simply its source, as more of a name: "-my-adapter".
static const char *alterations(struct arena *arena, const struct run_options *options,
                               const struct model *model) {
    const char *adapter = metadata_string(&model->metadata, MERGED_ADAPTER_KEY, "");
    const char *text = options->is_conversion ? card_name_suffix(arena, adapter) : "";
    const char *layers = options->prune_layers.count > 0 ? "without" : "";
    for (size_t index = 0; index < options->prune_layers.count; index++) {
        layers = arena_format(arena, "%s-%s", layers, options->prune_layers.items[index]);
    }
    return arena_format(arena, "%s%s", text,
                        card_name_suffix(arena, text_replace(arena, layers, ",", "-")));
}

// Older builds of llama.cpp cannot run rotated weights, so the name says so, once.
static const char *rotation_mark(const struct model *model, const char *stem) {
    return model_is_rotated(model) && strstr(stem, "-rotated") == NULL ? "-rotated" : "";
}

// Beside a local model, and here for a remote one.
static const char *converted_folder(struct arena *arena, const struct run_options *options,
                                    bool is_remote) {
    const char *folder = options->output != NULL ? options->output : options->source;
    if (options->output == NULL && is_remote) {
        return "";
    }
    return ends_with(folder, "/") ? folder : arena_format(arena, "%s/", folder);
}

// As llama.cpp's converter names it, but for what tells two models apart.
static struct output_pattern converted_name(struct arena *arena, const struct run_options *options,
                                            const struct source *source) {
    const struct convert_options *flags = &options->conversion.convert;
    const struct model *model = &source->model;
    bool is_remote = options->conversion.is_remote || is_remote_name(options->source);
    const char *repo = is_remote ? source->folder->repo_id : NULL;
    const char *usual = card_file_name(arena, model, flags->vocabulary_only);
    if (options->output == NULL && repo != NULL) {
        usual = arena_format(arena, "%s-%s.gguf", text_replace(arena, repo, "/", "-"),
                             flags->vocabulary_only ? "vocab" : "{ftype}");
    }
    const char *type = strrchr(usual, '-');
    const char *prefix = flags->projector ? "mmproj-" : flags->prediction_only ? "mtp-" : "";
    const char *place = repo == NULL ? "" : within_repo(arena, options->source, repo);
    bool is_adapter = equals(metadata_string(&model->metadata, "general.type", ""), "adapter");
    const char *text =
        arena_format(arena, "%s%s%.*s%s%s%s%s%s", converted_folder(arena, options, is_remote),
                     prefix, (int)(type - usual), usual, card_name_suffix(arena, place),
                     alterations(arena, options, model), rotation_mark(model, usual),
                     is_adapter ? "-LoRA" : "", type);
    // A model's own folder, or its repo's name, is not shared with others. An adapter's name may
    // be.
    bool is_own = options->output == NULL && options->conversion.lora == NULL;
    return (struct output_pattern){text, is_own ? NAME_CHOSEN : NAME_DEFAULT};
}

// The input's name, less its split's number and its type: beside it, or here for a remote one.
static struct output_pattern quantized_name(struct arena *arena, const struct run_options *options,
                                            const struct model *model) {
    bool is_remote = is_remote_name(options->source);
    const char *input = is_remote ? remote_shown_name(arena, options->source) : options->source;
    const char *whole = NULL;
    size_t unused[2];
    gguf_split_name_parse(arena, path_file_name(input), &whole, &unused[0], &unused[1]);
    char *stem = arena_copy(arena, whole, strlen(whole) - (ends_with(whole, ".gguf") ? 5 : 0));
    for (char *mark = stem; (mark = strpbrk(mark, "-.")) != NULL; mark++) {
        if (isalpha((unsigned char)mark[1]) && recipe_find(mark + 1) != NULL) {
            *mark = '\0';
            break;
        }
    }
    const char *text = arena_format(arena, "%.*s%s%s%s-{FTYPE}.gguf",
                                    is_remote ? 0 : (int)(path_file_name(input) - input), input,
                                    is_remote ? card_plain_name(arena, stem) : stem,
                                    alterations(arena, options, model), rotation_mark(model, stem));
    return (struct output_pattern){text, is_remote ? NAME_DEFAULT : NAME_POSITIONAL};
}

struct output_pattern output_pattern(struct arena *arena, const struct run_options *options,
                                     const struct source *source) {
    const char *output = options->output;
    bool is_folder = output != NULL && (is_directory(output) || ends_with(output, "/"));
    if (output == NULL || (is_folder && options->is_conversion)) {
        return options->is_conversion ? converted_name(arena, options, source)
                                      : quantized_name(arena, options, &source->model);
    }
    // No * puts a {ftype} there.
    bool is_plain = equals(output_name(arena, output, ""), output);
    return (struct output_pattern){
        output, options->output_is_positional && is_plain ? NAME_POSITIONAL : NAME_CHOSEN};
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
