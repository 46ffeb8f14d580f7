#include "remote/file.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "core/support/numbers.h"
#include "remote/check/blocks.h"
#include "remote/check/check.h"
#include "remote/digest.h"
#include "remote/names.h"
#include "remote/refusal.h"

// Headers are read in small steps from the start of a file. Those steps slide a window forward,
// which doubles in size up to a small part of the file. It stops for good at the first read that
// jumps, since it would then fetch what other threads fetch too. Other reads fetch what they ask.
#define WINDOW_FIRST ((size_t)32 << 10)
#define WINDOW_LIMIT MEBIBYTE
#define WINDOW_PART_OF_FILE 256

struct file {
    struct bytes bytes;
    struct origin origin;
    struct bytes *copy;   // or NULL
    pthread_mutex_t lock; // guards the window
    char *window;         // the whole file, if the server ignores ranges
    uint64_t window_offset;
    size_t window_size;
    bool has_jumped;
};

// What is left of a read.
struct wanted {
    uint64_t offset;
    size_t size;
    char *out;
};

static void take_from_window(const struct file *file, struct wanted *wanted) {
    uint64_t end = file->window_offset + file->window_size;
    if (wanted->offset >= file->window_offset && wanted->offset < end) {
        size_t size = MIN(wanted->size, end - wanted->offset);
        memcpy(wanted->out, file->window + (wanted->offset - file->window_offset), size);
        *wanted = (struct wanted){wanted->offset + size, wanted->size - size, wanted->out + size};
    }
}

static enum fetch_result fetch(struct file *file, struct wanted wanted, struct error *error) {
    struct scatter out = {{{wanted.out, wanted.size}}, 1};
    return file->bytes.checked ? checked_read(file->bytes.checked, FOR_USE, wanted.offset,
                                              wanted.size, wanted.out, error)
                               : origin_fetch(&file->origin, wanted.offset, &out, error);
}

static enum fetch_result move_window(struct file *file, uint64_t offset, size_t size,
                                     struct error *error) {
    char *window = malloc(size);
    if (!window) {
        error_set(error, FAULT_SYSTEM, "%s: out of memory", file->bytes.name);
        return FETCH_FAILED;
    }
    enum fetch_result fetched = fetch(file, (struct wanted){offset, size, window}, error);
    if (fetched != FETCHED) {
        free(window);
        return fetched;
    }
    free(file->window);
    file->window = window;
    file->window_offset = offset;
    file->window_size = size;
    return FETCHED;
}

static size_t next_window_size(const struct file *file) {
    size_t most = MIN(file->bytes.size / WINDOW_PART_OF_FILE, WINDOW_LIMIT);
    size_t size = MIN(2 * file->window_size, most) / BLOCK_BYTES * BLOCK_BYTES;
    return MAX(size, WINDOW_FIRST);
}

// Serves what it can from the window, and slides it if this is a small step past its end.
static enum fetch_result read_through_window(struct file *file, struct wanted *wanted,
                                             struct error *error) {
    enum fetch_result fetched = FETCHED;
    pthread_mutex_lock(&file->lock);
    // A whole file is fetched in one piece, so that its hash is checked.
    if (wanted->size < file->bytes.size || file->window_size == file->bytes.size) {
        uint64_t end = file->window_offset + file->window_size;
        file->has_jumped |= wanted->offset < file->window_offset || wanted->offset > end;
        take_from_window(file, wanted);
        size_t size = MIN(next_window_size(file), file->bytes.size - wanted->offset);
        if (wanted->size > 0 && wanted->size < size && !file->has_jumped) {
            fetched = move_window(file, wanted->offset, size, error);
            take_from_window(file, wanted);
        }
    }
    pthread_mutex_unlock(&file->lock);
    return fetched;
}

static enum fetch_result read_from_whole(struct file *file, struct wanted *wanted,
                                         struct error *error) {
    enum fetch_result fetched = FETCHED;
    pthread_mutex_lock(&file->lock);
    if (file->window_size < file->bytes.size) {
        fetched = move_window(file, 0, file->bytes.size, error);
    }
    take_from_window(file, wanted);
    pthread_mutex_unlock(&file->lock);
    return fetched;
}

static bool read_file(struct bytes *bytes, uint64_t offset, size_t size, void *out,
                      struct error *error) {
    struct file *file = (struct file *)bytes;
    if (bytes->checked && !checked_use(bytes->checked, error)) {
        return false;
    }
    if (file->copy && !bytes->checked) {
        return bytes_read(file->copy, offset, size, out, error);
    }
    struct wanted wanted = {offset, size, out};
    enum fetch_result fetched = read_through_window(file, &wanted, error);
    if (fetched == FETCHED && wanted.size > 0) {
        fetched = fetch(file, wanted, error);
    }
    if (fetched == FETCH_NEEDS_WHOLE) {
        fetched = read_from_whole(file, &wanted, error);
    }
    return fetched == FETCHED;
}

static void release_file(void *resource) {
    struct file *file = resource;
    free(file->window);
    pthread_mutex_destroy(&file->lock);
    pthread_mutex_destroy(&file->origin.lock);
}

static void will_read(struct bytes *bytes, uint64_t offset, size_t size) {
    struct bytes *copy = ((struct file *)bytes)->copy;
    if (copy) {
        copy->methods->will_read(copy, offset, size);
    }
}

// Without a hash, the validators of every reply have already been looked at.
static bool check_unchanged(struct bytes *bytes, struct error *error) {
    struct bytes *copy = ((struct file *)bytes)->copy;
    return (!bytes->checked || source_check_finish(bytes->checked->check, error)) &&
           (!copy || copy->methods->check_unchanged(copy, error));
}

static struct file *create(struct arena *arena, const struct origin *origin, const char *identity) {
    static const struct bytes_methods methods = {read_file, will_read, check_unchanged};
    struct file *file = arena_new(arena, struct file, 1);
    file->bytes = (struct bytes){.methods = &methods,
                                 .name = origin->name,
                                 .size = origin->size,
                                 .identity = identity,
                                 .is_remote = true};
    file->origin = *origin;
    pthread_mutex_init(&file->lock, NULL);
    pthread_mutex_init(&file->origin.lock, NULL);
    arena_defer(arena, release_file, file);
    return file;
}

struct bytes *file_open_listed(struct arena *arena, const struct origin *origin,
                               const struct listed_file *listed) {
    struct file *file = create(arena, origin, listed->identity);
    struct bytes *copy = file->copy = listed->copy;
    file->bytes.sha256 = is_hex(origin->hash, 64) ? origin->hash : NULL;
    file->bytes.pinned_name = listed->pinned_name;
    if (copy) {
        file->bytes.name = copy->name;
        file->bytes.is_remote = false;
        file->bytes.device = copy->device;
        file->bytes.inode = copy->inode;
    }
    if (origin->hash && origin->size > 0) {
        file->bytes.checked = checked_file_of(
            arena, (struct checked_file){.name = origin->name,
                                         .pinned_name = listed->pinned_name,
                                         .hash = origin->hash,
                                         .xet_hash = listed->xet_hash,
                                         .size = origin->size,
                                         .origin = origin->url ? &file->origin : NULL,
                                         .copy = copy});
    }
    return &file->bytes;
}

// A hash, since the URL may hold secrets and the identity is stored. Where the server tells no
// versions apart, no two runs share an identity, so none resumes from another's bytes.
static const char *identity_of_url(struct context *context, const struct origin *origin) {
    const struct validators *validators = &origin->validators;
    const char *version =
        arena_format(context->arena, "%s\n%s", validators->etag, validators->last_modified);
    if (!validators->etag[0] && !validators->last_modified[0]) {
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        version = arena_format(context->arena, "%lld.%ld %d", (long long)now.tv_sec, now.tv_nsec,
                               getpid());
        note(context->listener, NOTE_NOTICE,
             "%s: the server gives no ETag or date, so a change to the file would go unseen, and "
             "an interrupted run starts afresh",
             origin->name);
    }
    const char *all =
        arena_format(context->arena, "%s\n%" PRIu64 "\n%s", origin->url, origin->size, version);
    return arena_format(context->arena, "url:%s", digest_sha256(all, strlen(all)).hex);
}

static bool size_from_probe(const struct response *response, uint64_t *size, struct error *error) {
    const struct reply *reply = &response->reply;
    bool is_empty = reply->status == 416 && reply->total == 0;
    if (!is_empty && !reply_is_success(reply)) {
        return fail_refused(NULL, response, error);
    }
    *size = reply->status == 200 ? reply->content_length : reply->total;
    return (*size != SIZE_UNKNOWN && !reply->is_encoded) ||
           fail(error, FAULT_INPUT,
                "the server does not give the file's size. If this is a web page, use the link "
                "to the file itself; otherwise download the file and give its path");
}

// Probes with a GET of one byte: a URL that is signed for GET refuses HEAD.
struct bytes *file_open_url(struct context *context, const char *url) {
    struct arena *arena = context->arena;
    struct origin origin = {.client = client_of(context),
                            .name = arena_string(arena, url_without_secrets(url).text)};
    struct request request = {.url = text_replace(arena, url, " ", "%20"), .size = 1};
    struct response response;
    if (!origin.client ||
        !client_ask(origin.client, origin.name, &request, &response, context->error)) {
        return NULL;
    }
    if (!size_from_probe(&response, &origin.size, context->error)) {
        error_prefix(context->error, "%s", origin.name);
        return NULL;
    }
    struct url normal;
    url_join(NULL, request.url, &normal);
    origin.url = arena_string(arena, normal.text);
    origin.location = response.url;
    origin.validators = response.reply.validators;
    return &create(arena, &origin, identity_of_url(context, &origin))->bytes;
}
