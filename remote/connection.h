// One libcurl handle with the sockets that it keeps open. It belongs to one thread at a time.
#pragma once

#include "remote/request.h"

// How often a wait looks at the listener's `stop`.
#define POLL_MILLISECONDS 50

struct connection {
    void *easy;
    void *multi;             // lets us watch for stalls and for `stop` while the transfer runs
    struct connection *next; // in the pool
};

// Returns NULL when memory or file descriptors run out.
struct connection *connection_create(const struct network_settings *settings);
void connection_destroy(struct connection *connection);

// One request and its reply, at `response->url`. Redirects are not followed.
enum outcome connection_send(struct connection *connection, const struct request *request,
                             double timeout, const struct listener *listener,
                             struct response *response, struct error *error);
