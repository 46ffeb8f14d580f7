#include "run/report.h"

#include <math.h>

#include "core/backends/feedback_order.h"
#include "core/support/json.h"
#include "quantize/calibration.h"
#include "validate/formats/local_paths.h"

// Rises only if a field changes its meaning or goes away.
#define JSON_VERSION 1

static void tally_add(struct tally *tally, const struct output *output, size_t index) {
    const struct planned_tensor *tensor = &output->layout.plan->tensors[index];
    int64_t weights = tensor_count(tensor->source);
    tally->tensors++;
    tally->weights += weights;
    tally->bytes += type_bytes(tensor->type, weights);
    const struct difference *sums = output->errors == NULL ? NULL : &output->errors[index].sums;
    if (sums != NULL && sums->squared_source > 0) {
        tally->measured_weights += (double)weights;
        tally->squared_error += (double)weights * sums->squared_error / sums->squared_source;
    }
}

struct tally tally_of_tensor(const struct output *output, size_t index) {
    struct tally tally = {0};
    tally_add(&tally, output, index);
    return tally;
}

struct tally tally_of_type(const struct output *output, const struct type *type) {
    struct tally tally = {0};
    for (size_t index = layout_first_tensor(&output->layout);
         index < layout_tensor_end(&output->layout); index++) {
        if (type == NULL || output->layout.plan->tensors[index].type == type) {
            tally_add(&tally, output, index);
        }
    }
    return tally;
}

double tally_bits_per_weight(const struct tally *tally) {
    return tally->weights == 0 ? 0 : 8.0 * (double)tally->bytes / (double)tally->weights;
}

double tally_error(const struct tally *tally) {
    return tally->measured_weights == 0 ? NAN
                                        : sqrt(tally->squared_error / tally->measured_weights);
}

// cJSON prints NaN as null.
static void add_tally(cJSON *object, const struct tally *tally) {
    json_add_integer(object, "weights", tally->weights);
    cJSON_AddNumberToObject(object, "bits_per_weight", tally_bits_per_weight(tally));
    cJSON_AddNumberToObject(object, "relative_error", tally_error(tally));
}

// Full calibration makes its factors on the way, and may find that a matrix is better without.
static bool has_feedback(const struct plan *plan, const struct planned_tensor *tensor) {
    bool is_full = equals(metadata_string(&plan->metadata, CALIBRATION_KEY, ""), "full") &&
                   metadata_integer(&plan->metadata, FEEDBACK_KEY, 0) != 0;
    return tensor->factors != NULL ||
           (is_full && tensor->importance != NULL && feedback_serves(tensor->type, true));
}

static cJSON *tensor_json(struct arena *arena, const struct output *output, size_t index) {
    const struct planned_tensor *tensor = &output->layout.plan->tensors[index];
    cJSON *object = cJSON_CreateObject();
    json_add_text(arena, object, "name", tensor->name);
    cJSON *shape = cJSON_AddArrayToObject(object, "shape");
    for (int axis = 0; axis < tensor->source->rank; axis++) {
        cJSON_AddItemToArray(shape, json_new_integer(tensor->source->shape[axis]));
    }
    json_add_text(arena, object, "source_type", tensor->source->type->name);
    json_add_text(arena, object, "type", tensor->type->name);
    json_add_text(arena, object, "reason", tensor->reason);
    cJSON_AddBoolToObject(object, "has_importance", tensor->importance != NULL);
    cJSON_AddBoolToObject(object, "has_feedback", has_feedback(output->layout.plan, tensor));
    struct tally tally = tally_of_tensor(output, index);
    json_add_integer(object, "bytes", (int64_t)tally.bytes);
    add_tally(object, &tally);
    return object;
}

static cJSON *output_json(struct arena *arena, const struct output *output) {
    const struct layout *layout = &output->layout;
    cJSON *object = cJSON_CreateObject();
    json_add_text(arena, object, "type", layout->plan->name);
    json_add_integer(object, "file_type",
                     metadata_integer(&layout->plan->metadata, "general.file_type", 0));
    json_add_text(arena, object, "calibration",
                  metadata_string(&layout->plan->metadata, CALIBRATION_KEY, "off"));
    json_add_integer(object, "bytes", (int64_t)layout->size);
    struct tally all = tally_of_type(output, NULL);
    add_tally(object, &all);
    cJSON *files = cJSON_AddArrayToObject(object, "files");
    for (size_t index = 0; index < layout->file_count; index++) {
        cJSON *file = cJSON_CreateObject();
        json_add_text(arena, file, "path", layout->files[index].path);
        json_add_integer(file, "bytes", (int64_t)layout->files[index].size);
        cJSON_AddItemToArray(files, file);
    }
    cJSON *tensors = cJSON_AddArrayToObject(object, "tensors");
    for (size_t index = layout_first_tensor(layout); index < layout_tensor_end(layout); index++) {
        cJSON_AddItemToArray(tensors, tensor_json(arena, output, index));
    }
    return object;
}

cJSON *outcome_json(struct arena *arena, const struct outcome *outcome) {
    cJSON *report = json_new_object(arena);
    json_add_integer(report, "version", JSON_VERSION);
    json_add_text(arena, report, "source", name_without_folder(outcome->model->name));
    json_add_text(arena, report, "pinned_source", outcome->pinned_source);
    cJSON_AddBoolToObject(report, "dry_run", outcome->is_dry_run);
    json_add_text(arena, report, "device", outcome->device);
    cJSON_AddNumberToObject(report, "seconds", outcome->is_dry_run ? NAN : outcome->seconds);
    cJSON *outputs = cJSON_AddArrayToObject(report, "outputs");
    for (size_t index = 0; index < outcome->output_count; index++) {
        cJSON_AddItemToArray(outputs, output_json(arena, &outcome->outputs[index]));
    }
    return report;
}
