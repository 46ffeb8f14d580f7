// PEFT's adapter_config.json.
#pragma once

#include "core/bytes.h"
#include "core/support/json.h"

#define LORA_CONFIG_FILE "adapter_config.json"
#define LORA_PATTERN_LIMIT 4096

// A number that regular expressions override for some modules.
struct patterned_number {
    double fallback;
    struct number_pattern *patterns;
    size_t count;
};

struct lora_settings {
    const cJSON *tree;
    struct patterned_number rank;
    struct patterned_number alpha;
};

// Fails on any setting that would make the adapter more than a low-rank sum.
bool lora_settings_read(struct context *context, struct folder *adapter,
                        struct lora_settings *settings);

// The factor of a module's product. Fails if `rank` is not the one that the settings give it.
bool lora_scale(struct context *context, const struct lora_settings *settings, const char *module,
                int64_t rank, float *scale);
