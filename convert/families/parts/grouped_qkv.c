// One source matrix holds, for each KV head in turn, its queries, its key and its value. The
// runtime wants all queries, then all keys, then all values.
#include "convert/families/parts/parts.h"

static const struct definition terms[] = {
    {"group_rows", "query_rows // kv_heads"},
    {"grouped_queries", "split(0, kv_heads) | part(1, 0, group_rows, key_size, value_size)"},
    {"grouped_keys", "split(0, kv_heads) | part(1, 1, group_rows, key_size, value_size)"},
    {"grouped_values", "split(0, kv_heads) | part(1, 2, group_rows, key_size, value_size)"},
    {"ungrouped",
     "join(0, grouped_queries | merge(0), grouped_keys | merge(0), grouped_values | merge(0))"},
    {0},
};

const struct family grouped_qkv_part = {
    .extends = {&model_part, &fused_qkv_part},
    .terms = terms,
};
