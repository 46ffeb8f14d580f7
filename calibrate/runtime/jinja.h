// llama.cpp's Jinja engine, for C. Use it through chat_template.h, which isolates it.
#pragma once

#include <stdbool.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

// Renders a template with the members of a JSON object as its variables; with NULL, only parses it.
// On failure, `complaint` gets the reason.
bool jinja_render(const char *source, const char *variables, FILE *out, char *complaint,
                  size_t complaint_size);

#ifdef __cplusplus
}
#endif
