// What every step of opening and planning needs. A context belongs to one thread; code that runs on
// many takes a `struct error` alone.
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "core/support/arena.h"
#include "core/support/error.h"

enum note_level {
    NOTE_DETAIL, // for --verbose
    NOTE_NOTICE, // something that the user would want to know; hidden by --quiet
    NOTE_WARNING // the result may not be what the user expects
};

// Told how many bytes of a task are done, from any thread, one call at a time.
struct meter {
    void (*update)(void *user, uint64_t done, uint64_t total); // may be NULL
    void *user;
    void (*describe)(void *user, const char *status); // where the task is; may be NULL
};

// How the library talks to its host. `note` may be called from any thread.
struct listener {
    void (*note)(void *user, enum note_level level, const char *message);
    void *user;
    const atomic_bool *stop; // once true, long work ends with FAULT_INTERRUPTED; may be NULL
    // Optional. A long task begins, and the one before it ends; a NULL label only ends it.
    struct meter (*begin_task)(void *user, const char *label);
};

struct context {
    struct arena *arena; // lives as long as the model
    struct error *error;
    const struct listener *listener; // may be NULL
};

void note(const struct listener *listener, enum note_level level, const char *format, ...)
    PRINTF_LIKE(3);

struct meter task_begin(const struct listener *listener, const char *label);
void task_end(const struct listener *listener);
void meter_update(struct meter meter, uint64_t done, uint64_t total);
void meter_describe(struct meter meter, const char *status);

// Fails with FAULT_INTERRUPTED once the host has asked to stop.
bool keep_going(const struct listener *listener, struct error *error);
