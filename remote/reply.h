// The headers of one HTTP reply. A text that is absent, or too long for its field, is empty.
#pragma once

#include "remote/url.h"

#define SIZE_UNKNOWN UINT64_MAX

// What tells one version of a file from another.
struct validators {
    char etag[256]; // without `W/` and quotes
    char last_modified[64];
};

struct reply {
    int status;
    uint64_t content_length; // or SIZE_UNKNOWN
    bool has_range;          // Content-Range: bytes first-last/total
    uint64_t first;
    uint64_t last;
    uint64_t total;  // or SIZE_UNKNOWN
    bool is_encoded; // compressed on the way, so that ranges do not count the file's bytes
    struct validators validators;
    struct url location;
    bool has_next_page; // Link: <...>; rel="next"
    struct url next_page;
    uint64_t retry_after;     // seconds, or 0
    uint64_t rate_limit_wait; // seconds until the quota is renewed, or 0

    // The Hub's own.
    char commit[48];
    char linked_etag[256];
    uint64_t linked_size; // or SIZE_UNKNOWN
    char error_code[64];
    char error_message[512];
};

void reply_clear(struct reply *reply);
// Ignores a header that has no field above.
void reply_add_header(struct reply *reply, const char *name, const char *value);

bool reply_is_success(const struct reply *reply);
bool reply_is_redirect(const struct reply *reply);
// Whether the same request may well succeed later.
bool reply_is_transient(const struct reply *reply);
// The seconds that the server asks us to wait, or 0.
uint64_t reply_wait(const struct reply *reply);
