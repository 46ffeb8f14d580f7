// What `convert` and `quantize` share: a run, and its report as tables or JSON.
#pragma once

#include "cli/program.h"
#include "run/options.h"

// Takes the device and the threads from the program's common options.
bool produce(struct program *program, struct run_options *options);
