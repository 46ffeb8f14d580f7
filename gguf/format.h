// GGUF, versions 2 and 3. Integers are little-endian; a string is a u64 length and its bytes.
//
//   "GGUF" | u32 version | u64 tensors | u64 keys
//   each key:     string | u32 type | value        an array: u32 item type | u64 count | items
//   each tensor:  string | u32 rank | u64 size, fastest first | u32 type | u64 offset in the data
//   zeros up to the alignment | each tensor's data in that order, padded to the alignment
//
// A split set is several such files. Each has the split.* keys; only the first has the others.
#pragma once

#include "core/support/numbers.h"
#include "core/tensors/metadata.h"

#define GGUF_MAGIC "GGUF"
#define GGUF_MAGIC_BYTES 4
#define GGUF_VERSION 3
#define GGUF_ARRAY 9

#define GGUF_SPLIT_NUMBER "split.no"
#define GGUF_SPLIT_COUNT "split.count"
#define GGUF_SPLIT_TENSORS "split.tensors.count"
#define GGUF_SPLIT_PLAN "split.plan" // this and the next are Ingot's own: see fingerprint.h
#define GGUF_SPLIT_SOURCE "split.source"
#define GGUF_ALIGNMENT "general.alignment"

// Limits, for reading and writing alike. The largest real headers have about 16 MiB, a hundred
// keys, a million strings and a few thousand tensors.
#define GGUF_MOST_HEADER_BYTES (256 * MEBIBYTE)
#define GGUF_MOST_KEYS 65536
#define GGUF_MOST_STRINGS ((uint64_t)4 << 20)
#define GGUF_MOST_TENSORS 131072
#define GGUF_MOST_SPLITS 65535
#define GGUF_MOST_ALIGNMENT (16 * MEBIBYTE)

// The value of general.alignment, or its default; fails if llama.cpp would refuse it.
bool gguf_alignment(const struct metadata *metadata, uint64_t *alignment, struct error *error);

// STEM-00001-of-00003.gguf, for `index` 0 of 3.
const char *gguf_split_name(struct arena *arena, const char *stem, size_t index, size_t count);

// The other way: false, with the whole name as the stem, unless it has such an ending.
bool gguf_split_name_parse(struct arena *arena, const char *name, const char **stem, size_t *index,
                           size_t *count);

void gguf_remove_split_keys(struct arena *arena, struct metadata *metadata);
