#include "validate/report.h"

#include <fnmatch.h>
#include <math.h>

const char *check_name(enum check check) {
    static const char *const names[CHECK_END] = {"structure", "model",  "tokenizer",
                                                 "numbers",   "source", "behaviour"};
    return names[check];
}

const char *severity_name(enum severity severity) {
    static const char *const names[] = {"notice", "warning", "error"};
    return names[severity];
}

bool report_ignores(const struct report *report, const char *code, const char *subject) {
    // Nothing else can be checked in a file that does not open, so that is never passed over.
    for (size_t index = 0; report->model != NULL && index < report->ignored_count; index++) {
        const char *pattern = report->ignored[index];
        if (fnmatch(pattern, code, 0) == 0 || fnmatch(pattern, subject, 0) == 0) {
            return true;
        }
    }
    return false;
}

void report_add_finding(struct report *report, struct finding finding) {
    if (report_ignores(report, finding.code, finding.subject)) {
        return;
    }
    if (report->is_strict && finding.severity == SEVERITY_WARNING) {
        finding.severity = SEVERITY_ERROR;
    }
    *arena_push(report->arena, report->findings, report->finding_count) = finding;
}

void report_add_about(struct report *report, struct finding finding) {
    if (finding.subject[0] != '\0') {
        finding.message = arena_format(report->arena, "%s %s", finding.subject, finding.message);
    }
    report_add_finding(report, finding);
}

size_t report_count(const struct report *report, enum severity severity) {
    size_t count = 0;
    for (size_t index = 0; index < report->finding_count; index++) {
        count += report->findings[index].severity == severity;
    }
    return count;
}

bool report_passed(const struct report *report) {
    return report_count(report, SEVERITY_ERROR) == 0;
}

static double weight_count(const struct model *model) {
    double count = 0;
    for (size_t index = 0; index < model->tensor_count; index++) {
        count += (double)tensor_count(&model->tensors[index]);
    }
    return count;
}

double report_bits_per_weight(const struct report *report) {
    double bits = 0;
    for (size_t index = 0; index < report->model->tensor_count; index++) {
        const struct tensor *tensor = &report->model->tensors[index];
        bits += type_bits_per_value(tensor->type) * (double)tensor_count(tensor);
    }
    return bits / fmax(weight_count(report->model), 1);
}

double report_checked_fraction(const struct report *report) {
    double checked = 0;
    for (size_t index = 0; report->tensors != NULL && index < report->model->tensor_count;
         index++) {
        checked += (double)report->tensors[index].checked_rows *
                   (double)report->model->tensors[index].shape[0];
    }
    return report->model->tensor_count == 0 ? 1 : checked / weight_count(report->model);
}

double report_overall_error(const struct report *report) {
    double sum = 0;
    double count = 0;
    for (size_t index = 0; report->tensors != NULL && index < report->model->tensor_count;
         index++) {
        const struct tensor_figures *figures = &report->tensors[index];
        if (figures->is_compared) {
            double size = (double)tensor_count(&report->model->tensors[index]);
            sum += size * figures->error * figures->error;
            count += size;
        }
    }
    return count > 0 ? sqrt(sum / count) : -1;
}
