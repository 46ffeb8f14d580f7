// A file on a server, as `bytes`.
#pragma once

#include "core/bytes.h"
#include "remote/ranges.h"

// Makes no request. Copies `origin`, whose lock is not yet set up.
struct bytes *file_create(struct arena *arena, const struct origin *origin, const char *identity);

// Asks a plain server for the file's size and version.
struct bytes *file_open_url(struct context *context, const char *url);
