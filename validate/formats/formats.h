// Reports as people and programs read them. Text from a model stays text in each.
#pragma once

#include <stdio.h>

#include "core/support/json.h"
#include "validate/kernels.h"
#include "validate/ranking.h"

#define REPORT_JSON_VERSION 1

// With `lists_tensors`, a line for each tensor too.
void report_write_text(FILE *out, const struct report *report, bool lists_tensors);
// `passed` is of the whole run, which may have failed before it had any report.
cJSON *reports_json(struct arena *arena, const struct report *reports, size_t count, bool passed);
void reports_write_junit(FILE *out, const struct report *reports, size_t count);

// A short table, with a row for each quant.
void ranking_write_text(FILE *out, struct arena *arena, const struct ranking *ranking);
// One page with no script, which loads nothing. Every quant has a report.
void ranking_write_html(FILE *out, struct arena *arena, const struct ranking *ranking);
// That page's plot of KL divergence against size, as an SVG file. Some quant has been run.
void ranking_write_svg(FILE *out, struct arena *arena, const struct ranking *ranking);

void kernel_report_write_text(FILE *out, const struct kernel_report *report);
cJSON *kernel_report_json(struct arena *arena, const struct kernel_report *report);

// `text` as the content of an XML or HTML element, or of a quoted attribute.
const char *markup_escape(struct arena *arena, const char *text);
