// Opens any source by the name that the user gave: a path, hf://org/model[@revision][/file], or a
// URL.
#pragma once

#include "core/tensors/model.h"

struct bytes *open_bytes(struct context *context, const char *name);

// A directory, or a Hub repo or a subfolder of one. With `is_remote`, a bare org/model is a repo.
struct folder *open_folder(struct context *context, const char *name, bool is_remote);

// A GGUF file, or a split set by its first file.
bool open_gguf(struct context *context, const char *name, struct model *model);

// One file as it is, with its split.* keys if it is part of a set.
bool open_gguf_alone(struct context *context, const char *name, struct model *model);

// As `open_gguf`, but a later file of a set is opened alone.
bool open_gguf_or_split(struct context *context, const char *name, struct model *model);

bool is_directory(const char *path);

// Whether a source that may be either is a GGUF file, rather than a checkpoint.
bool names_gguf(const char *name);
