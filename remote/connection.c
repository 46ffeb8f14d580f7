#include "remote/connection.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/support/clock.h"
#include "core/support/guard.h"

#if !CURL_AT_LEAST_VERSION(7, 87, 0)
#error "Ingot needs libcurl 7.87 or later; see docs/install.md"
#endif

// A transfer that brings less than this within the timeout has stalled.
#define PROGRESS_BYTES 1024
// An unwanted body is read, so that the connection can be reused, unless it is larger than this.
#define DRAIN_LIMIT (64 << 10)
#define HEADERS_LIMIT (64 << 10)

struct transfer {
    CURL *easy;
    const struct request *request;
    struct reply *reply;
    uint64_t header_bytes;
    uint64_t body_bytes;
    bool is_ended_by_us;
    char detail[CURL_ERROR_SIZE];
};

// libcurl keeps the headers, so this only bounds them.
static size_t on_header(char *line, size_t one, size_t size, void *user) {
    (void)line;
    (void)one;
    struct transfer *transfer = user;
    transfer->header_bytes += size;
    return transfer->header_bytes <= HEADERS_LIMIT ? size : 0;
}

// Fills in the reply once: before the first of its body, or else when the transfer has ended.
static void read_headers(const struct transfer *transfer) {
    if (transfer->header_bytes == 0 || transfer->reply->status != 0) {
        return;
    }
    long status = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
    transfer->reply->status = (int)status;
    struct curl_header *header = NULL;
    while ((header = curl_easy_nextheader(transfer->easy, CURLH_HEADER, -1, header)) != NULL) {
        // libcurl gives an empty value as the first byte of its line's ending.
        reply_add_header(transfer->reply, header->name,
                         header->value + strspn(header->value, "\r\n"));
    }
}

static size_t on_body(char *data, size_t one, size_t size, void *user) {
    (void)one;
    struct transfer *transfer = user;
    const struct request *request = transfer->request;
    read_headers(transfer);
    transfer->body_bytes += size;
    bool go_on = request->take && reply_is_success(transfer->reply)
                     ? request->take(request->user, transfer->reply, data, size)
                     : transfer->body_bytes <= DRAIN_LIMIT;
    transfer->is_ended_by_us = !go_on;
    return go_on ? size : 0;
}

struct connection *connection_create(const struct network_settings *settings) {
    struct connection *connection = calloc(1, sizeof *connection);
    if (!connection) {
        return NULL;
    }
    CURL *easy = connection->easy = curl_easy_init();
    connection->multi = curl_multi_init();
    if (!easy || !connection->multi) {
        connection_destroy(connection);
        return NULL;
    }
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "ingot");
    // A connection carries one request at a time, so HTTP/2 would add only its flow control.
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, 256L << 10);
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    // Otherwise ending a transfer waits for a name look-up that hangs. But it leaves a thread
    // behind in libcurl, which only a program that is about to end can afford.
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, guard_has_host() ? 0L : 1L);
    if (settings->ca_file) {
        curl_easy_setopt(easy, CURLOPT_CAINFO, settings->ca_file);
        curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, settings->ca_file);
    }
    if (settings->ca_folder) {
        curl_easy_setopt(easy, CURLOPT_CAPATH, settings->ca_folder);
        curl_easy_setopt(easy, CURLOPT_PROXY_CAPATH, settings->ca_folder);
    }
    return connection;
}

void connection_destroy(struct connection *connection) {
    curl_easy_cleanup(connection->easy);
    curl_multi_cleanup(connection->multi);
    free(connection);
}

// Sets every option that differs between requests. Returns the header list, or NULL.
static struct curl_slist *prepare(struct transfer *transfer, const struct response *response) {
    CURL *easy = transfer->easy;
    const struct request *request = transfer->request;
    struct curl_slist *headers = curl_slist_append(NULL, "Accept-Encoding: identity");
    char text[sizeof(struct url)];
    bool has_token = response->is_from_hub && request->hub->token;
    // Over plain HTTP a token goes to this machine alone, and a proxy may be another.
    curl_easy_setopt(easy, CURLOPT_NOPROXY,
                     has_token && !url_is_https(response->url.text) ? "*" : NULL);
    if (headers && has_token) {
        snprintf(text, sizeof text, "Authorization: Bearer %s", request->hub->token);
        curl_slist_append(headers, text);
    }
    snprintf(text, sizeof text, "%" PRIu64 "-%" PRIu64, request->offset,
             request->offset + request->size - 1);
    curl_easy_setopt(easy, CURLOPT_RANGE, request->size > 0 ? text : NULL);
    curl_easy_setopt(easy, CURLOPT_URL, response->url.text);
    curl_easy_setopt(easy, request->is_head ? CURLOPT_NOBODY : CURLOPT_HTTPGET, 1L);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->detail);
    return headers;
}

// Runs the transfer until it ends, stalls, or the listener asks to stop (which sets `error`).
static CURLcode run(CURLM *multi, const struct transfer *transfer, double timeout,
                    const struct listener *listener, struct error *error) {
    double deadline = clock_seconds() + timeout;
    uint64_t goal = PROGRESS_BYTES;
    while (keep_going(listener, error)) {
        // Read before the work, so that a process that was suspended sees what came meanwhile.
        double now = clock_seconds();
        int count;
        if (curl_multi_perform(multi, &count) != CURLM_OK) {
            return CURLE_OUT_OF_MEMORY;
        }
        const CURLMsg *message = curl_multi_info_read(multi, &count);
        if (message) {
            return message->data.result;
        }
        if (transfer->body_bytes >= goal) {
            goal = transfer->body_bytes + PROGRESS_BYTES;
            deadline = clock_seconds() + timeout;
        } else if (now > deadline) {
            return CURLE_OPERATION_TIMEDOUT;
        }
        curl_multi_poll(multi, NULL, 0, POLL_MILLISECONDS, NULL);
    }
    return CURLE_ABORTED_BY_CALLBACK;
}

// libcurl's detailed messages can quote a proxy's password, so only those about TLS are shown.
static enum outcome explain(CURLcode code, const struct transfer *transfer, double timeout,
                            struct error *error) {
    long proxy_status = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_HTTP_CONNECTCODE, &proxy_status);
    if (proxy_status >= 400) {
        return fail_as(proxy_status >= 500 ? OUTCOME_RETRY : OUTCOME_FAILED, error, FAULT_SYSTEM,
                       "the proxy answered HTTP %ld (see https_proxy and no_proxy)", proxy_status);
    }
    switch (code) {
    case CURLE_ABORTED_BY_CALLBACK:
        return OUTCOME_FAILED;
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
        return fail_as(OUTCOME_FAILED, error, FAULT_SYSTEM,
                       "%s. If your network has its own certificate authority, set SSL_CERT_FILE "
                       "to its PEM file",
                       transfer->detail);
    case CURLE_OPERATION_TIMEDOUT:
        return fail_as(OUTCOME_RETRY, error, FAULT_SYSTEM, "the connection stalled for %g s",
                       timeout);
    case CURLE_PARTIAL_FILE:
    case CURLE_RECV_ERROR:
    case CURLE_SEND_ERROR:
    case CURLE_GOT_NOTHING:
        return fail_as(OUTCOME_RETRY, error, FAULT_SYSTEM, "the connection was dropped");
    case CURLE_WRITE_ERROR:
        return fail_as(OUTCOME_FAILED, error, FAULT_SYSTEM, "the reply has over %s of headers",
                       size_text(HEADERS_LIMIT).text);
    default:
        return fail_as(OUTCOME_RETRY, error, FAULT_SYSTEM, "%s", curl_easy_strerror(code));
    }
}

enum outcome connection_send(struct connection *connection, const struct request *request,
                             double timeout, const struct listener *listener,
                             struct response *response, struct error *error) {
    struct transfer transfer = {
        .easy = connection->easy, .request = request, .reply = &response->reply};
    reply_clear(&response->reply);
    struct curl_slist *headers = prepare(&transfer, response);
    CURLcode code = CURLE_OUT_OF_MEMORY;
    if (headers && curl_multi_add_handle(connection->multi, connection->easy) == CURLM_OK) {
        code = run(connection->multi, &transfer, timeout, listener, error);
        read_headers(&transfer);
        curl_multi_remove_handle(connection->multi, connection->easy);
    }
    curl_easy_setopt(connection->easy, CURLOPT_ERRORBUFFER, NULL);
    curl_slist_free_all(headers);
    if (code == CURLE_OK || transfer.is_ended_by_us) {
        return OUTCOME_DONE;
    }
    return explain(code, &transfer, timeout, error);
}
