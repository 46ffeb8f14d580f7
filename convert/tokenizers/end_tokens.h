// The tokens at which llama.cpp stops generating, beside the one that eos_token_id names.
#pragma once

#define OTHER_END_COUNT 5
#define INFILL_KEYS 2

// Keys that name such a token. The last INFILL_KEYS also frame files in an infill prompt.
extern const char *const other_end_keys[OTHER_END_COUNT];

// It stops at tokens of these names without being told. The list ends with NULL.
extern const char *const known_ends[];
