#include "remote/client.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "core/support/clock.h"
#include "core/support/numbers.h"
#include "remote/connection.h"

#define REDIRECT_LIMIT 10
// Each wait is twice the last, up to this many times the first.
#define BACKOFF_GROWTH_LIMIT 30
// The longest wait that a server may ask for, in seconds. The Hub's quotas last five minutes.
#define SERVER_WAIT_LIMIT 900
// Until some server has answered, a failure is more likely a wrong address than a passing fault.
#define FIRST_CONTACT_RETRIES 2U
// Many threads would tell the user of a wait at once.
#define SECONDS_BETWEEN_NOTICES 10

struct client {
    struct network_settings settings;
    const struct listener *listener;
    atomic_bool has_been_answered;
    pthread_mutex_t lock; // guards what follows
    struct connection *idle;
    double next_notice;
};

static void release_client(void *resource) {
    struct client *client = resource;
    while (client->idle) {
        struct connection *connection = client->idle;
        client->idle = connection->next;
        connection_destroy(connection);
    }
    pthread_mutex_destroy(&client->lock);
    curl_global_cleanup();
}

struct client *client_of(struct context *context) {
    struct client *client = arena_find_deferred(context->arena, release_client);
    if (client) {
        return client;
    }
    client = arena_new(context->arena, struct client, 1);
    client->listener = context->listener;
    if (!network_settings_read(context, &client->settings)) {
        return NULL;
    }
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
        error_set(context->error, FAULT_SYSTEM, "libcurl could not start");
        return NULL;
    }
    pthread_mutex_init(&client->lock, NULL);
    arena_defer(context->arena, release_client, client);
    return client;
}

static enum outcome send_on_pool(struct client *client, const struct request *request,
                                 struct response *response, struct error *error) {
    pthread_mutex_lock(&client->lock);
    struct connection *connection = client->idle;
    client->idle = connection ? connection->next : NULL;
    pthread_mutex_unlock(&client->lock);
    connection = connection ? connection : connection_create(&client->settings);
    if (!connection) {
        return fail_as(OUTCOME_FAILED, error, FAULT_SYSTEM, "no memory or file for a connection");
    }
    enum outcome outcome = connection_send(connection, request, client->settings.timeout,
                                           client->listener, response, error);
    pthread_mutex_lock(&client->lock);
    connection->next = client->idle;
    client->idle = connection;
    pthread_mutex_unlock(&client->lock);
    if (response->reply.status != 0) {
        client->has_been_answered = true;
    }
    return outcome;
}

static bool move_to_location(struct response *response, struct error *error) {
    struct url next;
    if (!url_join(response->url.text, response->reply.location.text, &next)) {
        return fail(error, FAULT_SYSTEM, "the server redirects to something that is no HTTP URL");
    }
    if (url_is_https(response->url.text) && !url_is_https(next.text)) {
        return fail(error, FAULT_SYSTEM, "the server redirects from HTTPS to plain HTTP");
    }
    response->url = next;
    return true;
}

// Adds the server's scheme, host and port to the message.
static void name_server(const char *url, struct error *error) {
    struct url shown = url_without_secrets(url);
    char *host = strstr(shown.text, "://") + 3;
    host[strcspn(host, "/")] = '\0';
    error_prefix(error, "%s", shown.text);
}

static bool is_hub_url(const struct request *request, const struct url *url) {
    return request->hub && url_same_origin(url->text, request->hub->endpoint);
}

enum outcome client_send(struct client *client, const struct request *request,
                         struct response *response, struct error *error) {
    const struct reply *reply = &response->reply;
    reply_clear(&response->reply);
    if (!url_join(NULL, request->url, &response->url)) {
        return fail_as(OUTCOME_FAILED, error, FAULT_USAGE, "not a valid URL of at most %zu bytes",
                       sizeof response->url.text - 1);
    }
    for (int redirects = 0; redirects <= REDIRECT_LIMIT; redirects++) {
        response->is_from_hub = is_hub_url(request, &response->url);
        enum outcome outcome = send_on_pool(client, request, response, error);
        if (outcome == OUTCOME_DONE && reply_is_transient(reply)) {
            outcome = fail_as(OUTCOME_RETRY, error, FAULT_SYSTEM, "%s (HTTP %d)",
                              reply->status == 429 ? "too many requests" : "the server failed",
                              reply->status);
        }
        if (outcome != OUTCOME_DONE && error->fault != FAULT_INTERRUPTED) {
            name_server(response->url.text, error);
        }
        if (outcome != OUTCOME_DONE || !reply_is_redirect(reply)) {
            return outcome;
        }
        if (!move_to_location(response, error)) {
            return OUTCOME_FAILED;
        }
        bool is_described = reply->linked_size != SIZE_UNKNOWN || reply->commit[0];
        if (request->is_head && is_described && !is_hub_url(request, &response->url)) {
            return OUTCOME_DONE;
        }
    }
    return fail_as(OUTCOME_FAILED, error, FAULT_SYSTEM, "more than %d redirects", REDIRECT_LIMIT);
}

static bool pause_for(const struct client *client, double seconds, struct error *error) {
    double end = clock_seconds() + seconds;
    while (keep_going(client->listener, error)) {
        double left = end - clock_seconds();
        if (left <= 0) {
            return true;
        }
        usleep((useconds_t)fmin(left * 1e6, POLL_MILLISECONDS * 1e3));
    }
    return false;
}

static void note_wait(struct client *client, const char *name, const char *message) {
    double now = clock_seconds();
    pthread_mutex_lock(&client->lock);
    bool is_due = now >= client->next_notice;
    if (is_due) {
        client->next_notice = now + SECONDS_BETWEEN_NOTICES;
    }
    pthread_mutex_unlock(&client->lock);
    note(client->listener, is_due ? NOTE_NOTICE : NOTE_DETAIL, "%s: %s", name, message);
}

static unsigned retries_allowed(const struct client *client) {
    unsigned retries = client->settings.retries;
    return client->has_been_answered ? retries : MIN(retries, FIRST_CONTACT_RETRIES);
}

bool client_retry(struct client *client, struct retry *retry, enum outcome outcome,
                  const struct reply *reply, struct error *error) {
    struct error *cause = &retry->cause;
    uint64_t asked = reply_wait(reply);
    if (outcome != OUTCOME_FAILED && asked > SERVER_WAIT_LIMIT) {
        error_append(cause, "; it asks for a wait of %" PRIu64 " s. Try again later", asked);
        outcome = OUTCOME_FAILED;
    }
    bool is_last_try = retry->failures >= retries_allowed(client);
    if (outcome == OUTCOME_RETRY && is_last_try) {
        error_append(cause, "; gave up after %u %s. Run the command again to go on",
                     retry->failures + 1, retry->failures == 0 ? "try" : "tries");
    }
    if (outcome == OUTCOME_FAILED || is_last_try) {
        *error = *cause;
        return cause->fault == FAULT_INTERRUPTED ? false : fail_within(error, "%s", retry->name);
    }
    double growth = fmin(exp2(retry->failures++), BACKOFF_GROWTH_LIMIT);
    if (outcome == OUTCOME_RETRY_SOON) {
        note(client->listener, NOTE_DETAIL, "%s: %s; trying again", retry->name, cause->message);
        return keep_going(client->listener, error);
    }
    double seconds = fmax(client->settings.backoff * growth, (double)asked);
    error_append(cause, "; trying again in %g s", seconds);
    note_wait(client, retry->name, cause->message);
    return pause_for(client, seconds, error);
}

bool client_ask(struct client *client, const char *name, const struct request *request,
                struct response *response, struct error *error) {
    struct retry retry = {.name = name};
    enum outcome outcome;
    while ((outcome = client_send(client, request, response, &retry.cause)) != OUTCOME_DONE) {
        if (!client_retry(client, &retry, outcome, &response->reply, error)) {
            return false;
        }
    }
    return true;
}
