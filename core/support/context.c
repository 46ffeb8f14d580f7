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

struct meter task_begin(const struct listener *listener, const char *label) {
    if (listener == NULL || listener->begin_task == NULL) {
        return (struct meter){0};
    }
    return listener->begin_task(listener->user, label);
}

void task_end(const struct listener *listener) {
    task_begin(listener, NULL);
}

void meter_update(struct meter meter, uint64_t done, uint64_t total) {
    if (meter.update != NULL) {
        meter.update(meter.user, done, total);
    }
}

void meter_describe(struct meter meter, const char *status) {
    if (meter.describe != NULL) {
        meter.describe(meter.user, status);
    }
}

bool keep_going(const struct listener *listener, struct error *error) {
    if (listener != NULL && listener->stop != NULL && atomic_load(listener->stop)) {
        return fail(error, FAULT_INTERRUPTED, "interrupted");
    }
    return true;
}
