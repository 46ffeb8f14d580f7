// Sends a publication to the Hub, through Hugging Face's own program `hf`.
#pragma once

#include "run/publish/options.h"

// For use before long work: checks the flags, and that `hf` is there and logged in.
bool upload_check(struct context *context, const struct publish_options *options);

// Sends these files of the folder, and SHA256SUMS. Without --public, only to a private repo.
bool upload(struct context *context, const struct publish_options *options,
            const struct string_list *files);
