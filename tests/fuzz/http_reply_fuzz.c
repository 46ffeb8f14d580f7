// The header lines of an HTTP reply.
#include <assert.h>
#include <string.h>

#include "remote/names.h"
#include "remote/reply.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct reply reply;
    reply_clear(&reply);
    for (size_t start = 0; start < size;) {
        const uint8_t *newline = memchr(data + start, '\n', size - start);
        size_t end = newline ? (size_t)(newline - data) + 1 : size;
        reply_add_line(&reply, (const char *)data + start, end - start);
        start = end;
    }
    assert(!reply.has_range || (reply.first <= reply.last && reply.last < reply.total));
    assert(!reply.commit[0] || is_hex(reply.commit, 40));
    struct url next;
    if (url_join("https://hub.example/a/b", reply.location.text, &next)) {
        // The name that a message gives a URL is of the same server.
        assert(url_same_origin(next.text, "https://hub.example") ==
               url_same_origin(url_without_secrets(next.text).text, "https://hub.example"));
    }
    return 0;
}
