// The ways that people name something on the Hub:
//
//     [hf://][models/ | datasets/]org/model[@revision][/path]
//     [https://]{huggingface.co,hf.co}/[datasets/]org/model[/{tree,blob,resolve,raw}/revision[/path]]
#pragma once

#include "core/support/text.h"

#define HUB_NAME_LIMIT 2048

struct hub_name {
    bool is_dataset;
    const char *repo;     // "org/model"; only characters that are safe in a URL and a path
    const char *revision; // "main" unless one is given; a safe path
    const char *path;     // a safe path, or "" for the whole repo
};

// What follows the host if `name` is a link to huggingface.co or to `endpoint`; otherwise NULL.
const char *hub_link_path(const char *name, const char *endpoint);
// Whether it is a link to one file there.
bool is_hub_file_link(const char *name, const char *endpoint);

bool hub_name_parse(struct context *context, const char *name, const char *endpoint,
                    struct hub_name *parsed);
// The hf:// spelling of `path` in the repo, for messages.
char *hub_name_text(struct arena *arena, const struct hub_name *name, const char *path);

// Whether a relative path stays inside its folder: no empty, `.` or `..` part, no backslash and no
// control character.
bool is_safe_path(const char *path);
// Whether `text` is exactly that many lowercase hexadecimal digits. Accepts NULL.
bool is_hex(const char *text, size_t digits);
