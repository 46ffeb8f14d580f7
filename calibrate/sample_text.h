// A user's text, on which a model is calibrated or measured.
#pragma once

#include "core/sources/bytes.h"

// Reads a text as people save it, up to WHOLE_FILE_LIMIT, and refuses what is not UTF-8. As in
// llama.cpp's tools, a last newline is dropped.
bool sample_text_read(struct context *context, struct bytes *bytes, struct text *text);
