// Checks what lies after a file's last tensor. The reader has refused all other faults of
// structure.
#include <inttypes.h>

#include "gguf/format.h"
#include "validate/checks.h"

static void check_file_end(struct report *report, const struct tensor *last, uint64_t alignment) {
    const struct stored *stored = last->pieces[0].view.stored;
    uint64_t size = stored->bytes->size;
    uint64_t end = stored->offset + type_bytes(last->type, tensor_count(last));
    if (size > round_up(end, alignment)) {
        report_add(report, CHECK_STRUCTURE, SEVERITY_WARNING, "trailing-bytes", "",
                   "%s has %" PRIu64
                   " bytes after its last tensor; was a download resumed wrongly?",
                   stored->bytes->name, size - round_up(end, alignment));
    } else if (size < round_up(end, alignment)) {
        report_add(report, CHECK_STRUCTURE, SEVERITY_ERROR, "missing-padding", last->name,
                   "lacks its padding at the end of %s, so ggml cannot read it whole; "
                   "'quantize IN OUT COPY' mends it",
                   stored->bytes->name);
    }
}

void check_structure(struct report *report) {
    const struct model *model = report->model;
    uint64_t alignment = 1;
    struct error checked_by_reader;
    gguf_alignment(&model->metadata, &alignment, &checked_by_reader);
    for (size_t index = 0; index < model->tensor_count; index++) {
        const struct tensor *tensor = &model->tensors[index];
        if (index + 1 == model->tensor_count || tensor[1].split != tensor->split) {
            check_file_end(report, tensor, alignment);
        }
    }
}
