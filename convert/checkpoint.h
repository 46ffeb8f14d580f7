// The weights of a checkpoint as stored tensors, whatever their container or quantization. A
// quantized layer appears as one tensor, `NAME.weight`, in the shape of the unquantized model.
#pragma once

#include "core/support/json.h"
#include "core/tensors/stored.h"

struct checkpoint_options {
    bool mistral_format;        // read consolidated*.safetensors
    struct folder *lora;        // an adapter to merge, or NULL
    bool keeps_lora_separate;   // refuse what a GGUF adapter could not hold
    bool accepts_differences;   // see differences.h
    const char *tied_embedding; // the embedding's name if the config ties the head to it, or NULL
};

struct checkpoint {
    const struct stored **tensors; // sorted by name
    size_t tensor_count;
    int64_t new_token_count; // 0 unless the adapter resized the embedding
};

// Reads headers only. `config` is the whole of config.json, or NULL if there is none.
bool checkpoint_open(struct context *context, struct folder *folder, const cJSON *config,
                     const struct checkpoint_options *options, struct checkpoint *checkpoint);
