// transformers 4 writes `rope_theta` and `rope_scaling`; 5 writes `rope_parameters`, which may hold
// one object for each kind of layer.
#include <math.h>

#include "convert/families/engine/expression.h"
#include "convert/families/engine/lazy_tensor.h"
#include "convert/families/parts/parts.h"

// What Llama 3 divides each frequency by: 1 for short waves, `factor` for long ones, and a blend
// between. It is computed in single precision, as transformers does.
static struct datum llama3_factors(struct scope *scope, const struct arguments *arguments) {
    int64_t size = (int64_t)arguments->at[0].number;
    float base = (float)arguments->at[1].number;
    float factor = (float)arguments->at[2].number;
    float low = (float)arguments->at[3].number;
    float high = (float)arguments->at[4].number;
    float context = (float)arguments->at[5].number;
    if (size < 2 || size > LIST_LIMIT || !(base > 0 && factor > 0 && low > 0 && high >= low)) {
        return scope_fail(scope, "the config's rope settings are out of range");
    }
    float *factors = arena_new(scope->context->arena, float, (size_t)size / 2);
    for (int64_t pair = 0; pair < size / 2; pair++) {
        float frequency = 1 / powf(base, (float)(2 * pair) / (float)size);
        float wavelength = 1 / frequency * (float)(2 * M_PI);
        if (wavelength < context / high) {
            factors[pair] = 1;
        } else if (wavelength > context / low || high == low) {
            factors[pair] = factor;
        } else {
            float blend = (1 / wavelength * context - low) / (high - low);
            factors[pair] = 1 / ((1 - blend) / factor + blend);
        }
    }
    return datum_tensor(lazy_of_values(scope->context->arena, factors, size / 2));
}

// The pair of values that rotates so often within the original context. YaRN blends the pairs
// between two such, rounded outward.
static struct datum yarn_pair(struct scope *scope, const struct arguments *arguments) {
    double wavelength = evaluate(scope, "rope_context").number / arguments->at[0].number;
    return datum_number(evaluate(scope, "rope_size").number * log(wavelength / (2 * M_PI)) /
                        (2 * log(evaluate(scope, "rope_base").number)));
}

static const struct function functions[] = {
    {"llama3_factors", "wnnnnn", llama3_factors},
    {"yarn_pair", "n", yarn_pair},
    {0},
};

static const struct definition defaults[] = {
    {"rope_theta", "10000"},
    {0},
};

static const struct definition terms[] = {
    {"rope", "rope_scaling.full_attention ?? (rope_scaling || rope_parameters.full_attention ?? "
             "rope_parameters)"},
    {"rope_type", "rope.rope_type ?? rope.type ?? 'default'"},
    {"rope_base", "rope.rope_theta ?? rope_parameters.rope_theta ?? rope_theta"},
    {"rope_fraction", "rope.partial_rotary_factor ?? partial_rotary_factor ?? 1"},
    {"rope_context", "original_max_position_embeddings ?? rope.original_max_position_embeddings ?? "
                     "max_position_embeddings"},
    {"rope_factor", "rope.factor ?? max_position_embeddings / rope_context"},
    {"is_yarn", "rope_type == 'yarn'"},
    {"is_longrope", "rope_type in ['longrope', 'su']"},
    // A family whose runtime loads the tensors for them adds 'llama3', or 'longrope' and 'su'.
    {"rope_types", "[]"},

    {"reads_yarn_betas", "false"},
    // How much YaRN lengthens queries and keys: in the runtime, and in transformers.
    {"yarn_usual_gain", "1 + 0.1 * log(max(rope_factor, 1))"},
    {"yarn_gain", "rope.attention_factor ?? (rope.mscale && rope.mscale_all_dim ? "
                  "(1 + (yarn_usual_gain - 1) * rope.mscale) / "
                  "(1 + (yarn_usual_gain - 1) * rope.mscale_all_dim) : yarn_usual_gain)"},
    {"yarn_runtime_gain", "yarn_usual_gain"},
    {"longrope_gain",
     "rope.attention_factor ?? pow(1 + log(max(rope_factor, 1)) / log(rope_context), 0.5)"},
    {0},
};

static const struct key_rule keys[] = {
    {"rope.freq_base", VALUE_F32, "rope_base"},
    {"rope.dimension_count", VALUE_U32,
     "rope_fraction != 1 ? head_size * rope_fraction // 1 : null"},
    {"rope.scaling.type", VALUE_STRING,
     "is_longrope ? 'longrope' : rope_type in ['linear', 'yarn'] ? rope_type : null"},
    {"rope.scaling.factor", VALUE_F32, "rope_type in ['linear', 'yarn'] ? rope_factor : null"},
    {"rope.scaling.original_context_length", VALUE_U32,
     "is_yarn || is_longrope ? rope_context : null"},
    {"rope.scaling.attn_factor", VALUE_F32,
     "is_longrope ? longrope_gain : "
     "is_yarn && !near(yarn_gain, yarn_runtime_gain) ? yarn_gain / yarn_runtime_gain : null"},
    {"rope.scaling.yarn_truncate", VALUE_BOOL, "is_yarn ? rope.truncate : null"},
    {"rope.scaling.yarn_ext_factor", VALUE_F32, "is_yarn ? rope.extrapolation_factor : null"},
    {"rope.scaling.yarn_attn_factor", VALUE_F32,
     "is_yarn ? rope.attention_factor ?? rope.attn_factor : null"},
    {"rope.scaling.yarn_beta_fast", VALUE_F32, "is_yarn ? rope.beta_fast : null"},
    {"rope.scaling.yarn_beta_slow", VALUE_F32, "is_yarn ? rope.beta_slow : null"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"rope_freqs",
     .steps = "llama3_factors(rope_size, rope_base, rope.factor ?? 8, rope.low_freq_factor ?? 1, "
              "rope.high_freq_factor ?? 4, rope_context)",
     .when = "'llama3' in rope_types && rope_type == 'llama3'"},
    {"rope_factors_long", .steps = "tensor(rope.long_factor)",
     .when = "'longrope' in rope_types && is_longrope"},
    {"rope_factors_short", .steps = "tensor(rope.short_factor)",
     .when = "'longrope' in rope_types && is_longrope"},
    {0},
};

static const struct limit limits[] = {
    // Dynamic scaling starts only beyond the trained context.
    {"rope_type",
     "rope_type in ['default', 'linear', 'yarn', 'dynamic'] || rope_type in rope_types",
     "llama.cpp cannot scale this family's positions in that way"},
    {"rope.factor",
     "(rope.factor ?? 1) == 1 || rope.rope_type || rope.type || rope_type != 'default'",
     "nothing says how positions are scaled: add a rope_type, such as linear or yarn"},
    {"rope.beta_fast",
     "!is_yarn || reads_yarn_betas || max(yarn_pair(rope.beta_fast || 32) // 1, 0) == "
     "max(yarn_pair(32) // 1, 0)",
     "llama.cpp takes it to be 32 unless it is run with --yarn-beta-fast {rope.beta_fast}",
     .may_be_accepted = true},
    {"rope.beta_slow",
     "!is_yarn || reads_yarn_betas || -yarn_pair(rope.beta_slow || 1) // 1 == -yarn_pair(1) // 1",
     "llama.cpp takes it to be 1 unless it is run with --yarn-beta-slow {rope.beta_slow}",
     .may_be_accepted = true},
    {0},
};

const struct family rope_part = {
    .extends = {&model_part},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .functions = functions,
};
