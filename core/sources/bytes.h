// Where input comes from. `bytes` is a file or a URL; a `folder` is a directory or a Hub repo.
// Both live as long as the arena of the context that opened them.
#pragma once

#include "core/support/text.h"

// The largest config, tokenizer or other file that is read whole.
#define WHOLE_FILE_LIMIT ((uint64_t)512 << 20)

struct bytes;

struct bytes_methods {
    // Fills `out` with a range that lies inside the file. Called from many threads at once.
    bool (*read)(struct bytes *bytes, uint64_t offset, size_t size, void *out, struct error *error);
    // Optional: the range will be read soon.
    void (*will_read)(struct bytes *bytes, uint64_t offset, size_t size);
    // Optional, after the last read: fails if what was read is not all of one, right version.
    bool (*check_unchanged)(struct bytes *bytes, struct error *error);
};

// An implementation holds this as its first member.
struct bytes {
    const struct bytes_methods *methods;
    const char *name; // for messages: a path, or a URL without secrets
    uint64_t size;
    const char *identity;         // changes when the content does; resuming depends on it
    const char *sha256;           // as published, in hex, or NULL
    const char *pinned_name;      // on the Hub: hf://org/model@COMMIT/path; or NULL
    struct checked_file *checked; // if it has a published hash (remote/check/); or NULL
    bool is_remote;  // reads are slow to start, so they should be large and many at once
    uint64_t device; // with `inode`, tells a local file by any path; both 0 if remote
    uint64_t inode;
};

struct bytes *bytes_open_file(struct context *context, const char *path);
// Keeps a pointer to `data`.
struct bytes *bytes_from_memory(struct arena *arena, const char *name, const void *data,
                                size_t size);

// Reads a range; one that passes the end is reported as a truncated file. Safe on many threads.
bool bytes_read(struct bytes *bytes, uint64_t offset, size_t size, void *out, struct error *error);
// Reads the whole file into the arena, up to WHOLE_FILE_LIMIT.
bool bytes_read_all(struct context *context, struct bytes *bytes, struct text *content);
// The same for a text file, through `text_decode_file`. Refuses a Git LFS pointer or a web page.
bool bytes_read_text(struct context *context, struct bytes *bytes, struct text *content);

// What a failed download left in place of the file, and the way out; NULL if it is no such thing.
const char *bytes_stand_in(struct bytes *bytes);

// Reports a file that is not `expected` ("a GGUF file"), saying what it is instead if it is empty,
// a Git LFS pointer or a web page. Always returns false.
bool bytes_fail_not_a(struct bytes *bytes, const char *expected, struct error *error);

struct folder;

struct folder_methods {
    struct bytes *(*open)(struct context *context, struct folder *folder, const char *name);
};

struct folder {
    const struct folder_methods *methods;
    struct arena *arena;     // holds the files that it opens, whichever context asks for them
    const char *name;        // for messages
    const char *base_name;   // what people call it: the directory's or the repo's own name
    const char *repo_id;     // "org/model" for a Hub repo or a snapshot of one, or NULL
    const char *pinned_name; // on the Hub: hf://org/model@COMMIT[/path]; or NULL
    const char **files;      // sorted paths inside the folder, subfolders' files included
    size_t file_count;
    struct bytes **opened; // every file that `folder_open` has given out
    size_t opened_count;
};

// Lists a directory and two levels of subfolders, hidden ones left out.
struct folder *folder_open_directory(struct context *context, const char *path);

bool folder_has(const struct folder *folder, const char *name);
// Opens a listed file. Any other name is an error, so no name can lead out of the folder.
struct bytes *folder_open(struct context *context, struct folder *folder, const char *name);
bool folder_read_text(struct context *context, struct folder *folder, const char *name,
                      struct text *content);
// Parses a file. An absent one sets `*tree` to NULL and is no error.
struct cJSON;
bool folder_read_json(struct context *context, struct folder *folder, const char *name,
                      const struct cJSON **tree);
