// One HTTP request, its response, and what to do next.
#pragma once

#include "remote/reply.h"
#include "remote/settings.h"

struct request {
    const char *url;
    bool is_head;
    uint64_t offset;
    uint64_t size;                  // of the range; 0 asks for no range
    const struct hub_settings *hub; // its token goes to its endpoint alone; may be NULL
    // Gets the body of a 2xx reply, piece by piece. False ends the transfer, which is no failure.
    bool (*take)(void *user, const struct reply *reply, const char *data, size_t size);
    void *user;
};

struct response {
    struct reply reply;
    struct url url;   // where the reply came from, or where a redirect that was not followed leads
    bool is_from_hub; // the Hub's endpoint answered, not a storage host
};

enum outcome {
    OUTCOME_DONE,
    OUTCOME_RETRY,      // the error says why
    OUTCOME_RETRY_SOON, // the same, where waiting would not help
    OUTCOME_FAILED,
};

// Sets the error, and is the outcome.
#define fail_as(outcome, ...) (error_set(__VA_ARGS__), outcome)
