// The certificate authorities, read once for all connections. Left alone, libcurl parses the whole
// bundle for each connection, which takes a tenth of a second.
#pragma once

#include <pthread.h>

#include "remote/settings.h"

struct trust {
    pthread_mutex_t lock; // guards what follows
    bool is_read;
    void *store; // OpenSSL's X509_STORE, or NULL if it cannot be shared
};

void trust_init(struct trust *trust);
void trust_release(struct trust *trust);

// Has a libcurl handle verify servers against the shared authorities. Where libcurl uses another
// TLS library, or the bundle is unreadable, leaves the handle as it is. Safe on many threads.
void trust_share(struct trust *trust, const struct network_settings *settings, void *easy);
