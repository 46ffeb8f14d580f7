#include "remote/ranges.h"

#include <string.h>

#include "core/support/numbers.h"
#include "remote/digest.h"
#include "remote/names.h"
#include "remote/refusal.h"

// A cache may ignore a range while it fills, so the whole file is fetched only after so many.
#define IGNORED_RANGE_LIMIT 3

// One range, over as many replies as it takes.
struct fetch {
    struct origin *origin;
    uint64_t offset;
    size_t size;
    const struct scatter *out;
    size_t done;
    unsigned expired_links;
    unsigned wrong_hashes;
    struct retry retry;

    // Of the current reply.
    bool is_judged;
    bool was_range_ignored;
    enum outcome verdict;
    size_t start; // its body belongs at out[start] to out[end]
    size_t end;
};

static size_t scatter_size(const struct scatter *scatter) {
    size_t size = 0;
    for (int i = 0; i < scatter->count; i++) {
        size += scatter->parts[i].iov_len;
    }
    return size;
}

static void scatter_put(const struct scatter *scatter, size_t offset, const char *data,
                        size_t size) {
    for (const struct iovec *part = scatter->parts; size > 0; part++) {
        size_t skipped = MIN(offset, part->iov_len);
        size_t taken = MIN(size, part->iov_len - skipped);
        memcpy((char *)part->iov_base + skipped, data, taken);
        offset -= skipped;
        data += taken;
        size -= taken;
    }
}

bool scatter_matches(const struct scatter *scatter, const char *hash) {
    struct running_digest running = digest_start(hash, scatter_size(scatter));
    for (int i = 0; i < scatter->count; i++) {
        digest_add(&running, scatter->parts[i].iov_base, scatter->parts[i].iov_len);
    }
    return equals(hash, digest_finish(running).hex);
}

static bool is_whole(const struct fetch *fetch) {
    return fetch->size == fetch->origin->size;
}

static enum outcome fail_changed(struct error *error) {
    return fail_as(OUTCOME_FAILED, error, FAULT_SYSTEM,
                   "the file changed on the server while it was being read. Run the command again");
}

// The date counts only without an ETag: the copies of one file on a CDN can differ in date.
static bool is_other_version(const struct validators *before, const struct validators *now) {
    if (before->etag[0] && now->etag[0]) {
        return !equals(before->etag, now->etag);
    }
    return before->last_modified[0] && now->last_modified[0] &&
           !equals(before->last_modified, now->last_modified);
}

// Decides from the headers of a 2xx reply whether its body is what we asked for.
static enum outcome judge(struct fetch *fetch, const struct reply *reply) {
    const struct origin *origin = fetch->origin;
    struct error *cause = &fetch->retry.cause;
    bool is_partial = reply->status == 206;
    if (reply->is_encoded) {
        return fail_as(OUTCOME_RETRY, cause, FAULT_SYSTEM,
                       "the server compressed its reply, though asked not to");
    }
    uint64_t total = is_partial ? reply->total : reply->content_length;
    if (total != SIZE_UNKNOWN && total != origin->size) {
        // A gateway's error page also comes as a 200 of another size.
        return is_partial ? fail_changed(cause)
                          : fail_as(OUTCOME_RETRY, cause, FAULT_SYSTEM,
                                    "the server sent something of another size than the file");
    }
    if (is_other_version(&origin->validators, &reply->validators)) {
        return fail_changed(cause);
    }
    if (!is_partial && !is_whole(fetch)) {
        fetch->was_range_ignored = true;
        return fail_as(OUTCOME_RETRY_SOON, cause, FAULT_INPUT,
                       "the server ignores range requests. Download the file and give its path");
    }
    if (is_partial && (!reply->has_range || reply->first != fetch->offset + fetch->done ||
                       reply->last >= fetch->offset + fetch->size)) {
        return fail_as(OUTCOME_RETRY, cause, FAULT_SYSTEM, "the server sent the wrong range");
    }
    fetch->start = fetch->done = is_partial ? fetch->done : 0;
    fetch->end = is_partial ? (size_t)(reply->last + 1 - fetch->offset) : fetch->size;
    return OUTCOME_DONE;
}

static bool is_accepted(struct fetch *fetch, const struct reply *reply) {
    if (!fetch->is_judged) {
        fetch->is_judged = true;
        fetch->verdict = judge(fetch, reply);
    }
    return fetch->verdict == OUTCOME_DONE;
}

static bool take_body(void *user, const struct reply *reply, const char *data, size_t size) {
    struct fetch *fetch = user;
    if (!is_accepted(fetch, reply)) {
        return false;
    }
    if (size > fetch->end - fetch->done) {
        // The body belies its headers, so none of it is trusted.
        fetch->done = fetch->start;
        fetch->verdict = fail_as(OUTCOME_RETRY, &fetch->retry.cause, FAULT_SYSTEM,
                                 "the server sent more bytes than the range holds");
        return false;
    }
    scatter_put(fetch->out, fetch->done, data, size);
    fetch->done += size;
    return true;
}

// Asks without a range: the Hub would sign the URL for that range alone.
static enum outcome resolve(struct origin *origin, struct response *response, struct error *error) {
    const struct reply *reply = &response->reply;
    struct request request = {.url = origin->url, .is_head = true, .hub = origin->hub};
    enum outcome outcome = client_send(origin->client, &request, response, error);
    if (outcome != OUTCOME_DONE) {
        return outcome;
    }
    if (!reply_is_success(reply) && !reply_is_redirect(reply)) {
        fail_refused(origin->hub, response, error);
        return OUTCOME_FAILED;
    }
    if (is_hex(origin->hash, 64) && is_hex(reply->linked_etag, 64) &&
        !equals(origin->hash, reply->linked_etag)) {
        return fail_changed(error);
    }
    origin->location = response->url;
    return OUTCOME_DONE;
}

// Where to send a range. One thread resolves while the others wait, since the Hub counts requests.
static enum outcome locate(struct origin *origin, struct url *location, struct response *response,
                           struct error *error) {
    enum outcome outcome = OUTCOME_DONE;
    pthread_mutex_lock(&origin->lock);
    if (origin->needs_resolving && !origin->location.text[0]) {
        outcome = resolve(origin, response, error);
    }
    *location = origin->location;
    pthread_mutex_unlock(&origin->lock);
    return outcome;
}

// Leaves a location that another thread has already renewed.
static void replace_location(struct origin *origin, const char *old, const struct url *renewed) {
    pthread_mutex_lock(&origin->lock);
    if (equals(origin->location.text, old)) {
        origin->location = *renewed;
    }
    pthread_mutex_unlock(&origin->lock);
}

static enum outcome handle_refusal(struct fetch *fetch, const struct url *location,
                                   const struct response *response) {
    struct origin *origin = fetch->origin;
    struct error *cause = &fetch->retry.cause;
    int status = response->reply.status;
    if (status == 416) {
        return fail_changed(cause);
    }
    if (response->is_from_hub || equals(response->url.text, origin->url)) {
        fail_refused(origin->hub, response, cause);
        return OUTCOME_FAILED;
    }
    replace_location(origin, location->text, &(struct url){0});
    return fail_as(fetch->expired_links++ == 0 ? OUTCOME_RETRY_SOON : OUTCOME_RETRY, cause,
                   FAULT_SYSTEM, "the storage host refused its signed link (HTTP %d)", status);
}

// One request for what is still missing.
static enum outcome request_rest(struct fetch *fetch, struct response *response) {
    struct origin *origin = fetch->origin;
    struct error *cause = &fetch->retry.cause;
    struct url location;
    enum outcome outcome = locate(origin, &location, response, cause);
    if (outcome != OUTCOME_DONE) {
        return outcome;
    }
    struct request request = {.url = location.text[0] ? location.text : origin->url,
                              .offset = fetch->offset + fetch->done,
                              .size = fetch->size - fetch->done,
                              .hub = origin->hub,
                              .take = take_body,
                              .user = fetch};
    fetch->is_judged = false;
    outcome = client_send(origin->client, &request, response, cause);
    if (outcome != OUTCOME_DONE) {
        return outcome;
    }
    if (!reply_is_success(&response->reply)) {
        return handle_refusal(fetch, &location, response);
    }
    if (!is_accepted(fetch, &response->reply)) {
        return fetch->verdict;
    }
    if (!origin->hub && !location.text[0]) {
        replace_location(origin, "", &response->url);
    }
    return fetch->done == fetch->end
               ? OUTCOME_DONE
               : fail_as(OUTCOME_RETRY, cause, FAULT_SYSTEM, "the reply was cut short");
}

// A damaged copy is fetched once more.
static enum outcome check_hash(struct fetch *fetch) {
    const char *hash = fetch->origin->hash;
    if (!hash || !is_whole(fetch) || scatter_matches(fetch->out, hash)) {
        return OUTCOME_DONE;
    }
    fetch->done = 0;
    error_set(&fetch->retry.cause, FAULT_SYSTEM,
              "the content does not match its published hash, %s", hash);
    fetch->retry.cause.spoils_work = true;
    return fetch->wrong_hashes++ == 0 ? OUTCOME_RETRY : OUTCOME_FAILED;
}

enum fetch_result origin_fetch(struct origin *origin, uint64_t offset, const struct scatter *out,
                               struct error *error) {
    size_t size = scatter_size(out);
    struct fetch fetch = {
        .origin = origin, .offset = offset, .size = size, .out = out, .retry.name = origin->name};
    size_t furthest = 0;
    unsigned ignored_ranges = 0;
    while (fetch.done < size) {
        struct response response;
        fetch.was_range_ignored = false;
        enum outcome outcome = request_rest(&fetch, &response);
        if (fetch.done > furthest) {
            furthest = fetch.done;
            fetch.retry.failures = ignored_ranges = fetch.expired_links = 0;
        }
        if (fetch.done == size) {
            outcome = check_hash(&fetch);
            furthest = 0;
        }
        if (fetch.was_range_ignored && origin->size <= UNRANGED_FILE_LIMIT) {
            if (++ignored_ranges == IGNORED_RANGE_LIMIT) {
                return FETCH_NEEDS_WHOLE;
            }
        } else if (outcome != OUTCOME_DONE &&
                   !client_retry(origin->client, &fetch.retry, outcome, &response.reply, error)) {
            return FETCH_FAILED;
        }
    }
    return FETCHED;
}
