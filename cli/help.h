// What --help prints.
#pragma once

#include "core/support/options.h"

void print_help(const struct command *command);

// Lists the types, as a command's `print_more_help`.
void print_types(void);
