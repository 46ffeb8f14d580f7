// Small files, such as reports, written whole or not at all.
#pragma once

#include "core/sources/bytes.h"

// The path has been claimed (claims.h). Never replaces one of `inputs`.
bool save_text(struct context *context, const char *path, struct text text, struct bytes **inputs,
               size_t input_count);
