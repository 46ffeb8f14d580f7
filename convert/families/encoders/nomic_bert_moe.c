#include <math.h>

#include "convert/families/engine/expression.h"
#include "convert/families/parts/parts.h"

extern const struct family nomic_bert_family;

static struct datum root_mean_square(struct scope *scope, const struct arguments *arguments) {
    (void)scope;
    const struct datum list = arguments->at[0];
    double squares = 0;
    for (size_t index = 0; index < list.count; index++) {
        squares += pow(datum_item(list, (int64_t)index).number, 2) / (double)list.count;
    }
    return datum_number(sqrt(squares));
}

static const struct function functions[] = {
    {"root_mean_square", "l", root_mean_square},
    {0},
};

static const struct definition terms[] = {
    {"activations", "['gelu', 'gelu_new']"},
    {"has_experts", "layer % @moe_every_n_layers == 1"},
    // Beside the stream that it is added to, whose size is that of the last norm's weights.
    {"relative_expert_bias",
     "has('encoder.layers.#.mlp.experts.bias') && has('encoder.layers.#.norm1') ? "
     "root_mean_square(from('encoder.layers.#.mlp.experts.bias') | values()) / "
     "root_mean_square(from('encoder.layers.#.norm1') | values()) : 0"},
    // The relative error of a matrix in Q8_0.
    {"rounding_noise", "0.005"},
    {0},
};

static const struct key_rule keys[] = {
    // The release was trained on 512 tokens, whatever its config says.
    {"context_length", VALUE_U32, "min(max_position_embeddings, 512)", .required = true},
    {"moe_every_n_layers", VALUE_U32, "moe_every_n_layers", .required = true},
    {"expert_count", VALUE_U32, "num_experts", .required = true},
    {"expert_used_count", VALUE_U32, "moe_top_k", .required = true},
    {0},
};

// All of a layer's experts lie in one matrix, each as rows of the model's width.
static const struct tensor_rule tensors[] = {
    {"blk.#.ffn_gate", .when = "false"},
    {"blk.#.ffn_up", "encoder.layers.#.mlp.fc1", .when = "has_dense_ffn", .bias = BIAS_OPTIONAL},
    {"blk.#.ffn_down", "encoder.layers.#.mlp.fc2", .when = "has_dense_ffn", .bias = BIAS_OPTIONAL},
    {"blk.#.ffn_gate_inp", "encoder.layers.#.mlp.router.layer", .when = "has_experts"},
    {"blk.#.ffn_up_exps", "encoder.layers.#.mlp.experts.mlp.w1", "split(0, experts)",
     "has_experts"},
    {"blk.#.ffn_down_exps", "encoder.layers.#.mlp.experts.mlp.w2",
     "split(0, experts) | transpose()", "has_experts"},
    {0},
};

static const struct limit limits[] = {
    {"moe_top_k", "moe_top_k >= 1 && moe_top_k <= experts",
     "it must be from 1 to the number of experts, {experts}"},
    {"moe_normalize_expert_weights", "!moe_normalize_expert_weights",
     "llama.cpp never normalizes this family's expert weights"},
    {"expert_choice_router", "!expert_choice_router",
     "llama.cpp lets tokens choose experts, not experts tokens"},
    {"moe_every_n_layers", "all(each_layer(relative_expert_bias <= rounding_noise))",
     "llama.cpp has no place for the bias that follows the experts, and this model's is large "
     "enough to change the embeddings",
     .may_be_accepted = true},
    {0},
};

const struct family nomic_bert_moe_family = {
    .title = "Nomic BERT MoE",
    .architecture = "nomic-bert-moe",
    .classes = "NomicBertModel",
    .model_types = "nomic_bert",
    .when = "moe_every_n_layers",
    .extends = {&nomic_bert_family},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
    .functions = functions,
};
