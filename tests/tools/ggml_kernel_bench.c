// Our encoders beside libggml's on one core, on rows of a real model: speed in thread CPU time,
// and squared error. Prints a line for each type, with importance and without.
#include <ggml.h>
#include <gguf.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/help.h"
#include "core/backends/cpu/cpu.h"
#include "core/sources/bytes.h"
#include "core/support/clock.h"

#define SAMPLE_ROWS 16
#define MOST_SAMPLES 24
#define LEAST_SECONDS 0.1

struct settings {
    const char *device;
    const char *effort;
    const char *keep;
};

// Some rows of one tensor.
struct sample {
    int64_t columns;
    float *values;
    float *importance;
    float *blocks;
    float *decoded;
};

struct bench {
    struct context *context;
    struct queue *queue;
    enum effort effort;
    const char *keep;
    struct sample *samples;
    size_t sample_count;
    const struct type *type;
    bool has_importance;
};

// Errors are shares of the values' own squares, averaged over the samples.
struct figures {
    double millions_a_second;
    double weighted_error;
    double plain_error;
};

struct gguf_file {
    struct bytes *bytes;
    struct gguf_context *gguf;
    struct ggml_context *tensors;
};

static bool open_gguf(struct context *context, const char *path, struct gguf_file *file) {
    file->bytes = bytes_open_file(context, path);
    if (file->bytes == NULL) {
        return false;
    }
    file->gguf = gguf_init_from_file(path, (struct gguf_init_params){true, &file->tensors});
    return file->gguf != NULL || fail(context->error, FAULT_INPUT, "%s is not a GGUF file", path);
}

// NULL on failure.
static float *read_rows(struct context *context, struct gguf_file *file,
                        const struct ggml_tensor *tensor, int64_t first_row, int64_t rows) {
    size_t start = gguf_get_data_offset(file->gguf) +
                   gguf_get_tensor_offset(file->gguf, gguf_find_tensor(file->gguf, tensor->name));
    void *stored = arena_array(context->arena, rows, tensor->nb[1]);
    float *values = arena_new(context->arena, float, rows * tensor->ne[0]);
    if (!bytes_read(file->bytes, start + first_row * tensor->nb[1], rows * tensor->nb[1], stored,
                    context->error)) {
        return NULL;
    }
    cpu_decode(&(struct decode_task){type_of(tensor->type), stored, rows * tensor->ne[0], values});
    return values;
}

// Takes every third matrix that has importance and whole blocks of every type.
static bool read_samples(struct bench *bench, struct gguf_file *model, struct gguf_file *imatrix) {
    struct context *context = bench->context;
    int fitting = 0;
    for (struct ggml_tensor *tensor = ggml_get_first_tensor(model->tensors);
         tensor != NULL && bench->sample_count < MOST_SAMPLES;
         tensor = ggml_get_next_tensor(model->tensors, tensor)) {
        const struct ggml_tensor *sums = ggml_get_tensor(
            imatrix->tensors, arena_format(context->arena, "%s.in_sum2", tensor->name));
        if (sums == NULL || tensor->ne[0] % 256 != 0 || fitting++ % 3 != 0) {
            continue;
        }
        struct sample *sample = arena_push(context->arena, bench->samples, bench->sample_count);
        sample->columns = tensor->ne[0];
        sample->values = read_rows(context, model, tensor, tensor->ne[1] / 2, SAMPLE_ROWS);
        sample->importance = read_rows(context, imatrix, sums, 0, 1);
        sample->blocks = arena_new(context->arena, float, SAMPLE_ROWS * sample->columns);
        sample->decoded = arena_new(context->arena, float, SAMPLE_ROWS * sample->columns);
        if (sample->values == NULL || sample->importance == NULL) {
            return false;
        }
    }
    return bench->sample_count > 0 ||
           fail(context->error, FAULT_INPUT, "no matrix has importance and rows of 256n values");
}

static bool encode_ours(struct bench *bench, struct sample *sample) {
    struct encode_task task = {type_of(TYPE_F32),
                               sample->values,
                               SAMPLE_ROWS,
                               sample->columns,
                               bench->has_importance ? sample->importance : NULL,
                               bench->effort,
                               bench->type,
                               sample->blocks};
    return queue_encode(bench->queue, &task, bench->context->error);
}

static bool encode_theirs(struct bench *bench, struct sample *sample) {
    ggml_quantize_chunk((enum ggml_type)bench->type->id, sample->values, sample->blocks, 0,
                        SAMPLE_ROWS, sample->columns,
                        bench->has_importance ? sample->importance : NULL);
    return true;
}

// Without importance, both sides weigh a value by sqrt(2 * mean square + x * x).
static void add_errors(const struct bench *bench, const struct sample *sample,
                       struct figures *sum) {
    int64_t count = SAMPLE_ROWS * sample->columns;
    ggml_get_type_traits((enum ggml_type)bench->type->id)
        ->to_float(sample->blocks, sample->decoded, count);
    double squares = 0;
    for (int64_t i = 0; i < count; i++) {
        squares += sample->values[i] * sample->values[i];
    }
    double errors = 0;
    double weighted_errors = 0;
    double weighted_squares = 0;
    for (int64_t i = 0; i < count; i++) {
        double value = sample->values[i];
        double error = (value - sample->decoded[i]) * (value - sample->decoded[i]);
        double weight = bench->has_importance ? sample->importance[i % sample->columns]
                                              : sqrt(2 * squares / count + value * value);
        errors += error;
        weighted_errors += weight * error;
        weighted_squares += weight * value * value;
    }
    sum->weighted_error += weighted_errors / weighted_squares / bench->sample_count;
    sum->plain_error += errors / squares / bench->sample_count;
}

// The speed is that of the quickest pass.
static bool measure(struct bench *bench, bool (*encode)(struct bench *, struct sample *),
                    struct figures *figures) {
    *figures = (struct figures){0};
    double first_start = clock_thread_seconds();
    do {
        double start = clock_thread_seconds();
        double millions = 0;
        for (size_t i = 0; i < bench->sample_count; i++) {
            if (!encode(bench, &bench->samples[i])) {
                return false;
            }
            millions += 1e-6 * SAMPLE_ROWS * bench->samples[i].columns;
        }
        figures->millions_a_second =
            fmax(figures->millions_a_second, millions / (clock_thread_seconds() - start));
    } while (clock_thread_seconds() - first_start < LEAST_SECONDS);
    for (size_t i = 0; i < bench->sample_count; i++) {
        add_errors(bench, &bench->samples[i], figures);
    }
    return true;
}

static struct figures measure_theirs(struct bench *bench) {
    struct figures figures = {NAN, NAN, NAN};
    enum ggml_type type = (enum ggml_type)bench->type->id;
    if (!bench->has_importance && ggml_quantize_requires_imatrix(type)) {
        return figures;
    }
    const char *path = bench->keep == NULL
                           ? ""
                           : arena_format(bench->context->arena, "%s/%s-%d", bench->keep,
                                          bench->type->name, bench->has_importance);
    FILE *file = fopen(path, "rb");
    if (file == NULL || fread(&figures, sizeof figures, 1, file) != 1) {
        ggml_quantize_init(type);
        measure(bench, encode_theirs, &figures);
        if (file == NULL && (file = fopen(path, "wb")) != NULL) {
            fwrite(&figures, sizeof figures, 1, file);
        }
    }
    if (file != NULL) {
        fclose(file);
    }
    return figures;
}

static bool compare(struct bench *bench) {
    for (int pass = 0; pass < 2; pass++) {
        bench->has_importance = pass == 0;
        struct figures ours;
        if (!measure(bench, encode_ours, &ours)) {
            return false;
        }
        struct figures theirs = measure_theirs(bench);
        printf("%-8s %-10s %9.1f %9.2f %7.1f %12.4e %8.3f %8.3f\n", bench->type->name,
               bench->has_importance ? "yes" : "no", ours.millions_a_second,
               theirs.millions_a_second, ours.millions_a_second / theirs.millions_a_second,
               ours.weighted_error, ours.weighted_error / theirs.weighted_error,
               ours.plain_error / theirs.plain_error);
        fflush(stdout);
    }
    return true;
}

static bool is_wanted(const struct type *type, struct string_list arguments) {
    bool is_named = arguments.count == 2;
    for (size_t i = 2; i < arguments.count; i++) {
        is_named |= type == type_named(arguments.items[i]);
    }
    return is_named && type != NULL && type->kind == KIND_QUANTIZED;
}

static bool run(struct context *context, const struct settings *settings,
                struct string_list arguments) {
    struct bench bench = {context, .effort = EFFORT_DEFAULT, .keep = settings->keep};
    if (!equals(settings->effort, "default")) {
        bench.effort = equals(settings->effort, "best") ? EFFORT_BEST : EFFORT_QUICKEST;
    }
    if (arguments.count < 2) {
        return fail(context->error, FAULT_USAGE, "name a model and its importance file");
    }
    struct gguf_file model;
    struct gguf_file imatrix;
    struct device *device = device_open(context, settings->device, NULL);
    if (device == NULL || !open_gguf(context, arguments.items[0], &model) ||
        !open_gguf(context, arguments.items[1], &imatrix) ||
        !read_samples(&bench, &model, &imatrix)) {
        return false;
    }
    bench.queue = queue_open(device, context->error);
    bool ok = bench.queue != NULL;
    printf("%-8s %-10s %9s %9s %7s %12s %8s %8s\n", "type", "importance", "ours_M/s", "ggml_M/s",
           "speed", "error", "weighted", "plain");
    for (uint32_t id = 0; ok && id < TYPE_ID_END; id++) {
        bench.type = type_of(id);
        ok = !is_wanted(bench.type, arguments) || compare(&bench);
    }
    queue_close(bench.queue);
    return ok;
}

int main(int argc, char **argv) {
    static const struct option options[] = {
        {"--device", 0, OPTION_STRING, offsetof(struct settings, device), "NAME",
         "Such as cpu:avx2."},
        {"--effort", 0, OPTION_STRING, offsetof(struct settings, effort), "NAME",
         "quickest, default or best."},
        {"--keep", 0, OPTION_STRING, offsetof(struct settings, keep), "FOLDER",
         "Measure libggml once, and keep its figures here."},
        {0},
    };
    struct settings settings = {.device = "cpu", .effort = "default"};
    struct option_group group = {"Options", options, &settings};
    struct command command = {"ggml_kernel_bench",
                              "MODEL.gguf IMATRIX.gguf [TYPE...]",
                              "Compares encoders with libggml's.",
                              &group,
                              1,
                              NULL,
                              false};
    struct error error;
    struct context context = {arena_create(abort), &error, NULL};
    struct string_list arguments = {0};
    bool wants_help = false;
    bool ok = options_parse(&context, &command, argc - 1, (const char *const *)argv + 1, &arguments,
                            &wants_help);
    if (ok && wants_help) {
        print_help(&command);
    } else if (!ok || !run(&context, &settings, arguments)) {
        fprintf(stderr, "%s\n", error.message);
        return error.fault;
    }
    arena_destroy(context.arena);
    return 0;
}
