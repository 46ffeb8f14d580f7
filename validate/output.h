// The checks of `validate` on a file that is being made. Every run makes them, so they read nothing
// twice: the header is checked before any weight is read, and the numbers as they pass the encoder.
//
// A resumed run must reach the same verdict, though it does not see the rows that were finished.
// So rows count as finished only if they cannot add to a finding, and the others are done again.
#pragma once

#include "core/support/options.h"
#include "gguf/writer.h"

struct audit_options {
    bool is_thorough; // also holds every row's error to its limit, and passes on every remark
    struct string_list ignored;
};

// Checks the keys, the tokenizer and the tensors' shapes. What `earlier` had wrong too is let pass,
// so that a file can be mended one key at a time; it may be NULL.
bool audit_plan(struct context *context, const struct plan *plan, const char *path,
                const struct audit_options *options, const struct model *earlier);

// Has the writer check the outputs' numbers. Warnings go to the listener; errors are listed in the
// context's error.
void audit_attach(struct arena *arena, const struct audit_options *options, struct output *outputs,
                  size_t output_count, struct write_options *writing);
