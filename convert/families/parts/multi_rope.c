#include "convert/families/parts/parts.h"

static const struct definition terms[] = {
    {"rope_types", "['mrope']"},
    {"rope_sections", "rope.mrope_section ?? usual_sections"},
    {0},
};

static const struct key_rule keys[] = {
    {"rope.dimension_sections", VALUE_I32, "each(4, rope_sections[index] ?? 0)", .required = true},
    {0},
};

static const struct limit limits[] = {
    {"rope_sections", "count(rope_sections) <= 4 && 2 * sum(rope_sections) == rope_size",
     "at most four sections must add up to half of the {rope_size} rotated values"},
    {0},
};

const struct family multi_rope_part = {
    .terms = terms,
    .keys = keys,
    .limits = limits,
};
