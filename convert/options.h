// What a conversion is asked to make.
#pragma once

#include "convert/checkpoint.h"

// Zeroed, it asks for the language model as it is.
struct convert_options {
    struct checkpoint_options checkpoint;
    bool vocabulary_only;         // keys and tokenizer; the weights need not be there
    bool projector;               // the vision or audio tower, not the language model
    bool prediction_only;         // only the multi-token prediction layers
    bool no_prediction;           // all but those layers
    bool fuse_experts;            // each layer's expert gate and up matrices as one tensor
    bool dense_modules;           // fail if the model's dense modules cannot be kept
    bool keeps_types;             // the output is of the type auto, so NVFP4 and FP8 can stay
    bool fp8_as_q8;               // FP8 matrices become Q8_0
    bool accepts_differences;     // see differences.h
    struct folder *tokenizer;     // holds the tokenizer in place of the model's folder, or NULL
    const char *model_name;       // or NULL
    const char *pre_tokenizer;    // or NULL
    struct bytes *card_overrides; // the file of --metadata, or NULL
};
