// What the checks found in one file.
#pragma once

#include "core/tensors/model.h"

enum check {
    CHECK_STRUCTURE,
    CHECK_MODEL,
    CHECK_TOKENIZER,
    CHECK_NUMBERS,
    CHECK_SOURCE,
    CHECK_BEHAVIOUR,
    CHECK_END
};

enum severity {
    SEVERITY_NOTICE,
    SEVERITY_WARNING, // llama.cpp loads the file, but it may not be what was meant
    SEVERITY_ERROR,
};

// "structure"; "warning".
const char *check_name(enum check check);
const char *severity_name(enum severity severity);

// `subject` and `message` may hold any text from a model.
struct finding {
    enum check check;
    enum severity severity;
    const char *code;    // "not-finite": never changes
    const char *subject; // a tensor or a key, or ""
    const char *message; // a whole statement
};

struct tensor_figures {
    int64_t checked_rows;
    bool is_compared;
    double error; // difference_ratio beside the source
    double limit;
};

// A mean over tokens, and its standard error.
struct estimate {
    double value;
    double error;
};

// How the file's predictions differ from the source's.
struct behaviour {
    int64_t tokens;
    struct estimate mean_divergence;
    double divergence_p99;
    double divergence_p999;
    double largest_divergence;
    struct estimate top_agreement; // a fraction, from 0 to 1
    struct estimate perplexity;
    struct estimate source_perplexity;
};

struct report {
    struct arena *arena;
    const char *name;          // of the file
    const char *source_name;   // or NULL
    const struct model *model; // NULL if the file could not be opened
    uint64_t bytes;            // of all its splits
    bool has_run[CHECK_END];
    // Shell patterns: a finding whose code or subject matches one is dropped.
    const char *const *ignored;
    size_t ignored_count;
    bool is_strict;         // warnings count as errors
    bool wants_only_errors; // so a slow search for a warning may be skipped

    struct finding *findings;
    size_t finding_count;
    struct tensor_figures *tensors;    // by the model's tensors; NULL if no numbers were read
    const struct behaviour *behaviour; // or NULL
};

bool report_ignores(const struct report *report, const char *code, const char *subject);

// Keeps pointers to the finding's strings.
void report_add_finding(struct report *report, struct finding finding);
// The same, for a message that goes on from its subject ("is missing"), if there is one.
void report_add_about(struct report *report, struct finding finding);
#define report_add(report, check, severity, code, subject, ...)                                    \
    report_add_about(report, (struct finding){check, severity, code, subject,                      \
                                              arena_format((report)->arena, __VA_ARGS__)})

size_t report_count(const struct report *report, enum severity severity);
bool report_passed(const struct report *report);

// These need `report->model`.
double report_bits_per_weight(const struct report *report);
// The fraction of the tensors' values that were read.
double report_checked_fraction(const struct report *report);
// The root mean square of the tensors' errors, each counted by its size; negative if none is known.
double report_overall_error(const struct report *report);
