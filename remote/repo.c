#include "remote/repo.h"

#include "remote/cache.h"
#include "remote/file.h"
#include "remote/refusal.h"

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

const struct repo *repo_open(struct context *context, const struct hub_settings *hub,
                             const struct hub_name *name, const char *likely_file) {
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

struct bytes *repo_open_entry(struct context *context, const struct repo *repo,
                              const struct entry *entry) {
    struct arena *arena = context->arena;
    const char *name = hub_name_text(arena, &repo->name, entry->path);
    struct bytes *cached = cache_open_entry(context, repo->hub, &repo->name, repo->commit, entry);
    if (cached) {
        return cached;
    }
    struct origin origin = {.client = repo->client,
                            .hub = repo->hub,
                            .name = name,
                            .url = resolve_url(arena, repo, repo->commit, entry->path),
                            .size = entry->size,
                            .hash = entry->hash,
                            // The Hub itself serves the small files that git holds.
                            .needs_resolving = !is_hex(entry->hash, 40)};
    const char *identity = entry->hash
                               ? arena_format(arena, "hub:%s", entry->hash)
                               : arena_format(arena, "hub:%s/%s", repo->commit, entry->path);
    return file_create(arena, &origin, identity);
}
