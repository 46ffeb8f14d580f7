#include "convert/differences.h"

#include <stdarg.h>
#include <stdio.h>

bool difference_accept(struct context *context, bool is_accepted, const char *format, ...) {
    char text[sizeof context->error->message / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (!is_accepted) {
        return fail(context->error, FAULT_INPUT,
                    "%s; to convert it all the same, add --accept-differences", text);
    }
    note(context->listener, NOTE_WARNING, "%s", text);
    return true;
}
