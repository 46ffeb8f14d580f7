#include "run/projector.h"

#include "core/support/path.h"
#include "run/open.h"

// A tower is small, and suffers more from few bits than a language model does.
static const char *projector_type(const char *types) {
    const struct type *type = type_named(types);
    return type != NULL && type->kind == KIND_FLOAT ? types : "auto";
}

// The default names tell the two files apart already.
static const char *projector_output(struct arena *arena, const char *output) {
    if (output == NULL || is_directory(output) || ends_with(output, "/")) {
        return output;
    }
    const char *name = path_file_name(output);
    return arena_format(arena, "%.*smmproj-%s", (int)(name - output), output, name);
}

struct run_options projector_options(struct arena *arena, const struct run_options *text) {
    struct run_options options = {
        .source = text->source,
        .is_conversion = true,
        .types = projector_type(text->types),
        .output = projector_output(arena, text->output),
        .device = text->device,
        .threads = text->threads,
        .conversion = text->conversion,
        .big_endian = text->big_endian,
        .validate = text->validate,
        .ignored = text->ignored,
        .dry_run = text->dry_run,
    };
    struct convert_options *convert = &options.conversion.convert;
    convert->projector = true;
    convert->fuse_experts = convert->dense_modules = false;
    return options;
}

bool needs_projector(const struct run_options *options, const struct model *model) {
    bool is_later_part = options->part != NULL && !starts_with(options->part, "1/");
    return model->has_tower && !options->no_projector && !is_later_part &&
           !options->conversion.convert.prediction_only;
}
