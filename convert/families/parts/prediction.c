#include "convert/families/parts/parts.h"

static const struct definition terms[] = {
    // Configs often declare layers that the checkpoint lacks, so the tensors decide.
    {"stored_predictions", "option('vocabulary_only') ? num_nextn_predict_layers ?? 0 : "
                           "sum(each(3, has('layers.{num_hidden_layers + index}.eh_proj')))"},
    {"keeps_predictions", "!option('no_prediction')"},
    {"kept_predictions", "keeps_predictions ? stored_predictions : 0"},
    {"is_prediction", "layer >= main_layers"},
    {0},
};

static const struct key_rule keys[] = {
    {"block_count", VALUE_U32, "num_hidden_layers + kept_predictions", .required = true},
    {"nextn_predict_layers", VALUE_U32, "kept_predictions || null"},
    {0},
};

#define PREDICTION .when = "is_prediction"

static const struct tensor_rule tensors[] = {
    {"blk.#.nextn.eh_proj", "layers.#.eh_proj", PREDICTION, .shape = "width, 2 * width"},
    {"blk.#.nextn.enorm", "layers.#.enorm", "norm_steps", PREDICTION, .shape = "width"},
    {"blk.#.nextn.hnorm", "layers.#.hnorm", "norm_steps", PREDICTION, .shape = "width"},
    {"blk.#.nextn.embed_tokens", "layers.#.embed_tokens", PREDICTION, .shape = "vocabulary, width",
     .optional = true},
    {"blk.#.nextn.shared_head_head", "layers.#.shared_head.head", PREDICTION,
     .shape = "vocabulary, width", .optional = true},
    {"blk.#.nextn.shared_head_norm", "layers.#.shared_head.norm", "norm_steps", PREDICTION,
     .shape = "width", .optional = true},
    {0},
};

static const struct drop drops[] = {
    {"layers.{num_hidden_layers}.*", "!keeps_predictions && stored_predictions > 0"},
    {"layers.{num_hidden_layers + 1}.*", "!keeps_predictions && stored_predictions > 1"},
    {"layers.{num_hidden_layers + 2}.*", "!keeps_predictions && stored_predictions > 2"},
    {0},
};

const struct family prediction_part = {
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .drops = drops,
};

static const struct rename qwen_renames[] = {
    {"^mtp.layers.0.", "layers.{num_hidden_layers}."},
    {"^mtp.fc.", "layers.{num_hidden_layers}.eh_proj."},
    {"^mtp.pre_fc_norm_embedding.", "layers.{num_hidden_layers}.enorm."},
    {"^mtp.pre_fc_norm_hidden.", "layers.{num_hidden_layers}.hnorm."},
    {"^mtp.norm.", "layers.{num_hidden_layers}.shared_head.norm."},
    {0},
};

const struct family qwen_prediction_part = {
    .extends = {&prediction_part},
    .renames = qwen_renames,
};
