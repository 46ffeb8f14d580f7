// A test suite for each file, and a test case for each check that ran.
#include "validate/formats/formats.h"

static const struct finding *first_error(const struct report *report, enum check check) {
    for (size_t index = 0; index < report->finding_count; index++) {
        const struct finding *finding = &report->findings[index];
        if (finding->check == check && finding->severity == SEVERITY_ERROR) {
            return finding;
        }
    }
    return NULL;
}

static void write_lines(FILE *out, const struct report *report, enum check check, bool errors) {
    for (size_t index = 0; index < report->finding_count; index++) {
        const struct finding *finding = &report->findings[index];
        if (finding->check == check && (finding->severity == SEVERITY_ERROR) == errors) {
            fprintf(out, "%s: %s [%s]\n", severity_name(finding->severity),
                    markup_escape(report->arena, finding->message), finding->code);
        }
    }
}

static void write_case(FILE *out, const struct report *report, enum check check) {
    fprintf(out, "    <testcase classname=\"%s\" name=\"%s\">\n",
            markup_escape(report->arena, report->name), check_name(check));
    const struct finding *error = first_error(report, check);
    if (error != NULL) {
        fprintf(out, "      <failure type=\"%s\" message=\"%s\">", error->code,
                markup_escape(report->arena, error->message));
        write_lines(out, report, check, true);
        fputs("</failure>\n", out);
    }
    fputs("      <system-out>", out);
    write_lines(out, report, check, false);
    fputs("</system-out>\n    </testcase>\n", out);
}

void reports_write_junit(FILE *out, const struct report *reports, size_t count) {
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"ingot validate\">\n",
          out);
    for (const struct report *report = reports; report < reports + count; report++) {
        int cases = 0;
        int failures = 0;
        for (enum check check = 0; check < CHECK_END; check++) {
            cases += report->has_run[check];
            failures += first_error(report, check) != NULL;
        }
        fprintf(out, "  <testsuite name=\"%s\" tests=\"%d\" failures=\"%d\" errors=\"0\">\n",
                markup_escape(report->arena, report->name), cases, failures);
        for (enum check check = 0; check < CHECK_END; check++) {
            if (report->has_run[check]) {
                write_case(out, report, check);
            }
        }
        fputs("  </testsuite>\n", out);
    }
    fputs("</testsuites>\n", out);
}
