// What the environment says about the network and the Hub. docs/remote.md lists the variables.
#pragma once

#include "core/support/text.h"

#define HUB_DEFAULT_ENDPOINT "https://huggingface.co"

struct network_settings {
    double timeout; // seconds that a connection may stall
    double backoff; // seconds before the first retry
    unsigned retries;
    const char *ca_file;   // or NULL
    const char *ca_folder; // or NULL
};

struct hub_settings {
    const char *endpoint;     // without a trailing slash
    const char *token;        // or NULL
    const char *token_source; // the variable or file that it came from
    bool is_login;            // it came from the file that `hf auth login` writes
    bool is_withheld;         // there is one, but it would cross a network in the clear
    const char *cache;        // or NULL
    bool is_offline;
};

bool network_settings_read(struct context *context, struct network_settings *settings);

// HF_ENDPOINT or its default, not yet checked.
const char *hub_endpoint(struct arena *arena);
bool hub_settings_read(struct context *context, struct hub_settings *settings);
