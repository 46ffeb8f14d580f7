#include "remote/names.h"

#include <string.h>
#include <strings.h>

#include "remote/url.h"

#define REPO_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./"

static const char *const hub_hosts[] = {"huggingface.co", "www.huggingface.co", "hf.co"};
static const char *const file_views[] = {"/resolve/", "/blob/", "/raw/"};
// Revisions whose slashes people leave unescaped. One more part follows.
static const char *const reference_prefixes[] = {"refs/pr/", "refs/convert/"};

bool is_hex(const char *text, size_t digits) {
    return text && strspn(text, "0123456789abcdef") == digits && text[digits] == '\0';
}

bool is_safe_path(const char *path) {
    for (const char *at = path; *at; at++) {
        if ((unsigned char)*at < ' ' || *at == 0x7f || *at == '\\') {
            return false;
        }
    }
    for (const char *part = path;; part++) {
        size_t size = strcspn(part, "/");
        if (size <= 2 && strspn(part, ".") == size) {
            return false;
        }
        part += size;
        if (*part == '\0') {
            return true;
        }
    }
}

// What follows `prefix`, or NULL.
static const char *after(const char *text, const char *prefix) {
    size_t size = strlen(prefix);
    return strncasecmp(text, prefix, size) == 0 ? text + size : NULL;
}

const char *hub_link_path(const char *name, const char *endpoint) {
    const char *rest = after(name, endpoint);
    if (rest && *rest == '/') {
        return rest + 1;
    }
    const char *host = after(name, "https://");
    host = host ? host : after(name, "http://");
    for (size_t i = 0; i < COUNT_OF(hub_hosts); i++) {
        rest = after(host ? host : name, hub_hosts[i]);
        if (rest && *rest == '/') {
            return rest + 1;
        }
    }
    return NULL;
}

// The length of "org/model", or of a lone "model", at the start of `text`.
static size_t repo_size(const char *text) {
    size_t size = strcspn(text, "/@");
    return text[size] == '/' ? size + 1 + strcspn(text + size + 1, "/@") : size;
}

static const char *after_file_view(const char *text) {
    const char *rest = NULL;
    for (size_t i = 0; !rest && i < COUNT_OF(file_views); i++) {
        rest = after(text, file_views[i]);
    }
    return rest;
}

bool is_hub_file_link(const char *name, const char *endpoint) {
    const char *path = hub_link_path(name, endpoint);
    if (path && starts_with(path, "datasets/")) {
        path += strlen("datasets/");
    }
    return path && after_file_view(path + repo_size(path));
}

// Takes the revision from the start of `text`, and returns what follows it.
static const char *take_revision(struct arena *arena, const char *text, struct hub_name *parsed) {
    size_t size = 0;
    for (size_t i = 0; i < COUNT_OF(reference_prefixes); i++) {
        if (starts_with(text, reference_prefixes[i])) {
            size = strlen(reference_prefixes[i]);
        }
    }
    size += strcspn(text + size, "/");
    parsed->revision = url_decode(arena, arena_copy(arena, text, size));
    return text + size;
}

// Leaves NULL in any part that cannot be read.
static void split_name(struct arena *arena, const char *text, bool is_link,
                       struct hub_name *parsed) {
    size_t size = is_link ? strcspn(text, "?#") : strlen(text);
    while (size > 0 && text[size - 1] == '/') {
        size--;
    }
    const char *rest = arena_copy(arena, text, size);
    *parsed = (struct hub_name){.is_dataset = starts_with(rest, "datasets/"), .revision = "main"};
    if (parsed->is_dataset || (!is_link && starts_with(rest, "models/"))) {
        rest = strchr(rest, '/') + 1;
    }
    parsed->repo = arena_copy(arena, rest, repo_size(rest));
    rest += repo_size(rest);
    if (is_link && *rest) {
        const char *revision = after(rest, "/tree/");
        revision = revision ? revision : after_file_view(rest);
        if (!revision) {
            return;
        }
        rest = take_revision(arena, revision, parsed);
    } else if (*rest == '@') {
        rest = take_revision(arena, rest + 1, parsed);
    }
    rest += *rest == '/';
    parsed->path = is_link ? url_decode(arena, rest) : rest;
}

bool hub_name_parse(struct context *context, const char *name, const char *endpoint,
                    struct hub_name *parsed) {
    if (strlen(name) > HUB_NAME_LIMIT) {
        return fail(context->error, FAULT_USAGE, "%.60s...: a Hub name has at most %d bytes",
                    url_without_secrets(name).text, HUB_NAME_LIMIT);
    }
    const char *link = hub_link_path(name, endpoint);
    const char *plain = after(name, "hf://");
    if (!link && !plain && strstr(name, "://")) {
        return fail(context->error, FAULT_USAGE,
                    "%s: not a repo on %s. If this server is a mirror of the Hub, set HF_ENDPOINT "
                    "to its address",
                    url_without_secrets(name).text, url_without_secrets(endpoint).text);
    }
    split_name(context->arena, link ? link : plain ? plain : name, link != NULL, parsed);
    bool ok = is_safe_path(parsed->repo) &&
              parsed->repo[strspn(parsed->repo, REPO_CHARACTERS)] == '\0' && parsed->revision &&
              is_safe_path(parsed->revision) && parsed->path &&
              (*parsed->path == '\0' || is_safe_path(parsed->path));
    return ok || fail(context->error, FAULT_USAGE,
                      "%s: not a name on the Hub. Write hf://org/model[@revision][/path], or "
                      "paste the link to a repo, a folder or a file",
                      link ? url_without_secrets(name).text : name);
}

char *hub_name_text(struct arena *arena, const struct hub_name *name, const char *path) {
    // After a repo without an organisation, only the revision tells a path from a repo's name.
    bool is_implied = equals(name->revision, "main") && (!*path || strchr(name->repo, '/'));
    return arena_format(arena, "hf://%s%s%s%s%s%s", name->is_dataset ? "datasets/" : "", name->repo,
                        is_implied ? "" : "@",
                        is_implied ? "" : url_encode(arena, name->revision, false),
                        *path ? "/" : "", path);
}
