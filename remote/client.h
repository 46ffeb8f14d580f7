// HTTP requests over a pool of reused connections. All but `client_of` are safe on many threads.
#pragma once

#include "remote/request.h"

struct client;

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
