// What expressions can see, and what went wrong with them.
#pragma once

#include "convert/families/engine/datum.h"
#include "convert/families/engine/rules.h"
#include "convert/options.h"
#include "core/tensors/model.h"

// Beyond this many problems, no more are looked for.
#define PROBLEM_LIMIT 100000

struct sources;

struct parsed_file {
    const char *name;
    const cJSON *tree;
};

struct scope {
    struct context *context;
    const struct rules *rules;
    const struct model *model; // holds the keys made so far

    // All NULL when a finished GGUF file is checked. `sources` is also NULL for --vocab-only.
    const struct convert_options *options;
    struct folder *folder;
    const cJSON *root;    // the whole config
    const cJSON *section; // its part for this model, which is searched first; may be NULL
    struct sources *sources;
    struct parsed_file *files; // those that `scope_file` has read
    size_t file_count;

    int64_t layer;        // -1 outside a layer
    int64_t index;        // of the expert, or of the item in `each`
    struct datum subject; // the tensor that a step works on
    bool is_bias;         // the subject is the rule's bias
    int depth;            // of terms within terms

    // Since `scope_reset`:
    const char *trouble;    // the first thing that failed
    const char *absent;     // the first setting that was asked for and not found
    const char *setting;    // the last setting that was found
    bool needed_checkpoint; // the answer depends on more than a GGUF file holds

    const char **problems; // each stops the conversion
    size_t problem_count;
    const struct error *failure; // what went wrong through no fault of the model's
};

void scope_reset(struct scope *scope);

// Sets `trouble`, unless it is set, and returns null.
struct datum scope_fail(struct scope *scope, const char *format, ...) PRINTF_LIKE(2);

// The same with the context's error, which also becomes `failure`. After that, no more functions
// are called, and no more terms are followed.
struct datum scope_abandon(struct scope *scope);

// For a read that has set the context's error. Abandons unless the model is at fault.
struct datum scope_fail_to_read(struct scope *scope);

// Why an expression gave null: the trouble, or the absent setting.
const char *scope_excuse(const struct scope *scope);

// The config's setting, or the family's default. An explicit null hides the default.
struct datum scope_setting(struct scope *scope, const char *name);

// One of the model's JSON files, read only once. NULL if it is absent, or with `trouble` set.
const cJSON *scope_file(struct scope *scope, const char *name);

// The full name of one of the model's keys.
const char *scope_key_name(const struct scope *scope, const char *name);
// The key's value. Inside a layer, an array gives that layer's item.
struct datum scope_key(struct scope *scope, const char *name);

void scope_add_problem(struct scope *scope, const char *format, ...) PRINTF_LIKE(2);
// Fails with `failure`, or else with a list of the problems, if there are any.
bool scope_report_problems(const struct scope *scope);
