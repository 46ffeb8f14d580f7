// Writes a part's receipt. receipt.h has its form and its purpose.
#pragma once

#include "remote/check/blocks.h"

#define RECEIPT_VERSION 1

const char *receipt_path(struct arena *arena, const char *part_path);

const char *receipt_checksum(struct arena *arena, const struct checked_file *file,
                             struct blocks blocks);

bool receipt_write(struct context *context, const char *part_path,
                   struct checked_file *const *files, size_t count);
