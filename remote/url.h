// URLs, held in fixed buffers so that any thread can work with them.
#pragma once

#include "core/support/text.h"

struct url {
    char text[8192];
};

// Sets `out` to `reference`, which may be relative to `base` (NULL for none). Fails unless the
// result is a well-formed http or https URL that fits.
bool url_join(const char *base, const char *reference, struct url *out);

// Whether the text starts with http:// or https://.
bool is_url(const char *text);
bool url_is_https(const char *url);
// Whether its host is localhost, or an address that never leaves this machine.
bool url_is_loopback(const char *url);
// Whether scheme, host and port are all the same.
bool url_same_origin(const char *a, const char *b);
// For messages: without the user name, password, query and fragment, which may be secrets.
struct url url_without_secrets(const char *url);

// Percent-encodes all but letters, digits and `-._~`, and slashes unless `keep_slashes`.
char *url_encode(struct arena *arena, const char *text, bool keep_slashes);
// The reverse. Returns NULL if the result would hold a control character.
char *url_decode(struct arena *arena, const char *text);
