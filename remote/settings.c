#include "remote/settings.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "core/sources/bytes.h"
#include "remote/url.h"

#define TOKEN_LIMIT 4096
#define WHITESPACE " \t\r\n"
#define VARIABLE_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

// The value, or `otherwise` if the variable is unset or empty.
static const char *variable(const char *name, const char *otherwise) {
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

static bool is_true(const char *value) {
    return value && (equals(value, "1") || strcasecmp(value, "on") == 0 ||
                     strcasecmp(value, "yes") == 0 || strcasecmp(value, "true") == 0);
}

static char *trim(struct arena *arena, const char *text, const char *ending) {
    text += strspn(text, WHITESPACE);
    size_t size = strlen(text);
    while (size > 0 && strchr(ending, text[size - 1])) {
        size--;
    }
    return arena_copy(arena, text, size);
}

// Leaves `value` alone if the variable is unset.
static bool read_number(struct error *error, const char *name, double least, double most,
                        double *value) {
    const char *text = variable(name, NULL);
    if (!text) {
        return true;
    }
    char *end;
    *value = strtod(text, &end);
    return (*end == '\0' && *value >= least && *value <= most) ||
           fail(error, FAULT_USAGE, "%s is '%s'; it must be a number from %g to %g", name, text,
                least, most);
}

bool network_settings_read(struct context *context, struct network_settings *settings) {
    double retries = 10;
    *settings = (struct network_settings){
        .timeout = 30,
        .backoff = 1,
        .ca_file = variable("SSL_CERT_FILE",
                            variable("REQUESTS_CA_BUNDLE", variable("CURL_CA_BUNDLE", NULL))),
        .ca_folder = variable("SSL_CERT_DIR", NULL),
    };
    const char *timeout =
        variable("INGOT_HTTP_TIMEOUT", NULL) ? "INGOT_HTTP_TIMEOUT" : "HF_HUB_DOWNLOAD_TIMEOUT";
    if (!read_number(context->error, timeout, 0.01, 1e9, &settings->timeout) ||
        !read_number(context->error, "INGOT_HTTP_BACKOFF", 0, 3600, &settings->backoff) ||
        !read_number(context->error, "INGOT_HTTP_RETRIES", 0, 100000, &retries)) {
        return false;
    }
    settings->retries = (unsigned)retries;
    return true;
}

// Expands a leading ~, $NAME and ${NAME}, as the Hub's Python client does. Accepts NULL.
static const char *expand(struct arena *arena, const char *path) {
    if (!path) {
        return NULL;
    }
    const char *done = "";
    if (path[0] == '~' && (path[1] == '/' || path[1] == '\0')) {
        done = variable("HOME", "~");
        path++;
    }
    for (const char *dollar; (dollar = strchr(path, '$'));) {
        bool is_braced = dollar[1] == '{';
        const char *name = dollar + 1 + is_braced;
        size_t size = strspn(name, VARIABLE_CHARACTERS);
        const char *value =
            !is_braced || name[size] == '}' ? getenv(arena_copy(arena, name, size)) : NULL;
        done =
            arena_format(arena, "%s%.*s%s", done, (int)(dollar - path), path, value ? value : "$");
        path = value ? name + size + is_braced : dollar + 1;
    }
    return arena_format(arena, "%s%s", done, path);
}

static const char *inside(struct arena *arena, const char *folder, const char *name) {
    return folder ? arena_format(arena, "%s/%s", folder, name) : NULL;
}

// An empty token is none.
static bool set_token(struct context *context, struct hub_settings *settings, const char *source,
                      const char *text) {
    const char *token = trim(context->arena, text, WHITESPACE);
    bool ok = strlen(token) <= TOKEN_LIMIT;
    for (const char *at = token; ok && *at; at++) {
        ok = *at > ' ' && *at < 0x7f;
    }
    if (!ok) {
        return fail(context->error, FAULT_INPUT,
                    "%s does not hold a token: a token is one word of plain ASCII, such as hf_...",
                    source);
    }
    settings->token = *token ? token : NULL;
    settings->token_source = source;
    return true;
}

static bool read_token(struct context *context, const char *home, struct hub_settings *settings) {
    static const char *const names[] = {"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"};
    for (size_t i = 0; !settings->token && i < COUNT_OF(names); i++) {
        if (!set_token(context, settings, names[i], variable(names[i], ""))) {
            return false;
        }
    }
    struct arena *arena = context->arena;
    const char *path = expand(arena, variable("HF_TOKEN_PATH", inside(arena, home, "token")));
    if (settings->token || !path || access(path, R_OK) != 0) {
        return true;
    }
    struct bytes *file = bytes_open_file(context, path);
    struct text content;
    settings->is_login = true;
    return file && bytes_read_text(context, file, &content) &&
           set_token(context, settings, path, content.data);
}

const char *hub_endpoint(struct arena *arena) {
    return trim(arena, variable("HF_ENDPOINT", HUB_DEFAULT_ENDPOINT), WHITESPACE "/");
}

bool hub_settings_read(struct context *context, struct hub_settings *settings) {
    struct arena *arena = context->arena;
    const char *caches = variable("XDG_CACHE_HOME", inside(arena, getenv("HOME"), ".cache"));
    const char *home = variable("HF_HOME", inside(arena, caches, "huggingface"));
    const char *cache =
        variable("HF_HUB_CACHE", variable("HUGGINGFACE_HUB_CACHE", inside(arena, home, "hub")));
    *settings = (struct hub_settings){
        .endpoint = hub_endpoint(arena),
        .cache = expand(arena, cache),
        .is_offline = is_true(variable("HF_HUB_OFFLINE", variable("TRANSFORMERS_OFFLINE", NULL))),
    };
    if (settings->is_offline) {
        return true;
    }
    struct url url;
    if (!url_join(NULL, settings->endpoint, &url)) {
        return fail(context->error, FAULT_USAGE,
                    "HF_ENDPOINT is '%s'; it must be an http:// or https:// address",
                    url_without_secrets(settings->endpoint).text);
    }
    if (!is_true(variable("HF_HUB_DISABLE_IMPLICIT_TOKEN", NULL)) &&
        !read_token(context, home, settings)) {
        return false;
    }
    settings->is_withheld =
        settings->token && !url_is_https(url.text) && !url_is_loopback(url.text);
    settings->token = settings->is_withheld ? NULL : settings->token;
    return true;
}
