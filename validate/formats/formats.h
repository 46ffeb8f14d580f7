// Reports as people and programs read them. Text from a model stays text in each.
#pragma once

#include <stdio.h>

#include "validate/kernels.h"
#include "validate/report.h"

#define REPORT_JSON_VERSION 1

// With `lists_tensors`, a line for each tensor too.
void reports_write_text(FILE *out, const struct report *reports, size_t count, bool lists_tensors);
void reports_write_json(FILE *out, const struct report *reports, size_t count);
void reports_write_junit(FILE *out, const struct report *reports, size_t count);
// One page with no script, which loads nothing.
void reports_write_html(FILE *out, const struct report *reports, size_t count);

void kernel_report_write_text(FILE *out, const struct kernel_report *report);
void kernel_report_write_json(FILE *out, struct arena *arena, const struct kernel_report *report);

// `text` as the content of an XML or HTML element, or of a quoted attribute.
const char *markup_escape(struct arena *arena, const char *text);
