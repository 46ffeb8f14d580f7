// Chat templates that llama.cpp has built in, and that a file may give by name alone.
#pragma once

#include <stdbool.h>

bool is_built_in_template(const char *name);
