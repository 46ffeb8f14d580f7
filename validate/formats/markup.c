// Escapes text for HTML, SVG and XML.
#include "validate/formats/formats.h"

const char *markup_escape(struct arena *arena, const char *text) {
    // The last two are characters that XML forbids, even as references.
    static const char *const escapes[][2] = {
        {"&", "&amp;"},
        {"<", "&lt;"},
        {">", "&gt;"},
        {"\"", "&quot;"},
        {"'", "&#39;"},
        {"\xEF\xBF\xBE", "\\uFFFE"},
        {"\xEF\xBF\xBF", "\\uFFFF"},
    };
    text = text_printable(arena, text_of(text));
    for (size_t index = 0; index < COUNT_OF(escapes); index++) {
        text = text_replace(arena, text, escapes[index][0], escapes[index][1]);
    }
    return text;
}
