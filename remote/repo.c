#include "remote/repo.h"

#include "remote/cache.h"
#include "remote/check/blocks.h"
#include "remote/file.h"
#include "remote/refusal.h"

#define OFFLINE_ADVICE                                                                             \
    "offline mode is on. Unset HF_HUB_OFFLINE and TRANSFORMERS_OFFLINE to read it from the Hub"

struct opened_repos {
    const struct repo **repos;
    size_t count;
};

static const char *resolve_url(struct arena *arena, const struct repo *repo, const char *revision,
                               const char *path) {
    return arena_format(arena, "%s/%s%s/resolve/%s/%s", repo->hub->endpoint,
                        repo->name.is_dataset ? "datasets/" : "", repo->name.repo,
                        url_encode(arena, revision, false), url_encode(arena, path, true));
}

static bool list(struct context *context, struct repo *repo, const char *revision) {
    struct arena *arena = context->arena;
    const char *url =
        arena_format(arena, "%s/api/%s/%s/tree/%s?recursive=true", repo->hub->endpoint,
                     repo->name.is_dataset ? "datasets" : "models", repo->name.repo,
                     url_encode(arena, revision, false));
    return listing_fetch(context, repo->hub, hub_name_text(arena, &repo->name, ""), url,
                         &repo->listing);
}

// Learns the commit from a file's headers. Leaves it NULL if they lack one.
static bool ask_commit(struct context *context, struct repo *repo, const char *path) {
    const char *name = hub_name_text(context->arena, &repo->name, "");
    struct request request = {.url = resolve_url(context->arena, repo, repo->name.revision, path),
                              .is_head = true,
                              .hub = repo->hub};
    struct response response;
    const struct reply *reply = &response.reply;
    if (!client_ask(repo->client, name, &request, &response, context->error)) {
        return false;
    }
    bool lacks_file = reply->status == 404 &&
                      (!reply->error_code[0] || equals(reply->error_code, "EntryNotFound"));
    if (!reply_is_success(reply) && !reply_is_redirect(reply) && !lacks_file) {
        fail_refused(repo->hub, &response, context->error);
        return fail_within(context->error, "%s", name);
    }
    repo->commit = reply->commit[0] ? arena_string(context->arena, reply->commit) : NULL;
    return true;
}

static bool pin(struct context *context, struct repo *repo, const char *likely_file) {
    if (!ask_commit(context, repo, likely_file)) {
        return false;
    }
    // A mirror names the commit only for a file that exists.
    if (!repo->commit &&
        (!list(context, repo, repo->name.revision) ||
         (repo->listing.count > 0 && !ask_commit(context, repo, repo->listing.entries[0].path)))) {
        return false;
    }
    const char *name = hub_name_text(context->arena, &repo->name, "");
    if (!repo->commit) {
        return fail(context->error, FAULT_SYSTEM,
                    "%s: the server names no commit (X-Repo-Commit). Check HF_ENDPOINT and any "
                    "proxy",
                    name);
    }
    if (is_hex(repo->name.revision, 40) && !equals(repo->name.revision, repo->commit)) {
        return fail(context->error, FAULT_INPUT, "%s: the server offers commit %s instead", name,
                    repo->commit);
    }
    note(context->listener, NOTE_DETAIL, "%s is at commit %s", name, repo->commit);
    return true;
}

// Only marks the list among the arena's resources: its memory is the arena's own.
static void forget_repos(void *resource) {
    *(struct opened_repos *)resource = (struct opened_repos){0};
}

static const struct repo *open_offline(struct context *context, const struct hub_settings *hub,
                                       const struct hub_name *name) {
    const char *path = cache_find(context, hub, name);
    if (!path) {
        error_set(context->error, FAULT_INPUT, "%s: not in the cache (%s), and " OFFLINE_ADVICE,
                  hub_name_text(context->arena, name, name->path),
                  hub->cache ? hub->cache : "HF_HOME is not set");
        return NULL;
    }
    struct repo *repo = arena_new(context->arena, struct repo, 1);
    *repo = (struct repo){.hub = hub, .name = *name};
    return cache_list(context, hub, name, path, &repo->commit, &repo->listing) ? repo : NULL;
}

const struct repo *repo_open(struct context *context, const struct hub_settings *hub,
                             const struct hub_name *name, const char *likely_file) {
    if (hub->is_offline) {
        return open_offline(context, hub, name);
    }
    struct arena *arena = context->arena;
    struct opened_repos *opened = arena_find_deferred(arena, forget_repos);
    if (!opened) {
        opened = arena_new(arena, struct opened_repos, 1);
        arena_defer(arena, forget_repos, opened);
    }
    for (size_t i = 0; i < opened->count; i++) {
        const struct hub_name *other = &opened->repos[i]->name;
        if (other->is_dataset == name->is_dataset && equals(other->repo, name->repo) &&
            equals(other->revision, name->revision)) {
            return opened->repos[i];
        }
    }
    struct repo *repo = arena_new(arena, struct repo, 1);
    *repo = (struct repo){.hub = hub, .client = client_of(context), .name = *name};
    if (!repo->client || !pin(context, repo, likely_file) || !list(context, repo, repo->commit)) {
        if (context->error->fault == FAULT_SYSTEM && cache_find(context, hub, name)) {
            error_append(context->error, "\nTo use the copy in your cache, set HF_HUB_OFFLINE=1");
        }
        return NULL;
    }
    *arena_push(arena, opened->repos, opened->count) = repo;
    return repo;
}

const char *repo_pinned_name(struct arena *arena, const struct repo *repo, const char *path) {
    struct hub_name pinned = repo->name;
    pinned.revision = repo->commit;
    return hub_name_text(arena, &pinned, path);
}

static void report_offline_lack(struct context *context, const struct repo *repo,
                                const struct entry *entry) {
    struct hub_name name = repo->name;
    name.path = entry->path;
    const char *path = cache_find(context, repo->hub, &name);
    if (path) {
        error_set(context->error, FAULT_SYSTEM,
                  "%s: the cached copy does not match its published hash, and " OFFLINE_ADVICE
                  ". If you edited it, give its folder's path as the source",
                  path);
    } else {
        error_set(context->error, FAULT_INPUT,
                  "%s: is part of the model but not in the cache, and " OFFLINE_ADVICE,
                  hub_name_text(context->arena, &name, entry->path));
    }
}

struct bytes *repo_open_entry(struct context *context, const struct repo *repo,
                              const struct entry *entry) {
    struct arena *arena = context->arena;
    bool is_offline = repo->hub->is_offline;
    struct bytes *copy =
        is_offline || !is_being_reread(arena, entry->hash)
            ? cache_open_entry(context, repo->hub, &repo->name, repo->commit, entry)
            : NULL;
    if (!copy && is_offline) {
        report_offline_lack(context, repo, entry);
        return NULL;
    }
    struct origin origin = {.client = repo->client,
                            .hub = repo->hub,
                            .name = hub_name_text(arena, &repo->name, entry->path),
                            .url = is_offline ? NULL
                                              : resolve_url(arena, repo, repo->commit, entry->path),
                            .size = entry->size,
                            .hash = entry->hash,
                            // The Hub itself serves the small files that git holds.
                            .needs_resolving = !is_hex(entry->hash, 40)};
    const char *unhashed =
        copy ? copy->identity : arena_format(arena, "hub:%s/%s", repo->commit, entry->path);
    struct listed_file listed = {
        .identity = entry->hash ? arena_format(arena, "hub:%s", entry->hash) : unhashed,
        .pinned_name = repo_pinned_name(arena, repo, entry->path),
        .xet_hash = entry->xet_hash,
        .copy = copy};
    return file_open_listed(arena, &origin, &listed);
}
