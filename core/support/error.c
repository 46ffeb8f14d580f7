#include "core/support/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 2, 0))) static void append(struct error *error, const char *format,
                                                         va_list arguments) {
    static const char cut_mark[] = "...";
    size_t used = strlen(error->message);
    size_t room = sizeof error->message - used;
    int needed = vsnprintf(error->message + used, room, format, arguments);
    if (needed >= 0 && (size_t)needed >= room) {
        memcpy(error->message + sizeof error->message - sizeof cut_mark, cut_mark, sizeof cut_mark);
    }
}

void error_set(struct error *error, enum fault fault, const char *format, ...) {
    // Built apart, so that an argument may be the old message.
    struct error fresh = {.fault = fault};
    va_list arguments;
    va_start(arguments, format);
    append(&fresh, format, arguments);
    va_end(arguments);
    *error = fresh;
}

static enum fault fault_of_errno(int number) {
    switch (number) {
    case ENOENT:
    case ENOTDIR:
    case EISDIR:
    case EACCES:
    case ELOOP:
    case ENAMETOOLONG:
        return FAULT_INPUT;
    default:
        return FAULT_SYSTEM;
    }
}

void error_set_errno(struct error *error, const char *format, ...) {
    int number = errno;
    *error = (struct error){.fault = fault_of_errno(number)};
    va_list arguments;
    va_start(arguments, format);
    append(error, format, arguments);
    va_end(arguments);
    error_append(error, ": %s", strerror(number));
}

void error_prefix(struct error *error, const char *format, ...) {
    struct error fresh = {.fault = error->fault, .spoils_work = error->spoils_work};
    va_list arguments;
    va_start(arguments, format);
    append(&fresh, format, arguments);
    va_end(arguments);
    error_append(&fresh, ": %s", error->message);
    *error = fresh;
}

void error_append(struct error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append(error, format, arguments);
    va_end(arguments);
}
