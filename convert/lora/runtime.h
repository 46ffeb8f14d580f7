// llama.cpp loads a pair for any tensor, but applies only those that its graph looks for.
#pragma once

#include <stdbool.h>

bool runtime_applies_pair(const char *architecture, const char *tensor_name);
