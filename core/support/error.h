// Errors. A function that can fail returns false (or NULL) and fills in a `struct error`; callers
// add context as it rises, so the user reads: file, tensor, cause, way out.
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

// Whose fault it is. The first four values are the programs' exit codes.
enum fault {
    FAULT_NONE = 0,
    FAULT_INPUT = 1,       // the input or the result is bad
    FAULT_USAGE = 2,       // the request makes no sense
    FAULT_SYSTEM = 3,      // the network, disk or device failed; a rerun may help
    FAULT_INTERRUPTED = 4, // the caller asked to stop
};

struct error {
    enum fault fault;
    bool spoils_work; // what was made so far may be wrong, and must not be resumed from
    // May hold newlines, and text from a model: whoever prints it makes it safe for a terminal.
    char message[8192];
};

void error_set(struct error *error, enum fault fault, const char *format, ...) PRINTF_LIKE(3);

// Appends ": " and the text of errno. A path that is missing, forbidden or of the wrong kind is
// FAULT_INPUT; anything else is FAULT_SYSTEM.
void error_set_errno(struct error *error, const char *format, ...) PRINTF_LIKE(2);

// Puts "CONTEXT: " before the message.
void error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2);

// Adds to the end of the message, such as a way out or one more line of a list.
void error_append(struct error *error, const char *format, ...) PRINTF_LIKE(2);

// The same as expressions that are false, for `return fail(...)`.
#define fail(...) (error_set(__VA_ARGS__), false)
#define fail_errno(...) (error_set_errno(__VA_ARGS__), false)
#define fail_within(...) (error_prefix(__VA_ARGS__), false)
