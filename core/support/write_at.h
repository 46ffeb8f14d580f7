// Small writes to a working file, such as a journal.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "core/support/error.h"

// One pwrite, so it is safe on many threads. An error names `path`, and the way out.
bool write_at(int descriptor, const char *path, uint64_t offset, const void *data, size_t size,
              struct error *error);
