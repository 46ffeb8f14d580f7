// The optional libraries, which are opened only when a feature needs them.
#pragma once

#include "core/support/context.h"

struct library_wish {
    const char *variable; // of the environment; if it is set, it names the only file to try
    const char *names[4]; // each is tried beside the libllama of the build, then by the system
    const char *way_out;  // if none opens
};

// The library stays loaded, since it may leave threads running. A failure is FAULT_SYSTEM.
void *library_open(const struct library_wish *wish, struct error *error);
