// The headers of an HTTP reply: names and values in turn, each ended by a NUL.
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "remote/names.h"
#include "remote/reply.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct reply reply;
    reply_clear(&reply);
    char *text = memcpy(calloc(size + 2, 1), data, size);
    for (const char *name = text; name < text + size;) {
        const char *value = name + strlen(name) + 1;
        reply_add_header(&reply, name, value);
        name = value + strlen(value) + 1;
    }
    free(text);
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
