#include "core/support/context.h"

#include <stdarg.h>
#include <stdio.h>

void note(const struct listener *listener, enum note_level level, const char *format, ...) {
    if (listener == NULL || listener->note == NULL) {
        return;
    }
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    listener->note(listener->user, level, message);
}

bool keep_going(const struct listener *listener, struct error *error) {
    if (listener != NULL && listener->stop != NULL && atomic_load(listener->stop)) {
        return fail(error, FAULT_INTERRUPTED, "interrupted");
    }
    return true;
}
