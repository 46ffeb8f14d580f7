// What was written, or would be: as tables for people, or as JSON.
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "cli/production.h"
#include "core/support/json.h"

// Rises only if a field changes its meaning or goes away.
#define JSON_VERSION 1

// Of one tensor or of several.
struct tally {
    size_t tensors;
    int64_t weights;
    uint64_t bytes;
    // Each tensor counts by its size, whatever the scale of its weights and of their importance.
    double measured_weights;
    double squared_error;
};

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

static struct tally tally_of_tensor(const struct output *output, size_t index) {
    struct tally tally = {0};
    tally_add(&tally, output, index);
    return tally;
}

// Of the tensors of one type; of all, for NULL.
static struct tally tally_of_type(const struct output *output, const struct type *type) {
    struct tally tally = {0};
    for (size_t index = layout_first_tensor(&output->layout);
         index < layout_tensor_end(&output->layout); index++) {
        if (type == NULL || output->layout.plan->tensors[index].type == type) {
            tally_add(&tally, output, index);
        }
    }
    return tally;
}

static double bits_per_weight(const struct tally *tally) {
    return tally->weights == 0 ? 0 : 8.0 * (double)tally->bytes / (double)tally->weights;
}

// The root mean square error, as a share of the weights' own; NaN if nothing was measured.
static double relative_error(const struct tally *tally) {
    return tally->measured_weights == 0 ? NAN
                                        : sqrt(tally->squared_error / tally->measured_weights);
}

static const char *error_text(struct arena *arena, const struct tally *tally) {
    double error = relative_error(tally);
    return isnan(error) ? "-" : arena_format(arena, "%.2f%%", 100 * error);
}

static void print_tensors(struct arena *arena, const struct output *output) {
    const struct plan *plan = output->layout.plan;
    int width = (int)strlen("tensor");
    for (size_t index = layout_first_tensor(&output->layout);
         index < layout_tensor_end(&output->layout); index++) {
        int length = (int)strlen(plan->tensors[index].name);
        width = length > width ? length : width;
    }
    printf("%-*s %19s  %-7s %-7s %10s %7s  %s\n", width, "tensor", "shape", "from", "to", "size",
           output->errors == NULL ? "" : "error", "reason");
    for (size_t index = layout_first_tensor(&output->layout);
         index < layout_tensor_end(&output->layout); index++) {
        const struct planned_tensor *tensor = &plan->tensors[index];
        struct tally tally = tally_of_tensor(output, index);
        printf("%-*s %19s  %-7s %-7s %10s %7s  %s\n", width,
               text_printable(arena, text_of(tensor->name)),
               tensor_shape_text(arena, tensor->source), tensor->source->type->name,
               tensor->type->name, size_text(tally.bytes).text,
               output->errors == NULL ? "" : error_text(arena, &tally),
               text_printable(arena, text_of(tensor->reason)));
    }
    putchar('\n');
}

static void print_tally(struct arena *arena, const char *label, const struct tally *tally) {
    printf("  %-8s %7zu %11s %12.2f %8s\n", label, tally->tensors, size_text(tally->bytes).text,
           bits_per_weight(tally), error_text(arena, tally));
}

static void print_output(struct arena *arena, const struct output *output) {
    const struct layout *layout = &output->layout;
    for (size_t index = 0; index < layout->file_count; index++) {
        const struct file_layout *file = &layout->files[index];
        printf("%s: %s, %s (%" PRIu64 " bytes)\n", text_printable(arena, text_of(file->path)),
               layout->plan->name, size_text(file->size).text, file->size);
    }
    printf("  %-8s %7s %11s %12s %8s\n", "type", "tensors", "size", "bits/weight", "error");
    for (uint32_t id = 0; id < TYPE_ID_END; id++) {
        struct tally tally =
            type_of(id) == NULL ? (struct tally){0} : tally_of_type(output, type_of(id));
        if (tally.tensors > 0) {
            print_tally(arena, type_of(id)->name, &tally);
        }
    }
    struct tally all = tally_of_type(output, NULL);
    print_tally(arena, "all", &all);
}

static void print_tables(struct program *program, const struct outcome *outcome) {
    struct arena *arena = program->context->arena;
    for (size_t index = 0; index < outcome->output_count; index++) {
        if (outcome->is_dry_run || program->common.verbose) {
            print_tensors(arena, &outcome->outputs[index]);
        }
        print_output(arena, &outcome->outputs[index]);
        putchar('\n');
    }
    if (outcome->is_dry_run) {
        puts("A dry run: nothing was written.");
    } else {
        printf("Written in %.1f s on %s.\n", outcome->seconds, outcome->device);
    }
}

// cJSON prints NaN as null.
static void add_tally(cJSON *object, const struct tally *tally) {
    json_add_integer(object, "weights", tally->weights);
    cJSON_AddNumberToObject(object, "bits_per_weight", bits_per_weight(tally));
    cJSON_AddNumberToObject(object, "relative_error", relative_error(tally));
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
    cJSON_AddBoolToObject(object, "has_feedback", tensor->factors != NULL);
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

static void print_json(struct arena *arena, const struct outcome *outcome) {
    cJSON *report = json_new_object(arena);
    json_add_integer(report, "version", JSON_VERSION);
    json_add_text(arena, report, "source", outcome->model->name);
    cJSON_AddBoolToObject(report, "dry_run", outcome->is_dry_run);
    json_add_text(arena, report, "device", outcome->device);
    cJSON_AddNumberToObject(report, "seconds", outcome->is_dry_run ? NAN : outcome->seconds);
    cJSON *outputs = cJSON_AddArrayToObject(report, "outputs");
    for (size_t index = 0; index < outcome->output_count; index++) {
        cJSON_AddItemToArray(outputs, output_json(arena, &outcome->outputs[index]));
    }
    puts(json_print(arena, report));
}

void produce_report(struct program *program, const struct outcome *outcome) {
    if (program->common.json) {
        print_json(program->context->arena, outcome);
    } else {
        print_tables(program, outcome);
    }
}
