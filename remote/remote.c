#include "remote/remote.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "remote/cache.h"
#include "remote/file.h"
#include "remote/repo.h"

#define SUGGESTED_FILE_LIMIT 30

struct hub_folder {
    struct folder folder;
    const struct repo *repo;
    const char *prefix; // "" or "subfolder/"
};

bool is_remote_name(const char *name) {
    return strncasecmp(name, "hf://", 5) == 0 || is_url(name) ||
           (hub_link_path(name, HUB_DEFAULT_ENDPOINT) && access(name, F_OK) != 0);
}

const char *remote_shown_name(struct arena *arena, const char *name) {
    return is_url(name) ? arena_string(arena, url_without_secrets(name).text) : name;
}

// The settings, with `name` parsed under them; NULL on an error.
static const struct hub_settings *prepare(struct context *context, const char *name,
                                          struct hub_name *parsed) {
    struct hub_settings *hub = arena_new(context->arena, struct hub_settings, 1);
    bool ok =
        hub_settings_read(context, hub) && hub_name_parse(context, name, hub->endpoint, parsed);
    return ok ? hub : NULL;
}

// Offers the nearest name, or else the repo's GGUF files.
static void report_missing_file(struct context *context, const struct repo *repo,
                                const char *path) {
    const struct listing *listing = &repo->listing;
    error_set(context->error, FAULT_INPUT, "%s: %s",
              hub_name_text(context->arena, &repo->name, path),
              *path ? "the repo has no such file" : "this is a repo; add the path of a file in it");
    struct spelling spelling = {.wanted = path};
    for (size_t i = 0; *path && i < listing->count; i++) {
        spelling_offer(&spelling, listing->entries[i].path);
    }
    if (spelling.best) {
        error_append(context->error, ". Did you mean %s?", spelling.best);
        return;
    }
    size_t shown = 0;
    for (size_t i = 0; i < listing->count && shown < SUGGESTED_FILE_LIMIT; i++) {
        if (ends_with(listing->entries[i].path, ".gguf")) {
            error_append(context->error, "%s\n  %s", shown++ == 0 ? ". It has:" : "",
                         listing->entries[i].path);
        }
    }
}

struct bytes *remote_open_bytes(struct context *context, const char *name) {
    const char *endpoint = hub_endpoint(context->arena);
    // A mirror's host may serve other files too; huggingface.co's other pages are of no use.
    if (is_url(name) && !is_hub_file_link(name, endpoint) &&
        !hub_link_path(name, HUB_DEFAULT_ENDPOINT)) {
        return file_open_url(context, name);
    }
    struct hub_name parsed;
    const struct hub_settings *hub = prepare(context, name, &parsed);
    if (!hub) {
        return NULL;
    }
    const struct repo *repo =
        repo_open(context, hub, &parsed, *parsed.path ? parsed.path : "README.md");
    if (!repo) {
        return NULL;
    }
    const struct entry *entry = listing_find(&repo->listing, parsed.path);
    if (!entry) {
        report_missing_file(context, repo, parsed.path);
        return NULL;
    }
    return repo_open_entry(context, repo, entry);
}

static struct bytes *open_in_folder(struct context *context, struct folder *folder,
                                    const char *name) {
    const struct hub_folder *self = (const struct hub_folder *)folder;
    const char *path = arena_format(context->arena, "%s%s", self->prefix, name);
    return repo_open_entry(context, self->repo, listing_find(&self->repo->listing, path));
}

static struct folder *open_hub_folder(struct context *context, const struct hub_settings *hub,
                                      const struct hub_name *name) {
    static const struct folder_methods methods = {.open = open_in_folder};
    struct arena *arena = context->arena;
    struct hub_folder *self = arena_new(arena, struct hub_folder, 1);
    self->prefix = *name->path ? arena_format(arena, "%s/", name->path) : "";
    self->repo = repo_open(context, hub, name, arena_format(arena, "%sconfig.json", self->prefix));
    if (!self->repo) {
        return NULL;
    }
    struct folder *folder = &self->folder;
    *folder = (struct folder){.methods = &methods,
                              .arena = arena,
                              .name = hub_name_text(arena, name, name->path),
                              .pinned_name = repo_pinned_name(arena, self->repo, name->path)};
    const struct listing *listing = &self->repo->listing;
    for (size_t i = 0; i < listing->count; i++) {
        const char *path = listing->entries[i].path;
        const char *inner = starts_with(path, self->prefix) ? path + strlen(self->prefix) : NULL;
        if (inner && inner[0] != '.' && !strstr(inner, "/.")) {
            *arena_push(arena, folder->files, folder->file_count) = inner;
        }
    }
    if (folder->file_count == 0 && *name->path) {
        error_set(context->error, FAULT_INPUT, "%s: %s", folder->name,
                  listing_find(listing, name->path)
                      ? "this is a file; give the folder that holds it"
                      : "the repo has no such folder");
        return NULL;
    }
    return folder;
}

struct folder *remote_open_folder(struct context *context, const char *name) {
    struct hub_name parsed;
    const struct hub_settings *hub = prepare(context, name, &parsed);
    if (!hub) {
        return NULL;
    }
    struct folder *folder = open_hub_folder(context, hub, &parsed);
    if (folder) {
        const char *slash = strchr(parsed.repo, '/');
        folder->base_name = slash ? slash + 1 : parsed.repo;
        folder->repo_id = parsed.repo;
    }
    return folder;
}
