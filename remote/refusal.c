#include "remote/refusal.h"

#include <string.h>

struct refusal {
    const char *code;    // X-Error-Code
    const char *message; // or a part of X-Error-Message
    int status;          // or the status alone, which is all that a mirror gives
    bool is_about_token;
    const char *explanation;
};

#define NO_SUCH_REPO "no such repo, or it is private. Check its spelling"
#define BAD_TOKEN                                                                                  \
    "the token is wrong or has expired. Make a new one, or set HF_HUB_DISABLE_IMPLICIT_TOKEN=1 "   \
    "for a public repo"

// The first row that matches wins.
static const struct refusal refusals[] = {
    {.code = "GatedRepo",
     .is_about_token = true,
     .explanation = "the repo is gated. Ask for access on its page on the Hub"},
    {.code = "RevisionNotFound", .explanation = "the repo has no such branch, tag or commit"},
    {.code = "EntryNotFound", .explanation = "the repo has no such file"},
    {.message = "Invalid credentials", .is_about_token = true, .explanation = BAD_TOKEN},
    {.message = "expired", .is_about_token = true, .explanation = BAD_TOKEN},
    {.message = "is disabled", .explanation = "the repo has been disabled"},
    {.code = "RepoNotFound", .is_about_token = true, .explanation = NO_SUCH_REPO},
    {.status = 401, .is_about_token = true, .explanation = NO_SUCH_REPO},
    {.status = 403,
     .is_about_token = true,
     .explanation = "access is refused: the repo is gated or private, or this mirror lacks it"},
    {.status = 404, .explanation = "no such repo, revision or file"},
};

static const struct refusal *find_refusal(const struct reply *reply) {
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        const struct refusal *row = &refusals[i];
        if ((row->code && equals(row->code, reply->error_code)) ||
            (row->message && strstr(reply->error_message, row->message)) ||
            (row->status && row->status == reply->status)) {
            return row;
        }
    }
    return NULL;
}

static bool fail_by_status(int status, struct error *error) {
    switch (status) {
    case 401:
    case 403:
        return fail(error, FAULT_INPUT, "access is refused, or the link has expired (HTTP %d)",
                    status);
    case 404:
    case 410:
        return fail(error, FAULT_INPUT, "the server has no such file (HTTP %d)", status);
    case 407:
        return fail(error, FAULT_SYSTEM, "the proxy wants a password (HTTP 407; see http_proxy)");
    default:
        return fail(error, FAULT_SYSTEM, "the server answered HTTP %d", status);
    }
}

bool fail_refused(const struct hub_settings *hub, const struct response *response,
                  struct error *error) {
    const struct reply *reply = &response->reply;
    const struct refusal *row = hub && response->is_from_hub ? find_refusal(reply) : NULL;
    if (!row) {
        return fail_by_status(reply->status, error);
    }
    error_set(error, FAULT_INPUT, "%s (HTTP %d)", row->explanation, reply->status);
    if (row->is_about_token && hub->token) {
        error_append(error, ". The token came from %s", hub->token_source);
        if (hub->is_login && reply->status == 401) {
            error_append(error,
                         ". A login through the browser expires: run `hf auth login --force`");
        }
    } else if (row->is_about_token && hub->is_withheld) {
        error_append(error, ". The token was not sent, since HF_ENDPOINT is plain HTTP to another "
                            "machine; give its https:// address");
    } else if (row->is_about_token) {
        error_append(error, ". No token was sent: set HF_TOKEN, or run `hf auth login`");
    }
    if (reply->error_message[0] && !(hub->token && strstr(reply->error_message, hub->token))) {
        error_append(error, "\nThe Hub says: %s", reply->error_message);
    }
    return false;
}
