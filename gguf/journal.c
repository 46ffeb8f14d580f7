#include "gguf/journal.h"

#include <fcntl.h>
#include <stddef.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "core/support/path.h"
#include "core/support/write_at.h"

#define JOURNAL_VERSION 1

struct journal_header {
    char magic[8];
    uint32_t version;
    uint32_t reserved;
    struct fingerprint fingerprint;
};

_Static_assert(sizeof(struct journal_header) == 32 && sizeof(struct journal_record) == 32,
               "the journal's layout is fixed");

static void close_journal(void *journal) {
    close(((struct journal *)journal)->descriptor);
}

bool journal_open(struct context *context, const struct model *model,
                  const struct partial_file *first, struct fingerprint fingerprint,
                  struct journal *journal) {
    journal->path = arena_format(context->arena, "%s" JOURNAL_ENDING, first->final_path);
    if (!output_path_check(model, journal->path, context->error)) {
        return false;
    }
    // A journal beside a new file is of a deleted one, whose run may still be adding to it.
    if (partial_is_new(first)) {
        unlink(journal->path);
    }
    journal->descriptor = open(journal->path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW,
                               (first->mode & DEFFILEMODE) | S_IRUSR | S_IWUSR);
    if (journal->descriptor < 0) {
        return fail_errno(context->error, "%s: cannot create", journal->path);
    }
    arena_defer(context->arena, close_journal, journal);

    struct journal_header wanted = {"INGOTJNL", JOURNAL_VERSION, 0, fingerprint};
    struct journal_header found;
    off_t size = lseek(journal->descriptor, 0, SEEK_END);
    journal->is_resumed = pread(journal->descriptor, &found, sizeof found, 0) == sizeof found &&
                          memcmp(&found, &wanted, sizeof found) == 0;
    if (journal->is_resumed) {
        journal->size = (uint64_t)size - (uint64_t)size % sizeof(struct journal_record);
        return true;
    }
    journal->was_foreign = size > (off_t)sizeof found;
    journal->size = sizeof wanted;
    if (size > 0 && ftruncate(journal->descriptor, 0) != 0) {
        return fail_errno(context->error, "%s: cannot write", journal->path);
    }
    return write_at(journal->descriptor, journal->path, 0, &wanted, sizeof wanted, context->error);
}

bool journal_replay(const struct journal *journal,
                    bool (*visit)(void *user, const struct journal_record *record), void *user) {
    struct journal_record records[512];
    off_t offset = sizeof(struct journal_header);
    for (;;) {
        // What cannot be read is done again.
        ssize_t size = pread(journal->descriptor, records, sizeof records, offset);
        if (size < (ssize_t)sizeof *records) {
            return true;
        }
        for (size_t index = 0; index < (size_t)size / sizeof *records; index++) {
            if (!visit(user, &records[index])) {
                return false;
            }
            offset += sizeof *records;
        }
    }
}

// The same hash by the processor's best instructions, where the library was built with that choice.
__attribute__((weak)) XXH64_hash_t XXH3_64bits_dispatch(const void *data, size_t size);

uint64_t journal_checksum(const struct journal_record *record, const void *data, size_t size) {
    uint64_t of_data =
        XXH3_64bits_dispatch != NULL ? XXH3_64bits_dispatch(data, size) : XXH3_64bits(data, size);
    return of_data ^ XXH3_64bits(record, offsetof(struct journal_record, checksum));
}

bool journal_add(struct journal *journal, const struct journal_record *record,
                 struct error *error) {
    return write_at(journal->descriptor, journal->path,
                    atomic_fetch_add(&journal->size, sizeof *record), record, sizeof *record,
                    error);
}

bool journal_is_empty(const struct journal *journal) {
    return journal->size <= sizeof(struct journal_header);
}

bool journal_is_held(const struct journal *journal) {
    return journal->descriptor >= 0 && path_leads_to(journal->path, journal->descriptor);
}

void journal_discard(struct journal *journal) {
    if (journal_is_held(journal)) {
        unlink(journal->path);
    }
}
