// The one place that decides what an output may replace. Every program claims all of its outputs'
// names here before it writes any.
//
// An output replaces only a file of its own kind, and never one of the run's inputs or another of
// its outputs, by any spelling or link. Where the name may not be the user's own choice, the file
// must also hold the same model.
#pragma once

#include "run/file_kinds.h"

enum naming {
    NAME_CHOSEN,
    // The second word of `quantize`, where a shell's * puts another model; or its default. The file
    // must be the source in another type, or look like what this command made of an earlier source.
    NAME_POSITIONAL,
    // Made up from the model's name, in a folder that other models may share.
    NAME_DEFAULT,
};

struct claim {
    const char *path;
    enum file_kind kind;
    // For a model's file:
    const struct layout *layout;
    size_t split_number;
    enum naming naming;
};

// Start it zeroed.
struct claims {
    struct claim *items;
    size_t count;
};

// A NULL path adds nothing.
void claims_add(struct arena *arena, struct claims *claims, const char *path, enum file_kind kind);
void claims_add_layout(struct arena *arena, struct claims *claims, const struct layout *layout,
                       enum naming naming);

// For an input that has not been opened yet. Anything but a local file's name adds nothing.
void inputs_add_if_local(struct arena *arena, struct model *inputs, const char *name);

// Makes the missing folders of a path that is not empty. Any that stays empty goes with the arena.
void make_folders_above(struct arena *arena, const char *path);

// The inputs are the sources of `inputs`. Makes missing folders, as above.
bool claims_check(struct context *context, const struct claims *claims, const struct model *inputs);

// Once the files are written: a split set also replaces a set of its name that has another number
// of files, unless that is an input.
void claims_remove_old_sets(struct context *context, const struct claims *claims,
                            const struct model *inputs);
