// HTTP requests over a pool of reused connections. All but `client_of` are safe on many threads.
#pragma once

#include "remote/reply.h"
#include "remote/settings.h"

struct client;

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

// The client of the context's arena, made on first use: all files of a run share its connections.
struct client *client_of(struct context *context);

// Sends a request once and follows its redirects, except the one by which the Hub answers a HEAD
// with a file's place in storage. Any final reply but a transient error is OUTCOME_DONE.
enum outcome client_send(struct client *client, const struct request *request,
                         struct response *response, struct error *error);

// The failures in a row of one piece of work. Progress sets `failures` back to 0.
struct retry {
    const char *name; // for messages
    unsigned failures;
    struct error cause;
};

// After an outcome other than OUTCOME_DONE, with `retry->cause` set: waits and returns true if the
// work should be tried again, or else reports the cause in `error`.
bool client_retry(struct client *client, struct retry *retry, enum outcome outcome,
                  const struct reply *reply, struct error *error);

// `client_send` until it is done, for a request whose `take` keeps nothing.
bool client_ask(struct client *client, const char *name, const struct request *request,
                struct response *response, struct error *error);
