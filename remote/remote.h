// Files and folders over HTTP ranges.
#pragma once

#include "core/sources/bytes.h"

// Whether the name starts with hf://, http:// or https://; or with hf.co/ or huggingface.co/, and
// is no local path.
bool is_remote_name(const char *name);
// Any source's name, for messages: a URL loses its password and query.
const char *remote_shown_name(struct arena *arena, const char *name);

// hf://org/model[@revision]/file, a pasted Hub link, or any URL whose server honours ranges.
struct bytes *remote_open_bytes(struct context *context, const char *name);

// [hf://]org/model[@revision][/subfolder] or a pasted Hub link, pinned to one commit.
struct folder *remote_open_folder(struct context *context, const char *name);
