// Reports as people and programs read them. Text from a model stays text in each.
#pragma once

#include <stdio.h>

#include "core/support/json.h"
#include "validate/kernels.h"
#include "validate/report.h"

#define REPORT_JSON_VERSION 1

// With `lists_tensors`, a line for each tensor too.
void reports_write_text(FILE *out, const struct report *reports, size_t count, bool lists_tensors);
// `passed` is of the whole run, which may have failed before it had any report.
cJSON *reports_json(struct arena *arena, const struct report *reports, size_t count, bool passed);
void reports_write_junit(FILE *out, const struct report *reports, size_t count);
// One page with no script, which loads nothing.
void reports_write_html(FILE *out, const struct report *reports, size_t count);

void kernel_report_write_text(FILE *out, const struct kernel_report *report);
cJSON *kernel_report_json(struct arena *arena, const struct kernel_report *report);

// `text` as the content of an XML or HTML element, or of a quoted attribute.
const char *markup_escape(struct arena *arena, const char *text);
