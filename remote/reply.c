#include "remote/reply.h"

#include <curl/curl.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "remote/names.h"

void reply_clear(struct reply *reply) {
    *reply = (struct reply){
        .content_length = SIZE_UNKNOWN, .total = SIZE_UNKNOWN, .linked_size = SIZE_UNKNOWN};
}

// Reads up to 18 digits, so that sums of two such numbers cannot overflow.
static bool take_number(const char **text, uint64_t *value) {
    size_t digits = strspn(*text, "0123456789");
    if (digits == 0 || digits > 18) {
        return false;
    }
    for (*value = 0; digits > 0; digits--) {
        *value = *value * 10 + (uint64_t)(*(*text)++ - '0');
    }
    return true;
}

static bool take(const char **text, const char *word) {
    bool found = strncasecmp(*text, word, strlen(word)) == 0;
    *text += found ? strlen(word) : 0;
    return found;
}

static uint64_t whole_number(const char *text) {
    uint64_t value;
    return take_number(&text, &value) && *text == '\0' ? value : SIZE_UNKNOWN;
}

static void store(char *field, size_t capacity, const char *text, size_t size) {
    size = size < capacity ? size : 0;
    memcpy(field, text, size);
    field[size] = '\0';
}

static void store_etag(char *field, size_t capacity, const char *text) {
    take(&text, "W/");
    take(&text, "\"");
    store(field, capacity, text, strcspn(text, "\""));
}

// "bytes 0-99/1000"; either side of the slash may be "*".
static void read_content_range(struct reply *reply, const char *text) {
    reply->has_range = false;
    reply->total = SIZE_UNKNOWN;
    if (!take(&text, "bytes ")) {
        return;
    }
    bool has_range = !take(&text, "*");
    if (has_range && !(take_number(&text, &reply->first) && take(&text, "-") &&
                       take_number(&text, &reply->last))) {
        return;
    }
    if (take(&text, "/")) {
        reply->total = whole_number(text);
        reply->has_range = has_range && reply->first <= reply->last && reply->last < reply->total;
    }
}

// `<url>; rel="previous", <url>; rel="next"`
static void read_link(struct reply *reply, const char *text) {
    for (const char *open = strchr(text, '<'); open;) {
        const char *close = strchr(open, '>');
        if (!close) {
            return;
        }
        const char *following = strchr(close, '<');
        const char *relation = strcasestr(close, "rel=");
        if (relation && (!following || relation < following) &&
            (take(&relation, "rel=\"next\"") || take(&relation, "rel=next"))) {
            size_t size = (size_t)(close - open - 1);
            store(reply->next_page.text, sizeof reply->next_page.text, open + 1, size);
            reply->has_next_page = true;
        }
        open = following;
    }
}

// Seconds, or a date.
static uint64_t read_retry_after(const char *text) {
    uint64_t seconds = whole_number(text);
    if (seconds != SIZE_UNKNOWN) {
        return seconds;
    }
    time_t then = curl_getdate(text, NULL);
    time_t now = time(NULL);
    return then > now ? (uint64_t)(then - now) : 0;
}

// `"resolvers";r=0;t=55`. The time is rounded down, so one second is added.
static uint64_t read_rate_limit(const char *text) {
    for (text = strchr(text, ';'); text; text = strchr(text, ';')) {
        uint64_t seconds;
        text += strspn(text, "; ");
        if (take(&text, "t=") && take_number(&text, &seconds)) {
            return seconds + 1;
        }
    }
    return 0;
}

void reply_add_header(struct reply *reply, const char *name, const char *value) {
    struct validators *validators = &reply->validators;
    size_t size = strlen(value);
    if (strcasecmp(name, "Content-Length") == 0) {
        reply->content_length = whole_number(value);
    } else if (strcasecmp(name, "Content-Range") == 0) {
        read_content_range(reply, value);
    } else if (strcasecmp(name, "Content-Encoding") == 0) {
        reply->is_encoded |= size > 0 && strcasecmp(value, "identity") != 0;
    } else if (strcasecmp(name, "ETag") == 0) {
        store_etag(validators->etag, sizeof validators->etag, value);
    } else if (strcasecmp(name, "Last-Modified") == 0) {
        store(validators->last_modified, sizeof validators->last_modified, value, size);
    } else if (strcasecmp(name, "Location") == 0) {
        store(reply->location.text, sizeof reply->location.text, value, size);
    } else if (strcasecmp(name, "Link") == 0) {
        read_link(reply, value);
    } else if (strcasecmp(name, "Retry-After") == 0) {
        reply->retry_after = read_retry_after(value);
    } else if (strcasecmp(name, "RateLimit") == 0) {
        reply->rate_limit_wait = read_rate_limit(value);
    } else if (strcasecmp(name, "X-Repo-Commit") == 0) {
        store(reply->commit, sizeof reply->commit, value, is_hex(value, 40) ? size : 0);
    } else if (strcasecmp(name, "X-Linked-ETag") == 0) {
        store_etag(reply->linked_etag, sizeof reply->linked_etag, value);
    } else if (strcasecmp(name, "X-Linked-Size") == 0) {
        reply->linked_size = whole_number(value);
    } else if (strcasecmp(name, "X-Error-Code") == 0) {
        store(reply->error_code, sizeof reply->error_code, value, size);
    } else if (strcasecmp(name, "X-Error-Message") == 0) {
        store(reply->error_message, sizeof reply->error_message, value, size);
    }
}

bool reply_is_success(const struct reply *reply) {
    return reply->status / 100 == 2;
}

bool reply_is_redirect(const struct reply *reply) {
    return reply->status / 100 == 3 && reply->location.text[0];
}

bool reply_is_transient(const struct reply *reply) {
    return reply->status == 408 || reply->status == 429 ||
           (reply->status / 100 == 5 && reply->status != 501);
}

// The Hub reports its quota on every reply, so that header is a wait only on a 429.
uint64_t reply_wait(const struct reply *reply) {
    if (reply->status == 429 && reply->rate_limit_wait > 0) {
        return reply->rate_limit_wait;
    }
    return reply_is_transient(reply) ? reply->retry_after : 0;
}
