#include "quantize/recipes.h"

#include <stdio.h>
#include <strings.h>

#include "core/support/text.h"

#define RECIPE(name, base, summary)                                                                \
    { #name, RECIPE_##name, TYPE_##base, summary }
#define ALIAS(name, target)                                                                        \
    { #name, RECIPE_##target, TYPE_##name, "the same as " #target }

// From small to large. An alias comes first because llama-quantize names a number's file after it.
const struct recipe recipe_table[] = {
    RECIPE(Q1_0, Q1_0, "for models trained with weights of 1 bit"),
    RECIPE(TQ1_0, TQ1_0, "for models trained with ternary weights"),
    RECIPE(TQ2_0, TQ2_0, "the same, larger and quicker to run"),
    RECIPE(Q2_0, Q2_0, "the same, with a scale for every 64; needs llama.cpp 1.0"),
    RECIPE(IQ1_S, IQ1_S, "needs calibration"),
    RECIPE(IQ1_M, IQ1_M, "needs calibration"),
    RECIPE(IQ2_XXS, IQ2_XXS, "needs calibration"),
    RECIPE(IQ2_XS, IQ2_XS, "needs calibration"),
    RECIPE(IQ2_S, IQ2_XS, "needs calibration; more bits for attention"),
    RECIPE(IQ2_M, IQ2_S, "needs calibration"),
    RECIPE(Q2_K_S, Q2_K, "needs calibration"),
    RECIPE(Q2_K, Q2_K, "with Q3_K for values and outputs"),
    RECIPE(IQ3_XXS, IQ3_XXS, "needs calibration"),
    RECIPE(IQ3_XS, IQ3_S, "needs calibration; partly IQ3_XXS"),
    RECIPE(IQ3_S, IQ3_S, ""),
    RECIPE(IQ3_M, IQ3_S, "partly Q4_K"),
    RECIPE(Q3_K_S, Q3_K, ""),
    ALIAS(Q3_K, Q3_K_M),
    RECIPE(Q3_K_M, Q3_K, "with Q4_K for values and outputs"),
    RECIPE(Q3_K_L, Q3_K, "with Q5_K for values and outputs"),
    RECIPE(MXFP4_MOE, MXFP4, "for experts, with Q8_0 for the rest"),
    RECIPE(MXFP4, MXFP4, "for every matrix"),
    RECIPE(NVFP4, NVFP4, "without a scale for each tensor"),
    RECIPE(IQ4_XS, IQ4_XS, ""),
    RECIPE(IQ4_NL, IQ4_NL, ""),
    RECIPE(Q4_0, Q4_0, ""),
    RECIPE(Q4_K_S, Q4_K, ""),
    ALIAS(Q4_K, Q4_K_M),
    RECIPE(Q4_K_M, Q4_K, "partly Q6_K; the usual choice"),
    RECIPE(Q4_K_L, Q4_K, "Q4_K_M with Q8_0 for the embeddings and head"),
    RECIPE(Q4_1, Q4_1, ""),
    RECIPE(Q5_0, Q5_0, ""),
    RECIPE(Q5_K_S, Q5_K, ""),
    ALIAS(Q5_K, Q5_K_M),
    RECIPE(Q5_K_M, Q5_K, "partly Q6_K"),
    RECIPE(Q5_K_L, Q5_K, "Q5_K_M with Q8_0 for the embeddings and head"),
    RECIPE(Q5_1, Q5_1, ""),
    RECIPE(Q6_K, Q6_K, ""),
    RECIPE(Q6_K_L, Q6_K, "Q6_K with Q8_0 for the embeddings and head"),
    RECIPE(F8_E4M3, F8_E4M3, "without a scale for each tensor; needs llama.cpp 1.0"),
    RECIPE(Q8_0, Q8_0, "close to lossless"),
    RECIPE(F16, F16, ""),
    RECIPE(BF16, BF16, ""),
    RECIPE(F32, F32, ""),
    RECIPE(COPY, F32, "every tensor keeps its type"),
    RECIPE(AUTO, F32, "convert only: BF16 for a BF16 checkpoint, otherwise F16"),
    {0},
};

const struct recipe *recipe_find(const char *word) {
    for (const struct recipe *recipe = recipe_table; recipe->name != NULL; recipe++) {
        char number[16];
        snprintf(number, sizeof number, "%d", (int)recipe->id);
        bool has_number = (int)recipe->id == recipe_file_type(recipe);
        if (strcasecmp(word, recipe->name) == 0 || (has_number && equals(word, number))) {
            return recipe;
        }
    }
    return NULL;
}

static const char *skip_separators(const char *name) {
    while (*name == '_' || *name == '-') {
        name++;
    }
    return name;
}

static bool differ_only_in_separators(const char *a, const char *b) {
    for (;; a++, b++) {
        a = skip_separators(a);
        b = skip_separators(b);
        if (*a == '\0' || strncasecmp(a, b, 1) != 0) {
            return *a == '\0' && *b == '\0';
        }
    }
}

const char *recipe_nearest(const char *word) {
    struct spelling spelling = {.wanted = word};
    for (const struct recipe *recipe = recipe_table; recipe->name != NULL; recipe++) {
        // Q4_KM is as few edits from Q4_K as from Q4_K_M.
        if (differ_only_in_separators(word, recipe->name)) {
            return recipe->name;
        }
        spelling_offer(&spelling, recipe->name);
    }
    return spelling.best;
}

const struct recipe *recipe_parse(const char *word, struct error *error) {
    const struct recipe *recipe = recipe_find(word);
    if (recipe == NULL) {
        const char *nearest = recipe_nearest(word);
        error_set(error, FAULT_USAGE, "unknown type '%s'", word);
        if (nearest != NULL) {
            error_append(error, "; did you mean %s?", nearest);
        }
    }
    return recipe;
}

const struct recipe *recipe_for_type(const struct type *type) {
    return recipe_find(type->id == TYPE_MXFP4 ? "MXFP4_MOE" : type->name);
}

enum recipe_id recipe_body(const struct recipe *recipe) {
    switch (recipe->id) {
    case RECIPE_Q4_K_L:
        return RECIPE_Q4_K_M;
    case RECIPE_Q5_K_L:
        return RECIPE_Q5_K_M;
    case RECIPE_Q6_K_L:
        return RECIPE_Q6_K;
    default:
        return recipe->id;
    }
}

int recipe_file_type(const struct recipe *recipe) {
    if (recipe->id == RECIPE_MXFP4) {
        return RECIPE_MXFP4_MOE;
    }
    return recipe_body(recipe) <= RECIPE_F8_E4M3 ? (int)recipe_body(recipe) : -1;
}

const struct type *tensor_type_parse(const char *word, struct error *error) {
    const struct type *type = type_named(word);
    if (type != NULL && type->kind != KIND_OPAQUE) {
        return type;
    }
    error_set(error, FAULT_USAGE, "'%s' is not a type that weights can be encoded to", word);
    // Q4_K_M names a mixture; its base is what was meant.
    const char *nearest = recipe_nearest(word);
    const struct recipe *recipe = nearest == NULL ? NULL : recipe_find(nearest);
    if (recipe != NULL && recipe_file_type(recipe) >= 0) {
        type = type_named(nearest);
        error_append(error, "; did you mean %s?", (type ? type : type_of(recipe->base))->name);
    }
    return NULL;
}
