#include "gguf/destination.h"

#include <stdlib.h>
#include <unistd.h>

#include "core/support/numbers.h"
#include "gguf/fingerprint.h"

// A record covers one chunk, so a larger one is damaged.
#define LARGEST_RECORD (256 * MEBIBYTE)

struct replay {
    struct context *context;
    const struct model *model;
    struct destination *destination;
    struct scratch buffer;
};

static uint64_t row_bytes(const struct target *target) {
    return type_bytes(target->planned->type, target->planned->source->shape[0]);
}

static bool row_is_finished(const struct target *target, uint64_t row) {
    return target->finished_rows != NULL && (target->finished_rows[row / 8] >> (row % 8) & 1) != 0;
}

// NULL if the record names rows that the output does not have.
static struct target *recorded_target(const struct replay *replay,
                                      const struct journal_record *record) {
    const struct plan *plan = replay->destination->output->layout.plan;
    if (record->tensor >= plan->tensor_count) {
        return NULL;
    }
    const struct tensor *source = plan->tensors[record->tensor].source;
    struct target *target = &replay->destination->targets[source - replay->model->tensors];
    uint64_t rows = (uint64_t)tensor_rows(source);
    bool fits = target->planned != NULL && record->first_row < rows &&
                record->rows <= rows - record->first_row &&
                record->rows * row_bytes(target) <= LARGEST_RECORD;
    return fits ? target : NULL;
}

static bool replay_record(void *user, const struct journal_record *record) {
    struct replay *replay = user;
    struct context *context = replay->context;
    struct target *target = recorded_target(replay, record);
    if (target == NULL) {
        return true;
    }
    size_t size = record->rows * row_bytes(target);
    void *data = scratch_reserve(&replay->buffer, size, context->error);
    if (data == NULL || !keep_going(context->listener, context->error)) {
        return false;
    }
    uint64_t offset = target->offset + record->first_row * row_bytes(target);
    if (pread(target->file->descriptor, data, size, (off_t)offset) != (ssize_t)size ||
        journal_checksum(record, data, size) != record->checksum) {
        return true;
    }
    if (target->finished_rows == NULL) {
        size_t rows = (size_t)tensor_rows(target->planned->source);
        target->finished_rows = arena_new(context->arena, uint8_t, rows / 8 + 1);
    }
    for (uint64_t row = record->first_row; row < record->first_row + record->rows; row++) {
        target->finished_rows[row / 8] |= 1U << (row % 8);
    }
    return true;
}

static void count_finished_rows(struct target *target, bool keeps_only_whole) {
    int64_t rows = tensor_rows(target->planned->source);
    if (keeps_only_whole && target_needs(target, 0, rows)) {
        target->finished_rows = NULL;
        return;
    }
    target->destination->output->errors[target->index].has_earlier_rows = true;
    for (uint64_t row = 0; row < (uint64_t)rows; row++) {
        target->destination->resumed_bytes += row_is_finished(target, row) ? row_bytes(target) : 0;
    }
}

static bool resume(struct context *context, const struct model *model,
                   const struct write_options *options, struct destination *destination) {
    struct replay replay = {.context = context, .model = model, .destination = destination};
    bool ok = journal_replay(&destination->journal, replay_record, &replay);
    free(replay.buffer.data);
    for (size_t index = 0; index < model->tensor_count; index++) {
        if (destination->targets[index].finished_rows != NULL) {
            count_finished_rows(&destination->targets[index], options->measure_all_rows);
        }
    }
    if (ok && destination->resumed_bytes > 0) {
        note(context->listener, NOTE_NOTICE, "%s: resuming; %s of %s is already written",
             destination->files[0].final_path, size_text(destination->resumed_bytes).text,
             size_text(destination->output->layout.size).text);
    }
    return ok;
}

static bool start_afresh(struct context *context, struct destination *destination) {
    if (destination->journal.was_foreign) {
        note(context->listener, NOTE_NOTICE,
             "%s: starting afresh; the unfinished run had another source or other options",
             destination->files[0].final_path);
    }
    for (size_t index = 0; index < destination->output->layout.file_count; index++) {
        if (!partial_empty(&destination->files[index], context->error)) {
            return false;
        }
    }
    return true;
}

bool destination_open(struct context *context, const struct model *model,
                      const struct write_options *options, struct destination *destination) {
    const struct layout *layout = &destination->output->layout;
    destination->targets = arena_new(context->arena, struct target, model->tensor_count);
    for (size_t file_index = 0; file_index < layout->file_count; file_index++) {
        const struct file_layout *file = &layout->files[file_index];
        struct partial_file *partial = &destination->files[file_index];
        if (!partial_open_copy(context, model, file->path,
                               options->is_copy ? model->sources[0] : NULL, partial)) {
            return false;
        }
        partial->size = file->size;
        for (size_t index = file->first_tensor; index < file->first_tensor + file->tensor_count;
             index++) {
            const struct planned_tensor *planned = &layout->plan->tensors[index];
            destination->targets[planned->source - model->tensors] =
                (struct target){planned, destination, partial, index, layout->offsets[index], NULL};
        }
    }
    struct fingerprint fingerprint = output_fingerprint(model, layout, options->effort);
    if (options->vetting_terms != NULL) {
        fingerprint = fingerprint_with(fingerprint, options->vetting_terms);
    }
    if (!journal_open(context, model, destination->files, fingerprint, &destination->journal)) {
        return false;
    }
    return destination->journal.is_resumed ? resume(context, model, options, destination)
                                           : start_afresh(context, destination);
}

bool target_needs(const struct target *target, int64_t first_row, int64_t rows) {
    for (int64_t row = first_row; target->planned != NULL && row < first_row + rows; row++) {
        if (!row_is_finished(target, (uint64_t)row)) {
            return true;
        }
    }
    return false;
}

bool target_write(const struct target *target, const struct chunk *chunk, const void *data,
                  bool is_finished, struct error *error) {
    struct journal_record record = {target->index, (uint64_t)chunk->first_row,
                                    (uint64_t)chunk->rows, 0};
    size_t size = record.rows * row_bytes(target);
    record.checksum = journal_checksum(&record, data, size);
    return partial_write(target->file, target->offset + record.first_row * row_bytes(target), data,
                         size, error) &&
           (!is_finished || journal_add(&target->destination->journal, &record, error));
}

// No checksum covers the gaps between tensors, so they are written anew.
static bool write_padding(const struct layout *layout, const struct file_layout *file,
                          struct partial_file *partial, struct error *error) {
    static const char zeros[4096];
    uint64_t next = file->size;
    for (size_t index = file->first_tensor + file->tensor_count; index-- > file->first_tensor;) {
        const struct planned_tensor *tensor = &layout->plan->tensors[index];
        uint64_t start = layout->offsets[index];
        uint64_t end = start + type_bytes(tensor->type, tensor_count(tensor->source));
        for (; end < next; end += sizeof zeros) {
            if (!partial_write(partial, end, zeros, MIN(next - end, sizeof zeros), error)) {
                return false;
            }
        }
        next = start;
    }
    return true;
}

bool destination_finish(struct destination *destination, struct error *error) {
    const struct layout *layout = &destination->output->layout;
    for (size_t index = 0; index < layout->file_count; index++) {
        const struct file_layout *file = &layout->files[index];
        struct partial_file *partial = &destination->files[index];
        if (!write_padding(layout, file, partial, error) ||
            !partial_write(partial, 0, file->header.data, file->header.size, error) ||
            !partial_sync(partial, error)) {
            return false;
        }
    }
    return true;
}
