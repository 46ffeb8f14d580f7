// One call of the public library: its request, its thread and its callbacks. ingot.c says what each
// call does.
#pragma once

#include "core/support/context.h"
#include "run/ingot.h"

// `request` is a copy, with every default filled in, and its callbacks must not be called. The work
// may set `*report` to some JSON for the host, even if it fails.
typedef bool host_work(struct context *context, const struct ingot_request *request,
                       const char **report);

enum ingot_status host_serve(host_work *work, const struct ingot_request *request, char *message,
                             size_t message_size);
