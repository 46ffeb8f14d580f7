// The middle layers run several times, steered by what the last pass made.
#include "convert/families/parts/parts.h"

extern const struct family inkling2_family;

#define LOOPED .when = "layer >= @loop.start && layer < @loop.end"

static const struct definition terms[] = {
    {"place", "2 * (layer - @loop.start)"},
    {"queries", "from('middle_cycle_cross_pass_queries|cross_pass_messages.queries')"},
    {"cache_queries", "from('middle_cycle_cross_pass_kv_queries|cross_pass_messages.kv_queries')"},
    {"gate_rank", "@loop.gate_rank"},
    {0},
};

static const struct key_rule keys[] = {
    {"loop.start", VALUE_U32, "loop_config.core_start ?? loop_layer_index_start", .required = true},
    {"loop.end", VALUE_U32, "loop_config.core_end ?? loop_layer_index_end", .required = true},
    {"loop.count", VALUE_U32, "loop_config.num_passes ?? loop_num_passes", .required = true},
    {"loop.gate_rank", VALUE_U32, "loop_config.gate_rank ?? loop_gate_rank", .required = true},
    {"loop.varying", VALUE_BOOL, "loop_config.is_varloop ?? false"},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"blk.#.loop_msg_query",
     .steps = "join(0, queries | slice(0, place, 1), cache_queries | slice(0, place, 2), queries | "
              "slice(0, place + 1, 1))",
     LOOPED, .shape = "4, width", .type = "F32"},
    {"blk.#.loop_q_ctrl_down", "layers.#.controllers.attn.down_weight", LOOPED,
     .shape = "gate_rank, 2 * width", .type = "F32"},
    {"blk.#.loop_q_ctrl_gain", "layers.#.controllers.attn.gain_weight", LOOPED,
     .shape = "width, gate_rank", .type = "F32"},
    {"blk.#.loop_q_ctrl_forget", "layers.#.controllers.attn.forget_weight", LOOPED,
     .shape = "width, gate_rank", .type = "F32"},
    {"blk.#.loop_k_ctrl_down", "layers.#.controllers.k.down_weight", LOOPED,
     .shape = "gate_rank, 2 * width", .type = "F32"},
    {"blk.#.loop_k_ctrl_gain", "layers.#.controllers.k.gain_weight", LOOPED,
     .shape = "width, gate_rank", .type = "F32"},
    {"blk.#.loop_k_ctrl_forget", "layers.#.controllers.k.forget_weight", LOOPED,
     .shape = "width, gate_rank", .type = "F32"},
    {"blk.#.loop_v_ctrl_down", "layers.#.controllers.v.down_weight", LOOPED,
     .shape = "gate_rank, 2 * width", .type = "F32"},
    {"blk.#.loop_v_ctrl_gain", "layers.#.controllers.v.gain_weight", LOOPED,
     .shape = "width, gate_rank", .type = "F32"},
    {"blk.#.loop_v_ctrl_forget", "layers.#.controllers.v.forget_weight", LOOPED,
     .shape = "width, gate_rank", .type = "F32"},
    {"blk.#.loop_ffn_ctrl_down", "layers.#.controllers.mlp.down_weight", LOOPED,
     .shape = "gate_rank, 2 * width", .type = "F32"},
    {"blk.#.loop_ffn_ctrl_gain", "layers.#.controllers.mlp.gain_weight", LOOPED,
     .shape = "width, gate_rank", .type = "F32"},
    {"blk.#.loop_ffn_ctrl_forget", "layers.#.controllers.mlp.forget_weight", LOOPED,
     .shape = "width, gate_rank", .type = "F32"},
    {0},
};

static const struct limit limits[] = {
    {"@loop.start",
     "@loop.start > 0 && @loop.start < @loop.end && @loop.end <= layers && @loop.start % "
     "@attn_res.block_size == 0 && @loop.end % @attn_res.block_size == 0",
     "the loop must be whole blocks of layers, after the first"},
    {0},
};

const struct family inkling2_loop_family = {
    .title = "Inkling 2 Loop",
    .architecture = "inkling2_loop",
    .classes = "Inkling2LoopForCausalLM Inkling2LoopForConditionalGeneration",
    .model_types = "inkling2_loop inkling2_loop_text",
    .extends = {&inkling2_family},
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .limits = limits,
};
