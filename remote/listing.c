#include "remote/listing.h"

#include <stdlib.h>
#include <string.h>

#include "core/support/json.h"
#include "remote/names.h"
#include "remote/refusal.h"

static bool add_entry(struct context *context, const cJSON *item, struct listing *listing) {
    const char *type = json_get_string(item, "type");
    const char *path = json_get_string(item, "path");
    int64_t size;
    if (type && !equals(type, "file")) {
        return true;
    }
    if (!type || !path || !json_integer(json_get(item, "size"), &size) || size < 0) {
        return fail(context->error, FAULT_INPUT, "the listing has a file without a path or size");
    }
    if (!is_safe_path(path) || !utf8_is_valid(text_of(path)) || strlen(path) > LISTING_PATH_LIMIT) {
        return fail(
            context->error, FAULT_INPUT,
            "the listing names '%.200s', which is no path of at most %d bytes inside a repo",
            text_printable(context->arena, text_of(path)), LISTING_PATH_LIMIT);
    }
    if (listing->count == LISTING_FILE_LIMIT) {
        return fail(context->error, FAULT_INPUT, "the listing has more than %d files",
                    LISTING_FILE_LIMIT);
    }
    // The plain `oid` of a large file is its pointer's. A gated repo shows asterisks for hashes.
    const cJSON *large = json_get(item, "lfs");
    const char *hash = json_get_string(large ? large : item, "oid");
    const char *xet_hash = json_get_string(item, "xetHash");
    *arena_push(context->arena, listing->entries, listing->count) = (struct entry){
        .path = arena_string(context->arena, path),
        .size = (uint64_t)size,
        .hash = is_hex(hash, large ? 64 : 40) ? arena_string(context->arena, hash) : NULL,
        .xet_hash = is_hex(xet_hash, 64) ? arena_string(context->arena, xet_hash) : NULL,
    };
    return true;
}

bool listing_add_page(struct context *context, struct text page, struct listing *listing) {
    struct context scratch = *context;
    scratch.arena = arena_create_scratch(context->arena);
    const cJSON *items = json_parse(&scratch, "the listing", page);
    bool ok = cJSON_IsArray(items) ||
              fail(context->error, FAULT_SYSTEM,
                   "the server's answer is not a list of files. Check HF_ENDPOINT and any proxy");
    for (const cJSON *item = ok ? items->child : NULL; ok && item; item = item->next) {
        ok = add_entry(context, item, listing);
    }
    arena_destroy(scratch.arena);
    return ok;
}

struct page {
    char *data; // room for the limit and a NUL; untouched memory costs nothing
    size_t size;
    bool is_too_large;
};

static bool take_page(void *user, const struct reply *reply, const char *data, size_t size) {
    (void)reply;
    struct page *page = user;
    page->is_too_large = size > LISTING_PAGE_SIZE_LIMIT - page->size;
    if (!page->is_too_large) {
        memcpy(page->data + page->size, data, size);
        page->size += size;
    }
    return !page->is_too_large;
}

static enum outcome request_page(struct client *client, const struct request *request,
                                 struct response *response, struct error *error) {
    struct page *page = request->user;
    page->size = 0;
    enum outcome outcome = client_send(client, request, response, error);
    page->data[page->size] = '\0';
    if (outcome != OUTCOME_DONE) {
        return outcome;
    }
    if (!reply_is_success(&response->reply)) {
        fail_refused(request->hub, response, error);
        return OUTCOME_FAILED;
    }
    if (page->is_too_large) {
        return fail_as(OUTCOME_FAILED, error, FAULT_INPUT, "a page of the listing is over %s",
                       size_text(LISTING_PAGE_SIZE_LIMIT).text);
    }
    return OUTCOME_DONE;
}

static bool fetch_pages(struct context *context, struct client *client, const char *name,
                        struct request request, struct listing *listing) {
    const struct page *page = request.user;
    struct url next;
    for (int count = 0; count < LISTING_PAGE_LIMIT; count++) {
        struct retry retry = {.name = name};
        struct response response;
        enum outcome outcome;
        while ((outcome = request_page(client, &request, &response, &retry.cause)) !=
               OUTCOME_DONE) {
            if (!client_retry(client, &retry, outcome, &response.reply, context->error)) {
                return false;
            }
        }
        if (!listing_add_page(context, (struct text){page->data, page->size}, listing)) {
            return fail_within(context->error, "%s", name);
        }
        if (!response.reply.has_next_page) {
            return true;
        }
        if (response.reply.next_page.text[0] == '\0' ||
            !url_join(response.url.text, response.reply.next_page.text, &next) ||
            (url_is_https(response.url.text) && !url_is_https(next.text))) {
            return fail(
                context->error, FAULT_SYSTEM,
                "%s: the link to the listing's next page is malformed, too long or insecure", name);
        }
        request.url = next.text;
    }
    return fail(context->error, FAULT_INPUT, "%s: the listing has more than %d pages", name,
                LISTING_PAGE_LIMIT);
}

static int compare_entries(const void *a, const void *b) {
    return strcmp(((const struct entry *)a)->path, ((const struct entry *)b)->path);
}

void listing_sort(struct listing *listing) {
    if (listing->count > 0) {
        qsort(listing->entries, listing->count, sizeof(struct entry), compare_entries);
    }
}

bool listing_fetch(struct context *context, const struct hub_settings *hub, const char *name,
                   const char *url, struct listing *listing) {
    *listing = (struct listing){0};
    struct client *client = client_of(context);
    if (!client) {
        return false;
    }
    struct arena *scratch = arena_create_scratch(context->arena);
    struct page page = {.data = arena_new(scratch, char, LISTING_PAGE_SIZE_LIMIT + 1)};
    struct request request = {.url = url, .hub = hub, .take = take_page, .user = &page};
    bool ok = fetch_pages(context, client, name, request, listing);
    arena_destroy(scratch);
    listing_sort(listing);
    return ok;
}

const struct entry *listing_find(const struct listing *listing, const char *path) {
    struct entry key = {.path = path};
    return listing->count == 0
               ? NULL
               : bsearch(&key, listing->entries, listing->count, sizeof key, compare_entries);
}
