// Says why a server refused a request, and what the user can do about it.
#pragma once

#include "remote/client.h"

// For a final reply that is no success. `hub` may be NULL. The caller adds the name. Returns false.
bool fail_refused(const struct hub_settings *hub, const struct response *response,
                  struct error *error);
