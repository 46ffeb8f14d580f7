// Python's pickle, protocols 2 to 5, read as data. Nothing is imported or called: a global stays a
// name, and a call stays a function's name and its arguments.
#pragma once

#include "core/support/text.h"

#define PICKLE_SIZE_LIMIT ((uint64_t)64 << 20)
#define PICKLE_STEP_LIMIT ((size_t)1 << 23)

enum pickle_kind {
    PICKLE_OTHER, // None, a float, an integer beyond 64 bits
    PICKLE_INTEGER,
    PICKLE_STRING,
    PICKLE_GLOBAL,     // `text` is "module.name"
    PICKLE_SEQUENCE,   // a tuple, list or set
    PICKLE_DICTIONARY, // `items` are keys and values in turn
    PICKLE_CALL,       // `text` is the function's global, and `items` are the arguments
    PICKLE_PERSISTENT, // `items` are those of the persistent id
};

// Values may be shared, and may hold themselves.
struct pickle_value {
    enum pickle_kind kind;
    union {
        int64_t integer;
        const char *text;
    };
    struct pickle_value **items;
    size_t count;
};

struct pickle {
    const uint8_t *data;
    size_t size;
    bool (*allows_global)(const char *name);
    size_t position; // moves past each pickle that is read
    bool ran_out;    // the data ended inside a pickle
};

// Reads the next pickle. Messages do not name the file.
const struct pickle_value *pickle_read(struct context *context, struct pickle *pickle);
