// Whether the keys and tensors are those that the architecture needs.
#include <math.h>

#include "convert/families/check.h"
#include "quantize/calibration.h"
#include "quantize/roles.h"
#include "validate/checks.h"

#define ARCHITECTURE "general.architecture"

static bool is_model(const struct model *model) {
    const char *kind = metadata_string(&model->metadata, "general.type", "model");
    return !equals(kind, "adapter") && !equals(kind, "imatrix") &&
           !equals(kind, CALIBRATION_TYPE) &&
           !equals(metadata_string(&model->metadata, ARCHITECTURE, ""), "controlvector");
}

bool is_text_model(const struct model *model) {
    return is_model(model) && model_tensor(model, EMBEDDING_NAME) != NULL;
}

static void add_misfit(void *user, const struct misfit *misfit) {
    static const char *const codes[] = {
        [MISFIT_UNKNOWN_ARCHITECTURE] = "unknown-architecture",
        [MISFIT_MISSING_KEY] = "missing-key",
        [MISFIT_BAD_KEY] = "bad-key",
        [MISFIT_MISSING_TENSOR] = "missing-tensor",
        [MISFIT_UNKNOWN_TENSOR] = "unknown-tensor",
        [MISFIT_MISSHAPEN_TENSOR] = "misshapen-tensor",
    };
    struct report *report = user;
    if (misfit->kind == MISFIT_MISSING_TENSOR && report->model->tensor_count == 0) {
        return;
    }
    enum severity severity =
        misfit->kind == MISFIT_UNKNOWN_ARCHITECTURE ? SEVERITY_NOTICE : SEVERITY_ERROR;
    report_add_finding(report, (struct finding){CHECK_MODEL, severity, codes[misfit->kind],
                                                misfit->name, misfit->message});
}

static void check_float_keys(struct report *report) {
    const struct metadata *metadata = &report->model->metadata;
    for (size_t index = 0; index < metadata->count; index++) {
        const struct metadata_entry *entry = &metadata->entries[index];
        bool must_be_positive = ends_with(entry->key, ".rope.freq_base");
        double number = 0;
        for (size_t item = 0; value_number(&entry->value, item, &number); item++) {
            if (isnan(number) || (must_be_positive && !(number > 0 && isfinite(number)))) {
                report_add(report, CHECK_MODEL, SEVERITY_ERROR, "bad-key", entry->key,
                           "holds the impossible value %g", number);
                break;
            }
        }
    }
}

// llama.cpp multiplies and adds these element by element, which it cannot do with blocks.
static void check_vector_types(struct report *report) {
    for (size_t index = 0; index < report->model->tensor_count; index++) {
        const struct tensor *tensor = &report->model->tensors[index];
        if (tensor->type->kind == KIND_QUANTIZED &&
            (ends_with(tensor->name, "_norm.weight") || ends_with(tensor->name, ".bias"))) {
            report_add(report, CHECK_MODEL, SEVERITY_ERROR, "quantized-vector", tensor->name,
                       "is %s, but llama.cpp needs norms and biases as floats", tensor->type->name);
        }
    }
}

void check_model(struct context *context, struct report *report) {
    const struct model *model = report->model;
    if (!is_model(model)) {
        return;
    }
    report->has_run[CHECK_MODEL] = true;
    if (metadata_string(&model->metadata, ARCHITECTURE, NULL) == NULL) {
        report_add(report, CHECK_MODEL, SEVERITY_ERROR, "missing-key", ARCHITECTURE,
                   "is missing, or is no string");
        return;
    }
    if (model->tensor_count == 0) {
        report_add(report, CHECK_MODEL, SEVERITY_WARNING, "no-tensors", "",
                   "the file has no tensors: it can serve only as a vocabulary");
    }
    family_check(context, model, add_misfit, report);
    check_float_keys(report);
    check_vector_types(report);
}
