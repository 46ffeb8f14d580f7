// A file that is being written: PATH.partial, locked against other runs, renamed when it is whole.
#pragma once

#include <sys/types.h>

#include "core/tensors/model.h"
#include "gguf/direct.h"

struct partial_file {
    const char *final_path;
    const char *path;
    int descriptor; // -1 until it is opened
    uint64_t size;
    mode_t mode; // that it gets with its final name
    struct write_back write_back;
    struct direct_writer *direct; // NULL if writes go through the cache
};

// Refuses a path that is a source of the model, by any name, or that is no ordinary file.
bool output_path_check(const struct model *model, const char *path, struct error *error);

// Opens and locks the file, keeping what an earlier run left in it. It closes with the arena. From
// the start it has the owner of the file that it will replace, and is no more readable.
bool partial_open(struct context *context, const struct model *model, const char *final_path,
                  uint64_t size, struct partial_file *file);

// The same for a copy of `original`, which may be NULL: a new file is no more readable than that.
bool partial_open_copy(struct context *context, const struct model *model, const char *final_path,
                       const struct bytes *original, struct partial_file *file);

// Whether the path still leads to the open file. A lock does not stop a user from deleting it.
bool path_leads_to(const char *path, int descriptor);

// Whether this run holds the file, and it has no content.
bool partial_is_new(const struct partial_file *file);

bool partial_empty(struct partial_file *file, struct error *error);

// Checks that all of the files fit on their disks, then claims the space. From here on, use a
// file only through this header: a large one is written directly, and later than it is given.
bool partials_reserve(struct partial_file *files, size_t count, struct error *error);

// Safe on many threads. Starts write-back as it goes, so that little is left to sync.
bool partial_write(struct partial_file *file, uint64_t offset, const void *data, size_t size,
                   struct error *error);

bool partial_sync(struct partial_file *file, struct error *error);

// Gives every synced file its final name; on failure none, and earlier files are back in place.
bool partials_publish(struct context *context, struct partial_file *files, size_t count);

// Removes the file, if this run holds it.
void partial_discard(struct partial_file *file);
