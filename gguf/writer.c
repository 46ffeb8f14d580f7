#include "gguf/writer.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

#include "core/stream/stages.h"
#include "gguf/destination.h"
#include "gguf/endian.h"
#include "remote/check/check.h"

struct row_writer {
    const struct model *model;
    const struct write_options *options;
    struct destination *destinations;
    size_t destination_count;
    struct partial_file *files; // of all destinations
    size_t file_count;
    pthread_mutex_t errors_lock;
    struct source_check *check;
    bool has_streamed;
    atomic_bool is_hopeless; // running the same command again would fail the same way
};

static const struct target *target_of(const struct row_writer *writer, size_t output,
                                      const struct tensor *tensor) {
    return &writer->destinations[output].targets[tensor - writer->model->tensors];
}

static bool lacks_rows(const struct row_writer *writer, const struct tensor *tensor,
                       int64_t first_row, int64_t rows) {
    for (size_t index = 0; index < writer->destination_count; index++) {
        if (target_needs(target_of(writer, index, tensor), first_row, rows)) {
            return true;
        }
    }
    return false;
}

bool row_writer_has(const struct row_writer *writer, const struct tensor *tensor) {
    return !lacks_rows(writer, tensor, 0, tensor_rows(tensor));
}

static bool wants_rows(void *user, const struct tensor *tensor, int64_t first_row, int64_t rows) {
    const struct row_writer *writer = user;
    const bool *is_put = writer->options->is_put;
    return (is_put == NULL || !is_put[tensor - writer->model->tensors]) &&
           lacks_rows(writer, tensor, first_row, rows);
}

static struct chunk_encoder encoder_for(const struct row_writer *writer, struct worker *worker,
                                        const struct chunk *chunk) {
    return (struct chunk_encoder){.worker = worker,
                                  .chunk = chunk,
                                  .effort = writer->options->effort,
                                  .measures_all_rows = writer->options->measure_all_rows,
                                  .trusts_copies = writer->options->is_copy};
}

// The encoder leaves the worker's last slot alone.
static const void *as_big_endian(const struct chunk_encoder *encoder, const struct type *type,
                                 const void *blocks) {
    int64_t count = encoder->chunk->rows * encoder->chunk->tensor->shape[0];
    void *copy = worker_scratch(encoder->worker, 3, type_bytes(type, count));
    if (copy != NULL) {
        blocks_make_big_endian(type, memcpy(copy, blocks, type_bytes(type, count)), count);
    }
    return copy;
}

static bool write_rows(struct row_writer *writer, size_t index, struct chunk_encoder *encoder) {
    const struct chunk *chunk = encoder->chunk;
    struct error *error = encoder->worker->error;
    struct output *output = writer->destinations[index].output;
    const struct target *target = target_of(writer, index, chunk->tensor);
    struct tensor_error measured = {0};
    const void *data = chunk_encode(encoder, target->planned, &measured);
    if (data != NULL && output->layout.big_endian) {
        data = as_big_endian(encoder, target->planned->type, data);
    }
    enum vetting vetting = data == NULL ? ROWS_REFUSED : ROWS_SOUND;
    if (data != NULL && writer->options->vet != NULL) {
        vetting = writer->options->vet(output, target->index, chunk, &measured, error);
    }
    if (vetting == ROWS_REFUSED && error->fault == FAULT_INPUT) {
        writer->is_hopeless = true;
    }
    if (vetting == ROWS_REFUSED ||
        !target_write(target, chunk, data, vetting == ROWS_SOUND, error)) {
        return false;
    }
    pthread_mutex_lock(&writer->errors_lock);
    tensor_error_merge(&output->errors[target->index], measured);
    pthread_mutex_unlock(&writer->errors_lock);
    return true;
}

bool row_writer_put(struct row_writer *writer, size_t output, struct worker *worker,
                    const struct chunk *chunk, const void *blocks) {
    struct chunk_encoder encoder = encoder_for(writer, worker, chunk);
    encoder.given_blocks = blocks;
    return write_rows(writer, output, &encoder);
}

static bool write_chunk(void *user, struct worker *worker, const struct chunk *chunk) {
    struct row_writer *writer = user;
    struct chunk_encoder encoder = encoder_for(writer, worker, chunk);
    bool ok = true;
    for (size_t index = 0; ok && index < writer->destination_count; index++) {
        ok =
            !target_needs(target_of(writer, index, chunk->tensor), chunk->first_row, chunk->rows) ||
            write_rows(writer, index, &encoder);
    }
    return ok;
}

static bool open_destinations(struct context *context, struct row_writer *writer,
                              struct output *outputs) {
    for (size_t index = 0; index < writer->destination_count; index++) {
        writer->file_count += outputs[index].layout.file_count;
    }
    writer->files = arena_new(context->arena, struct partial_file, writer->file_count);
    for (size_t index = 0; index < writer->file_count; index++) {
        writer->files[index].descriptor = -1;
    }
    writer->destinations = arena_new(context->arena, struct destination, writer->destination_count);
    struct partial_file *files = writer->files;
    for (size_t index = 0; index < writer->destination_count; index++) {
        writer->destinations[index] = (struct destination){
            .output = &outputs[index], .files = files, .journal = {.descriptor = -1}};
        files += outputs[index].layout.file_count;
    }
    for (size_t index = 0; index < writer->destination_count; index++) {
        if (!destination_open(context, writer->model, writer->options,
                              &writer->destinations[index])) {
            return false;
        }
    }
    return partials_reserve(writer->files, writer->file_count, context->error);
}

// The stream knows only of what is left to do. What an earlier run did counts as done.
static void show_progress(void *user, uint64_t done, uint64_t total) {
    const struct row_writer *writer = user;
    double fraction = 1;
    for (size_t index = 0; index < writer->destination_count; index++) {
        const struct destination *destination = &writer->destinations[index];
        fraction = fmin(fraction, (double)destination->resumed_bytes /
                                      (double)destination->output->layout.size);
    }
    uint64_t earlier = (uint64_t)((double)total * fraction / (1 - fraction));
    writer->options->progress(writer->options->progress_user, earlier + done, earlier + total);
}

static bool fill_destinations(struct context *context, struct row_writer *writer,
                              const struct output *outputs) {
    const struct write_options *options = writer->options;
    struct workload workload =
        outputs_workload(outputs, writer->destination_count, options->threads);
    struct stream stream = {
        .model = writer->model,
        .device = options->device,
        .threads = options->threads,
        .least_rows = workload_least_rows(&workload),
        .stages = options->stages,
        .user = writer,
        .wants = wants_rows,
        .consume = write_chunk,
        .progress = options->progress == NULL ? NULL : show_progress,
        .progress_user = writer,
    };
    writer->has_streamed = true;
    if (options->row_writer != NULL) {
        *options->row_writer = writer;
    }
    if (!stream_run(context, &stream)) {
        writer->is_hopeless =
            writer->is_hopeless ||
            (stream.stages != NULL && stream.stages->has_failed(stream.stages->user));
        return false;
    }
    for (size_t index = 0; index < writer->destination_count; index++) {
        struct destination *destination = &writer->destinations[index];
        if (options->accept != NULL && !options->accept(context, destination->output)) {
            writer->is_hopeless = context->error->fault == FAULT_INPUT;
            return false;
        }
        if (!destination_finish(destination, context->error)) {
            return false;
        }
    }
    return keep_going(context->listener, context->error);
}

// Keeps what a rerun can use, and says so; removes the rest.
static void leave_unfinished(const struct row_writer *writer, struct error *error) {
    bool is_any_kept = false;
    for (size_t index = 0; index < writer->destination_count; index++) {
        struct destination *destination = &writer->destinations[index];
        size_t file_count = destination->output->layout.file_count;
        if (!writer->is_hopeless && !error->spoils_work &&
            !journal_is_empty(&destination->journal) && journal_is_held(&destination->journal)) {
            error_append(error,
                         "\nThe same command will resume. To give up instead, delete %s and %s%s.",
                         destination->journal.path, destination->files[0].path,
                         file_count > 1 ? " and the other splits' .partial files" : "");
            is_any_kept = true;
            continue;
        }
        journal_discard(&destination->journal);
        for (size_t file = 0; file < file_count; file++) {
            // An output that could not even be opened may hold another run's work.
            if (destination->journal.descriptor >= 0 || partial_is_new(&destination->files[file])) {
                partial_discard(&destination->files[file]);
            }
        }
    }
    const struct stages *stages = writer->options->stages;
    if (stages != NULL && writer->has_streamed) {
        stages->end(stages->user, is_any_kept, error);
    }
    source_check_end(writer->check, is_any_kept, error);
}

struct workload outputs_workload(const struct output *outputs, size_t count, int threads) {
    struct workload workload = {.threads = threads};
    for (size_t output = 0; output < count; output++) {
        const struct layout *layout = &outputs[output].layout;
        for (size_t index = layout_first_tensor(layout); index < layout_tensor_end(layout);
             index++) {
            workload_add(&workload, &layout->plan->tensors[index]);
        }
    }
    return workload;
}

bool gguf_write(struct context *context, const struct model *model, struct output *outputs,
                size_t output_count, const struct write_options *options) {
    for (size_t index = 0; index < output_count; index++) {
        outputs[index].errors = arena_new(context->arena, struct tensor_error,
                                          outputs[index].layout.plan->tensor_count);
    }
    struct row_writer writer = {.model = model, .options = options};
    writer.destination_count = output_count;
    writer.errors_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    // Its own arena, so that the files close and unlock when this returns.
    struct context own = {arena_create_scratch(context->arena), context->error, context->listener};
    writer.check =
        source_check_begin(context, model,
                           (struct check_options){.path = outputs->layout.files[0].path,
                                                  .is_part = outputs->layout.is_part,
                                                  .is_out_of_order = options->stages != NULL});
    bool ok = writer.check != NULL && open_destinations(&own, &writer, outputs) &&
              fill_destinations(context, &writer, outputs) &&
              partials_publish(&own, writer.files, writer.file_count);
    if (ok) {
        source_check_end(writer.check, false, context->error);
        if (options->stages != NULL) {
            options->stages->end(options->stages->user, false, context->error);
        }
        for (size_t index = 0; index < output_count; index++) {
            journal_discard(&writer.destinations[index].journal);
        }
    } else if (writer.check != NULL) {
        source_check_explain(writer.check, context->error);
        leave_unfinished(&writer, context->error);
    }
    arena_destroy(own.arena);
    return ok;
}
