#include "quantize/rules.h"

#define R(name) ((uint64_t)1 << RECIPE_##name)
#define EVERY UINT64_MAX
#define LOWEST (R(IQ1_S) | R(IQ1_M) | R(IQ2_XXS) | R(IQ2_XS))
#define LOW (R(IQ2_S) | R(IQ2_M))
#define IQ3_PLAIN (R(IQ3_XXS) | R(IQ3_XS) | R(IQ3_S))
#define IQ4 (R(IQ4_NL) | R(IQ4_XS))
#define Q4_K (R(Q4_K_S) | R(Q4_K_M))

// The first row that applies decides.
static const struct rule rules[] = {
    {ROLE_HEAD, R(MXFP4_MOE) | R(F8_E4M3) | R(Q8_0), ALWAYS, TYPE_Q8_0},
    {ROLE_HEAD, EVERY, IF_FALCON, TYPE_Q8_0},
    {ROLE_HEAD, EVERY, IF_MISFIT, TYPE_Q8_0},
    {ROLE_HEAD, LOWEST | LOW | R(IQ3_XXS), ALWAYS, TYPE_Q5_K},
    {ROLE_HEAD, EVERY, ALWAYS, TYPE_Q6_K},

    {ROLE_END, EVERY, IF_DELICATE, TYPE_Q8_0},

    {ROLE_END, R(MXFP4_MOE), IF_EXPERTS, TYPE_MXFP4},
    {ROLE_END, R(MXFP4_MOE), ALWAYS, TYPE_Q8_0},

    {ROLE_EMBEDDING, LOWEST, ALWAYS, TYPE_Q2_K},
    {ROLE_EMBEDDING, LOW | R(IQ3_XXS), ALWAYS, TYPE_IQ3_S},
    {ROLE_EMBEDDING, R(TQ1_0) | R(TQ2_0) | R(Q2_0), ALWAYS, TYPE_Q4_K},

    {ROLE_QUERY, R(IQ3_XXS), ALWAYS, TYPE_IQ2_S},
    {ROLE_QUERY, R(IQ3_XS), ALWAYS, TYPE_IQ3_XXS},

    {ROLE_KEY, LOWEST | LOW, IF_EIGHT_EXPERTS, TYPE_Q4_K},
    {ROLE_KEY, EVERY, IF_EIGHT_EXPERTS, TYPE_Q8_0},
    {ROLE_KEY, R(IQ3_XXS), ALWAYS, TYPE_IQ2_S},
    {ROLE_KEY, R(IQ3_XS), ALWAYS, TYPE_IQ3_XXS},

    {ROLE_VALUE, LOWEST | LOW, IF_SHARED_VALUES, TYPE_Q4_K},
    {ROLE_VALUE, LOWEST | LOW, IF_SEVERAL_EXPERTS, TYPE_Q4_K},
    {ROLE_VALUE, LOWEST, ALWAYS, TYPE_Q2_K},
    {ROLE_VALUE, LOW, ALWAYS, TYPE_IQ3_S},
    {ROLE_VALUE, EVERY, IF_EIGHT_EXPERTS, TYPE_Q8_0},
    {ROLE_VALUE, R(Q4_K_M) | R(Q5_K_M), IF_FAVOURED, TYPE_Q6_K},
    {ROLE_VALUE, R(Q2_K) | R(IQ3_M) | R(Q3_K_S) | R(Q3_K_M) | Q4_K, IF_70B, TYPE_Q5_K},
    {ROLE_VALUE, R(Q2_K_S) | IQ3_PLAIN, IF_70B | IF_SHARED_VALUES, TYPE_Q5_K},
    {ROLE_VALUE, R(Q2_K_S) | R(Q2_K) | IQ3_PLAIN, IF_SHARED_VALUES, TYPE_Q4_K},
    {ROLE_VALUE, R(Q2_K), ALWAYS, TYPE_Q3_K},
    {ROLE_VALUE, R(IQ3_XXS), IF_NO_IMPORTANCE, TYPE_IQ3_S},
    {ROLE_VALUE, R(Q3_K_M), IF_FIRST_TWO, TYPE_Q5_K},
    {ROLE_VALUE, R(IQ3_M) | R(Q3_K_M), ALWAYS, TYPE_Q4_K},
    {ROLE_VALUE, R(Q3_K_L), ALWAYS, TYPE_Q5_K},
    {ROLE_VALUE, IQ4, IF_SHARED_VALUES, TYPE_Q5_K},
    {ROLE_VALUE, R(Q4_K_S), IF_FIRST_FOUR, TYPE_Q5_K},

    {ROLE_ATTENTION_OUTPUT,
     LOWEST | LOW | R(Q2_K) | IQ3_PLAIN | R(IQ3_M) | R(Q3_K_S) | R(Q3_K_M) | IQ4 | Q4_K,
     IF_EIGHT_EXPERTS, TYPE_Q5_K},
    {ROLE_ATTENTION_OUTPUT, R(Q3_K_L), IF_EIGHT_EXPERTS, TYPE_Q3_K},
    {ROLE_ATTENTION_OUTPUT, R(Q2_K), IF_FALCON, TYPE_Q2_K},
    {ROLE_ATTENTION_OUTPUT, R(IQ3_XXS), IF_FALCON, TYPE_IQ3_XXS},
    {ROLE_ATTENTION_OUTPUT, R(IQ3_M), IF_FALCON, TYPE_IQ3_S},
    {ROLE_ATTENTION_OUTPUT, R(Q3_K_M), IF_FALCON, TYPE_Q3_K},
    {ROLE_ATTENTION_OUTPUT, R(Q3_K_L), IF_FALCON, TYPE_Q4_K},
    {ROLE_ATTENTION_OUTPUT, R(IQ1_S) | R(IQ1_M), ALWAYS, TYPE_IQ2_XXS},
    {ROLE_ATTENTION_OUTPUT, LOW | R(IQ3_XXS), ALWAYS, TYPE_IQ3_S},
    {ROLE_ATTENTION_OUTPUT, R(Q2_K), ALWAYS, TYPE_Q3_K},
    {ROLE_ATTENTION_OUTPUT, R(IQ3_M) | R(Q3_K_M), ALWAYS, TYPE_Q4_K},
    {ROLE_ATTENTION_OUTPUT, R(Q3_K_L), ALWAYS, TYPE_Q5_K},

    {ROLE_UP, R(IQ3_XS), IF_MIDDLE, TYPE_IQ3_XXS},
    {ROLE_GATE, R(IQ3_XS), IF_MIDDLE, TYPE_IQ3_XXS},

    {ROLE_DOWN, LOWEST, IF_EARLY_TENSOR, TYPE_Q2_K},
    {ROLE_DOWN, LOW, IF_EARLY_TENSOR, TYPE_IQ3_S},
    {ROLE_DOWN, R(Q2_K_S) | R(IQ3_M), IF_FIRST_EIGHTH, TYPE_Q4_K},
    {ROLE_DOWN, R(Q2_K), ALWAYS, TYPE_Q3_K},
    {ROLE_DOWN, R(IQ3_XXS), IF_NO_IMPORTANCE | IF_FIRST_EIGHTH, TYPE_Q4_K},
    {ROLE_DOWN, R(IQ3_XXS), IF_NO_IMPORTANCE, TYPE_Q3_K},
    {ROLE_DOWN, R(IQ3_M), IF_EIGHT_EXPERTS | IF_FAVOURED, TYPE_Q4_K},
    {ROLE_DOWN, R(Q3_K_M), IF_FIRST_SIXTEENTH, TYPE_Q5_K},
    {ROLE_DOWN, R(Q3_K_M), IF_FALCON | IF_FAVOURED, TYPE_Q4_K},
    {ROLE_DOWN, R(Q3_K_M), IF_FALCON, TYPE_Q3_K},
    {ROLE_DOWN, R(Q3_K_M), ALWAYS, TYPE_Q4_K},
    {ROLE_DOWN, R(Q4_K_M), IF_FALCON | IF_FIRST_SIXTEENTH, TYPE_Q6_K},
    {ROLE_DOWN, R(Q4_K_M), IF_FALCON | IF_FAVOURED, TYPE_Q5_K},
    {ROLE_DOWN, R(Q3_K_L) | Q4_K, IF_FALCON, TYPE_Q4_K},
    {ROLE_DOWN, R(Q3_K_L), ALWAYS, TYPE_Q5_K},
    {ROLE_DOWN, IQ4, IF_NO_IMPORTANCE | IF_FIRST_EIGHTH, TYPE_Q5_K},
    {ROLE_DOWN, R(Q4_K_S), IF_FIRST_EIGHTH, TYPE_Q5_K},
    {ROLE_DOWN, R(Q4_K_M) | R(Q5_K_M), IF_FAVOURED, TYPE_Q6_K},
    {ROLE_DOWN, R(Q4_0), IF_IMPORTANCE | IF_FIRST_EIGHTH, TYPE_Q4_1},
    {ROLE_DOWN, R(Q5_0), IF_IMPORTANCE | IF_FIRST_EIGHTH, TYPE_Q5_1},
};

const struct rule *rule_for(const struct recipe *recipe, enum role role, unsigned conditions) {
    static const struct rule large_end = {.role = ROLE_END, .type = TYPE_Q8_0};
    enum recipe_id body = recipe_body(recipe);
    if (body != recipe->id && (role == ROLE_EMBEDDING || role == ROLE_HEAD)) {
        return &large_end;
    }
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        if ((rule->role == role || rule->role == ROLE_END) && (rule->recipes >> body & 1) &&
            (rule->conditions & ~conditions) == 0) {
            return rule;
        }
    }
    return NULL;
}

// What has no fallback, or still does not fit, is F16.
const struct type *type_that_fits(const struct type *wanted, int64_t columns) {
    if (columns % wanted->block_values == 0) {
        return wanted;
    }
    const struct type *instead = type_of(wanted->fallback);
    bool fits = wanted->fallback != TYPE_F32 && columns % instead->block_values == 0;
    return fits ? instead : type_of(TYPE_F16);
}

bool type_needs_importance(const struct recipe *recipe, const struct type *type) {
    return type->needs_importance || (type->id == TYPE_Q2_K && recipe->id == RECIPE_Q2_K_S);
}
