#include "gguf/edit.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/system/system.h"
#include "gguf/format.h"
#include "gguf/layout.h"
#include "gguf/partial.h"
#include "remote/check/check.h"

#define COPY_BYTES (2 * MEBIBYTE)
// Of btrfs, XFS and bcachefs as they are usually made. With larger blocks the data is copied.
#define DISK_BLOCK 4096

struct editor {
    struct context *context;
    const struct edit *edit;
    struct bytes *source;
    uint64_t data_start; // in the source
    struct partial_file file;
};

static bool lay_out(const struct editor *editor, struct metadata metadata,
                    struct file_layout *file) {
    struct plan *plan = arena_new(editor->context->arena, struct plan, 1);
    *plan = plan_copy(editor->context->arena, editor->edit->model);
    plan->metadata = metadata;
    struct layout layout;
    if (!gguf_lay_out(editor->context, plan, editor->edit->path, &(struct layout_options){0},
                      &layout)) {
        return false;
    }
    *file = layout.files[0];
    return true;
}

static uint64_t misfit(const struct editor *editor, const struct file_layout *file) {
    return (editor->data_start - file->header.size) % DISK_BLOCK;
}

static bool lay_out_filled(const struct editor *editor, struct metadata metadata,
                           struct file_layout *file) {
    struct arena *arena = editor->context->arena;
    metadata = metadata_copy(arena, &metadata);
    metadata_set_string(arena, &metadata, GGUF_FILLER_KEY, "");
    if (!lay_out(editor, metadata, file)) {
        return false;
    }
    metadata_set_string(arena, &metadata, GGUF_FILLER_KEY,
                        arena_format(arena, "%*s", (int)misfit(editor, file), ""));
    return lay_out(editor, metadata, file);
}

// Shares the source's whole blocks of data, and says which bytes of the data those are.
static bool share_data(const struct editor *editor, const struct file_layout *file,
                       uint64_t shared[2]) {
    uint64_t size = MIN(file->size - file->header.size, editor->source->size - editor->data_start);
    uint64_t first = round_up(editor->data_start, DISK_BLOCK);
    uint64_t end = (editor->data_start + size) / DISK_BLOCK * DISK_BLOCK;
    if (editor->source->is_remote || first >= end) {
        return false;
    }
    int descriptor = open(editor->source->name, O_RDONLY | O_CLOEXEC);
    struct stat status;
    bool ok = descriptor >= 0 && fstat(descriptor, &status) == 0 &&
              status.st_ino == editor->source->inode &&
              system_clone_range(descriptor, first, editor->file.descriptor,
                                 file->header.size + first - editor->data_start, end - first);
    if (descriptor >= 0) {
        close(descriptor);
    }
    if (ok) {
        shared[0] = first - editor->data_start;
        shared[1] = end - editor->data_start;
    }
    return ok;
}

static bool copy_data(struct editor *editor, const struct file_layout *file, uint64_t first,
                      uint64_t end) {
    struct context *context = editor->context;
    char *buffer = arena_new(context->arena, char, COPY_BYTES);
    for (; first < end; first += COPY_BYTES) {
        uint64_t size = MIN(end - first, COPY_BYTES);
        // The source may lack its last padding.
        uint64_t start = MIN(editor->data_start + first, editor->source->size);
        uint64_t present = MIN(size, editor->source->size - start);
        memset(buffer + present, 0, size - present);
        if (!keep_going(context->listener, context->error) ||
            !bytes_read(editor->source, start, present, buffer, context->error) ||
            !partial_write(&editor->file, file->header.size + first, buffer, size,
                           context->error)) {
            return false;
        }
    }
    return true;
}

static bool fill_file(struct editor *editor, bool *is_shared) {
    struct context *context = editor->context;
    struct metadata metadata = metadata_copy(context->arena, &editor->edit->metadata);
    metadata_remove(context->arena, &metadata, GGUF_FILLER_KEY);
    struct file_layout file;
    if (!lay_out(editor, metadata, &file)) {
        return false;
    }
    struct file_layout fitting = file;
    if (misfit(editor, &file) != 0 && !editor->edit->never_fills &&
        !lay_out_filled(editor, metadata, &fitting)) {
        return false;
    }
    uint64_t shared[2] = {0, 0};
    *is_shared = misfit(editor, &fitting) == 0 && share_data(editor, &fitting, shared);
    file = *is_shared ? fitting : file;
    editor->file.size = file.size;
    return (*is_shared || partials_reserve(&editor->file, 1, context->error)) &&
           copy_data(editor, &file, 0, shared[0]) &&
           copy_data(editor, &file, shared[1], file.size - file.header.size) &&
           partial_write(&editor->file, 0, file.header.data, file.header.size, context->error);
}

// Another edit may have replaced the file since it was read.
static bool check_source(const struct editor *editor) {
    struct bytes *source = editor->source;
    struct stat status;
    if (!source->is_remote &&
        (stat(source->name, &status) != 0 || status.st_ino != source->inode)) {
        return fail(editor->context->error, FAULT_SYSTEM,
                    "%s: was replaced while it was being read; run again", source->name);
    }
    return source->methods->check_unchanged == NULL ||
           source->methods->check_unchanged(source, editor->context->error);
}

bool gguf_edit(struct context *context, const struct edit *edit, bool *is_shared) {
    const struct model *model = edit->model;
    struct context own = {arena_create_scratch(context->arena), context->error, context->listener};
    struct editor editor = {
        .context = &own, .edit = edit, .source = model->sources[0], .file.descriptor = -1};
    editor.data_start = model->tensor_count == 0 ? editor.source->size
                                                 : model->tensors[0].pieces[0].view.stored->offset;
    struct model kept = equals(edit->path, editor.source->name) ? (struct model){0} : *model;
    struct source_check *check = source_check_begin(
        context, model, (struct check_options){.path = edit->path, .is_whole = true});
    bool ok = check != NULL &&
              partial_open_copy(&own, &kept, edit->path, editor.source, &editor.file) &&
              partial_empty(&editor.file, own.error) && fill_file(&editor, is_shared) &&
              partial_sync(&editor.file, own.error) && check_source(&editor) &&
              partials_publish(&own, &editor.file, 1);
    if (!ok) {
        partial_discard(&editor.file);
    }
    source_check_end(check, false, context->error);
    arena_destroy(own.arena);
    return ok;
}
