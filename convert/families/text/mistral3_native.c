#include "convert/families/parts/parts.h"

extern const struct family mistral3_family;

const struct family mistral3_native_family = {
    .title = "Ministral 3, own format",
    .architecture = "mistral3",
    .classes = "params.json",
    .when = "!moe && llama_4_scaling",
    .extends = {&mistral3_family, &mistral_format_part},
};
