// Matching names against the patterns of our own tables.
#pragma once

#include <stdbool.h>

// A shell pattern, in which `@(a|b)` stands for any one of its alternatives. It is shorter than
// 512 bytes.
bool wildcard_matches(const char *pattern, const char *name);

// A POSIX extended regular expression. It is compiled at each call.
bool regex_matches(const char *expression, const char *name);
