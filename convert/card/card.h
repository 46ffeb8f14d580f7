// What a model says about itself, as general.* keys, and the file name that follows from them.
#pragma once

#include "core/sources/bytes.h"
#include "core/support/json.h"
#include "core/tensors/model.h"

struct card_request {
    struct folder *folder;
    const cJSON *config;     // the whole of config.json, or NULL
    const char *model_name;  // --model-name, or NULL
    struct bytes *overrides; // the file of --metadata, or NULL
};

// Reads README.md and generation_config.json. The model's tensors and tokenizer keys are already
// there, for the size label and the name.
bool card_convert(struct context *context, const struct card_request *request, struct model *model);

// For file names. None holds a slash or a control character, whatever the model says.

// llama.cpp's name for the model's file, with "{FTYPE}" where the type goes.
const char *card_file_name(struct arena *arena, const struct model *model, bool vocabulary_only);
// Any text as the start of a name; or as more of one, with a hyphen before it unless it is empty.
const char *card_plain_name(struct arena *arena, const char *text);
const char *card_name_suffix(struct arena *arena, const char *text);
