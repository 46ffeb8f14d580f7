// docs/validate.md lists the fields. They may be added to, and never change.
#include <inttypes.h>

#include "core/support/json.h"
#include "validate/formats/formats.h"

static void add_estimate(cJSON *object, const char *key, struct estimate estimate) {
    cJSON *item = cJSON_AddObjectToObject(object, key);
    cJSON_AddNumberToObject(item, "value", estimate.value);
    cJSON_AddNumberToObject(item, "standard_error", estimate.error);
}

static void add_behaviour(cJSON *object, const struct behaviour *behaviour) {
    json_add_integer(object, "tokens", behaviour->tokens);
    add_estimate(object, "mean_kld", behaviour->mean_divergence);
    cJSON_AddNumberToObject(object, "kld_p99", behaviour->divergence_p99);
    cJSON_AddNumberToObject(object, "kld_p999", behaviour->divergence_p999);
    cJSON_AddNumberToObject(object, "max_kld", behaviour->largest_divergence);
    add_estimate(object, "top_token_agreement", behaviour->top_agreement);
    add_estimate(object, "perplexity", behaviour->perplexity);
    add_estimate(object, "source_perplexity", behaviour->source_perplexity);
}

static void add_model(cJSON *file, const struct report *report) {
    const struct model *model = report->model;
    json_add_text(report->arena, file, "architecture",
                  metadata_string(&model->metadata, "general.architecture", NULL));
    json_add_integer(file, "bytes", (int64_t)report->bytes);
    cJSON_AddNumberToObject(file, "bits_per_weight", report_bits_per_weight(report));
    cJSON_AddNumberToObject(file, "checked_share", report_checked_fraction(report));
    if (report_overall_error(report) >= 0) {
        cJSON_AddNumberToObject(file, "error", report_overall_error(report));
    }
    cJSON *tensors = cJSON_AddArrayToObject(file, "tensors");
    for (size_t index = 0; index < model->tensor_count; index++) {
        cJSON *item = json_add_object(tensors);
        json_add_text(report->arena, item, "name", model->tensors[index].name);
        json_add_text(report->arena, item, "type", model->tensors[index].type->name);
        if (report->tensors != NULL && report->tensors[index].is_compared) {
            cJSON_AddNumberToObject(item, "error", report->tensors[index].error);
            cJSON_AddNumberToObject(item, "limit", report->tensors[index].limit);
        }
    }
}

static void add_report(cJSON *file, const struct report *report) {
    json_add_text(report->arena, file, "path", report->name);
    json_add_text(report->arena, file, "source", report->source_name);
    cJSON_AddBoolToObject(file, "passed", report_passed(report));
    cJSON *checks = cJSON_AddArrayToObject(file, "checks");
    for (enum check check = 0; check < CHECK_END; check++) {
        if (report->has_run[check]) {
            cJSON_AddItemToArray(checks, cJSON_CreateString(check_name(check)));
        }
    }
    cJSON *findings = cJSON_AddArrayToObject(file, "findings");
    for (size_t index = 0; index < report->finding_count; index++) {
        const struct finding *finding = &report->findings[index];
        cJSON *item = json_add_object(findings);
        json_add_text(report->arena, item, "check", check_name(finding->check));
        json_add_text(report->arena, item, "severity", severity_name(finding->severity));
        json_add_text(report->arena, item, "code", finding->code);
        json_add_text(report->arena, item, "subject", finding->subject);
        json_add_text(report->arena, item, "message", finding->message);
    }
    if (report->behaviour != NULL) {
        add_behaviour(cJSON_AddObjectToObject(file, "behaviour"), report->behaviour);
    }
    if (report->model != NULL) {
        add_model(file, report);
    }
}

static cJSON *start_document(struct arena *arena, bool passed) {
    cJSON *root = json_new_object(arena);
    json_add_integer(root, "version", REPORT_JSON_VERSION);
    cJSON_AddBoolToObject(root, "passed", passed);
    return root;
}

cJSON *reports_json(struct arena *arena, const struct report *reports, size_t count, bool passed) {
    cJSON *root = start_document(arena, passed);
    cJSON *files = cJSON_AddArrayToObject(root, "files");
    for (size_t index = 0; index < count; index++) {
        add_report(json_add_object(files), &reports[index]);
    }
    return root;
}

cJSON *kernel_report_json(struct arena *arena, const struct kernel_report *report) {
    cJSON *root = start_document(arena, report->failed_count == 0);
    cJSON *kernels = cJSON_AddArrayToObject(root, "kernels");
    for (size_t index = 0; index < report->result_count; index++) {
        const struct kernel_result *result = &report->results[index];
        cJSON *item = json_add_object(kernels);
        json_add_text(arena, item, "device", result->device);
        json_add_text(arena, item, "type", result->type->name);
        json_add_text(arena, item, "hash", arena_format(arena, "%016" PRIx64, result->hash));
        json_add_integer(item, "cases", result->cases);
        json_add_integer(item, "failures", result->failures);
        json_add_text(arena, item, "problem", result->problem);
    }
    return root;
}
