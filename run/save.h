// Small files, such as reports, written whole or not at all.
#pragma once

#include "core/bytes.h"

// Refuses a path that holds a GGUF file, which was surely meant as an input, or whose folder cannot
// be written to. For use before long work.
bool save_check(struct context *context, const char *path);

// Never replaces one of `inputs`.
bool save_text(struct context *context, const char *path, struct text text, struct bytes **inputs,
               size_t input_count);
