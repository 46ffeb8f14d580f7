// The recipes that a user can ask for, by llama-quantize's names and numbers.
#pragma once

#include "core/support/context.h"
#include "core/tensors/types.h"

// Up to RECIPE_F8_E4M3, the values of general.file_type.
enum recipe_id {
    RECIPE_F32 = 0,
    RECIPE_F16 = 1,
    RECIPE_Q4_0 = 2,
    RECIPE_Q4_1 = 3,
    RECIPE_Q8_0 = 7,
    RECIPE_Q5_0 = 8,
    RECIPE_Q5_1 = 9,
    RECIPE_Q2_K = 10,
    RECIPE_Q3_K_S = 11,
    RECIPE_Q3_K_M = 12,
    RECIPE_Q3_K_L = 13,
    RECIPE_Q4_K_S = 14,
    RECIPE_Q4_K_M = 15,
    RECIPE_Q5_K_S = 16,
    RECIPE_Q5_K_M = 17,
    RECIPE_Q6_K = 18,
    RECIPE_IQ2_XXS = 19,
    RECIPE_IQ2_XS = 20,
    RECIPE_Q2_K_S = 21,
    RECIPE_IQ3_XS = 22,
    RECIPE_IQ3_XXS = 23,
    RECIPE_IQ1_S = 24,
    RECIPE_IQ4_NL = 25,
    RECIPE_IQ3_S = 26,
    RECIPE_IQ3_M = 27,
    RECIPE_IQ2_S = 28,
    RECIPE_IQ2_M = 29,
    RECIPE_IQ4_XS = 30,
    RECIPE_IQ1_M = 31,
    RECIPE_BF16 = 32,
    RECIPE_TQ1_0 = 36,
    RECIPE_TQ2_0 = 37,
    RECIPE_MXFP4_MOE = 38,
    RECIPE_NVFP4 = 39,
    RECIPE_Q1_0 = 40,
    RECIPE_Q2_0 = 41,
    RECIPE_F8_E4M3 = 42,
    // No file holds these numbers.
    RECIPE_Q4_K_L = 58,
    RECIPE_Q5_K_L = 59,
    RECIPE_Q6_K_L = 60,
    RECIPE_MXFP4 = 61,
    RECIPE_COPY = 62,
    RECIPE_AUTO = 63,
};

struct recipe {
    const char *name;
    enum recipe_id id;
    enum type_id base; // of a matrix that no rule names; F32 for COPY and AUTO
    const char *summary;
};

// Ends with a row without a name. An alias is a row with the id of the next.
extern const struct recipe recipe_table[];

// By name in any letter case, or by number. NULL if there is none.
const struct recipe *recipe_find(const char *word);
// The same, with a usage error that gives the nearest spelling.
const struct recipe *recipe_parse(const char *word, struct error *error);
// The name that `word` is probably a slip for, or NULL.
const char *recipe_nearest(const char *word);

// The recipe whose name a file made mostly of `type` goes by.
const struct recipe *recipe_for_type(const struct type *type);

// The recipe that this one follows in all but its embeddings and head, which are Q8_0. For most
// recipes, their own id.
enum recipe_id recipe_body(const struct recipe *recipe);

// The value of general.file_type, or -1 for COPY and AUTO.
int recipe_file_type(const struct recipe *recipe);

// One tensor's type by name, in any letter case, if it can be encoded. Otherwise a usage error.
const struct type *tensor_type_parse(const char *word, struct error *error);
