#include "remote/url.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

bool url_is_https(const char *url) {
    return strncasecmp(url, "https://", 8) == 0;
}

bool is_url(const char *text) {
    return strncasecmp(text, "http://", 7) == 0 || url_is_https(text);
}

static bool get_part(CURLU *parsed, CURLUPart part, unsigned flags, struct url *out) {
    char *text = NULL;
    bool ok = curl_url_get(parsed, part, &text, flags) == CURLUE_OK &&
              (size_t)snprintf(out->text, sizeof out->text, "%s", text) < sizeof out->text;
    curl_free(text);
    return ok;
}

bool url_join(const char *base, const char *reference, struct url *out) {
    CURLU *parsed = curl_url();
    bool ok = parsed && (!base || curl_url_set(parsed, CURLUPART_URL, base, 0) == CURLUE_OK) &&
              curl_url_set(parsed, CURLUPART_URL, reference, 0) == CURLUE_OK &&
              get_part(parsed, CURLUPART_URL, 0, out);
    curl_url_cleanup(parsed);
    return ok && is_url(out->text);
}

bool url_is_loopback(const char *url) {
    CURLU *parsed = curl_url();
    struct url host;
    struct in_addr address;
    bool is = parsed && curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK &&
              get_part(parsed, CURLUPART_HOST, 0, &host) &&
              (strcasecmp(host.text, "localhost") == 0 || equals(host.text, "[::1]") ||
               (inet_pton(AF_INET, host.text, &address) == 1 &&
                ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET));
    curl_url_cleanup(parsed);
    return is;
}

// libcurl parses both, so that the host compared is the host that it will connect to.
bool url_same_origin(const char *a, const char *b) {
    static const CURLUPart parts[] = {CURLUPART_SCHEME, CURLUPART_HOST, CURLUPART_PORT};
    CURLU *first = curl_url();
    CURLU *second = curl_url();
    bool same = first && second && curl_url_set(first, CURLUPART_URL, a, 0) == CURLUE_OK &&
                curl_url_set(second, CURLUPART_URL, b, 0) == CURLUE_OK;
    for (size_t i = 0; same && i < COUNT_OF(parts); i++) {
        struct url one;
        struct url other;
        same = get_part(first, parts[i], CURLU_DEFAULT_PORT, &one) &&
               get_part(second, parts[i], CURLU_DEFAULT_PORT, &other) &&
               strcasecmp(one.text, other.text) == 0;
    }
    curl_url_cleanup(first);
    curl_url_cleanup(second);
    return same;
}

// By hand, since a malformed URL needs a name in its error message too.
struct url url_without_secrets(const char *url) {
    const char *separator = strstr(url, "://");
    const char *authority = separator ? separator + 3 : url;
    const char *host = authority + strcspn(authority, "/?#");
    while (host > authority && host[-1] != '@') {
        host--;
    }
    struct url out;
    snprintf(out.text, sizeof out.text, "%.*s%.*s", (int)(authority - url), url,
             (int)strcspn(host, "?#"), host);
    return out;
}

char *url_encode(struct arena *arena, const char *text, bool keep_slashes) {
    char *escaped = curl_easy_escape(NULL, text, 0);
    const char *result = escaped ? escaped : "";
    char *copy =
        keep_slashes ? text_replace(arena, result, "%2F", "/") : arena_string(arena, result);
    curl_free(escaped);
    return copy;
}

char *url_decode(struct arena *arena, const char *text) {
    int size = 0;
    char *decoded = curl_easy_unescape(NULL, text, 0, &size);
    bool ok = decoded != NULL;
    for (int i = 0; ok && i < size; i++) {
        ok = (unsigned char)decoded[i] >= ' ';
    }
    char *copy = ok ? arena_string(arena, decoded) : NULL;
    curl_free(decoded);
    return copy;
}
