#include "convert/families/parts/parts.h"

extern const struct family bert_family;

static const struct definition defaults[] = {
    {"pad_token_id", "1"},
    {0},
};

static const struct definition terms[] = {
    // Positions count from after the padding token's id; the runtime's count from 0.
    {"first_position", "pad_token_id + 1"},
    {0},
};

static const struct key_rule keys[] = {
    {"context_length", VALUE_U32, "max_position_embeddings - first_position", .required = true},
    {0},
};

static const struct tensor_rule tensors[] = {
    {"position_embd", "embeddings.position_embeddings",
     "part(0, 1, first_position, @context_length)"},
    {0},
};

static const struct rename renames[] = {
    {"^roberta.", ""},
    {0},
};

const struct family roberta_family = {
    .title = "RoBERTa, XLM-RoBERTa, CamemBERT",
    .architecture = "bert",
    .classes = "RobertaModel RobertaForMaskedLM RobertaForSequenceClassification XLMRobertaModel "
               "XLMRobertaForMaskedLM XLMRobertaForSequenceClassification CamembertModel "
               "CamembertForMaskedLM CamembertForSequenceClassification",
    .model_types = "roberta xlm-roberta camembert",
    .extends = {&bert_family},
    .defaults = defaults,
    .terms = terms,
    .keys = keys,
    .tensors = tensors,
    .renames = renames,
};
