#include "run/validation_options.h"

#define FIELD(name) offsetof(struct validation_options, name)

const struct option check_option_table[] = {
    {"--against", 0, OPTION_STRING, FIELD(against), "SOURCE",
     "Compare with a GGUF file, a checkpoint's folder or a Hub repo."},
    {"--lora", 0, OPTION_STRING, FIELD(lora), "ADAPTER",
     "Merge this adapter into the checkpoint first, as convert did."},
    {"--tokenizer", 0, OPTION_STRING, FIELD(tokenizer), "FOLDER",
     "Take the checkpoint's tokenizer from here, as convert did."},
    {"--sample", 0, OPTION_FLAG, FIELD(sample), NULL,
     "Read only about 1% of each tensor, evenly spread."},
    {"--sample-share", 0, OPTION_NUMBER, FIELD(sample_fraction), "FRACTION",
     "Sample this fraction instead, such as 0.05."},
    {"--kld", 0, OPTION_STRING, FIELD(kld), "TEXT",
     "Run the file and its source on this text, and compare their predictions."},
    {"--kld-chunks", 0, OPTION_COUNT, FIELD(behaviour.most_chunks), "N",
     "Use at most N chunks of it (default 16)."},
    {"--kld-context", 0, OPTION_COUNT, FIELD(behaviour.chunk_tokens), "N",
     "Tokens in a chunk (default 512)."},
    {0},
};

const struct option limit_option_table[] = {
    {"--max-error-ratio", 0, OPTION_NUMBER, FIELD(limits.ratio), "R",
     "Allow a tensor R times its type's typical error (default 4)."},
    {"--max-error", 0, OPTION_NUMBER, FIELD(limits.absolute), "E",
     "Allow no tensor a relative error above E."},
    {"--max-kld", 0, OPTION_NUMBER, FIELD(behaviour.most_divergence), "D",
     "Allow a mean KL divergence of at most D."},
    {"--min-top-agreement", 0, OPTION_NUMBER, FIELD(behaviour.least_agreement), "FRACTION",
     "Require the source's likeliest token this often, such as 0.9."},
    {"--strict", 0, OPTION_FLAG, FIELD(strict), NULL, "Count warnings as errors."},
    {"--ignore", 0, OPTION_LIST, FIELD(ignored), "PATTERN",
     "Drop findings whose code, tensor or key matches this shell pattern."},
    {0},
};

const struct option report_option_table[] = {
    {"--junit", 0, OPTION_STRING, FIELD(junit), "FILE", "Also write JUnit XML."},
    {"--html", 0, OPTION_STRING, FIELD(html), "FILE", "Also write a page with charts."},
    {0},
};
