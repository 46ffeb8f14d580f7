// adapter_config.json, as PEFT and MLX save it.
#pragma once

#include "core/sources/bytes.h"
#include "core/support/json.h"

#define LORA_CONFIG_FILE "adapter_config.json"
#define LORA_PATTERN_LIMIT 4096
#define LORA_RANK_LIMIT 8192

enum lora_use {
    LORA_MERGE,
    // The sums will be taken apart again, so nothing else may change.
    LORA_SEPARATE,
};

// A number that regular expressions override for some modules.
struct patterned_number {
    double fallback;
    struct number_pattern *patterns;
    size_t count;
    struct pattern_index *index;
};

struct lora_settings {
    const cJSON *tree;
    struct patterned_number rank;
    struct patterned_number alpha;
    bool is_mlx;
};

// The file as it is. Fails if there is none.
bool lora_config_read(struct context *context, struct folder *adapter, const cJSON **tree);

// Fails on any setting that makes the adapter do something that cannot be merged here.
bool lora_settings_read(struct context *context, struct folder *adapter,
                        struct lora_settings *settings);

// Whether `target_parameters` names it.
bool lora_targets_parameter(const struct lora_settings *settings, const char *name);

// The factor of a module's product. Fails if `rank` is not the one that the settings give it.
bool lora_scale(struct context *context, const struct lora_settings *settings, const char *module,
                int64_t rank, float *scale);
