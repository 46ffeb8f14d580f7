#include "convert/families/parts/parts.h"

extern const struct family mistral_family;

const struct family mistral_native_family = {
    .title = "Mistral, own format",
    .architecture = "llama",
    .classes = "params.json",
    .when = "!moe && !llama_4_scaling",
    .extends = {&mistral_family, &mistral_format_part},
};
