#include "convert/families/parts/parts.h"

extern const struct family mixtral_family;

const struct family mixtral_native_family = {
    .title = "Mixtral, own format",
    .architecture = "llama",
    .classes = "params.json",
    .when = "moe && !root.kv_lora_rank",
    .extends = {&mixtral_family, &mistral_format_part},
};
