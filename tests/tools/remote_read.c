// remote_read list FOLDER       prints its base name, repo id and files
// remote_read hash FOLDER       reads each file whole; prints its name and SHA-256
// remote_read copy FILE OUT THREADS STEP [OFFSET SIZE]
//                               copies the file, or a range, in steps; prints its identity
// remote_read xet PATH          prints a local file's Xet hash
//
// Notes and errors go to stderr, and the exit code is the fault. SIGINT asks for a stop.
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "remote/check/xet.h"
#include "remote/digest.h"
#include "remote/remote.h"

static atomic_bool stop;

struct copy {
    struct bytes *bytes;
    int out;
    uint64_t step;
    uint64_t start;
    uint64_t end;
    _Atomic uint64_t next;
    atomic_bool has_failed;
    struct error *error; // of the first thread that fails
};

static void ask_to_stop(int signal_number) {
    (void)signal_number;
    stop = true;
}

static void print_note(void *user, enum note_level level, const char *message) {
    (void)user;
    fprintf(stderr, "%s: %s\n", level == NOTE_DETAIL ? "detail" : "notice", message);
}

static void *copy_steps(void *user) {
    struct copy *copy = user;
    char *buffer = malloc(copy->step);
    struct error error;
    uint64_t offset;
    while (!copy->has_failed && (offset = atomic_fetch_add(&copy->next, copy->step)) < copy->end) {
        size_t size = copy->end - offset < copy->step ? copy->end - offset : copy->step;
        bool ok =
            bytes_read(copy->bytes, offset, size, buffer, &error) &&
            (pwrite(copy->out, buffer, size, (off_t)(offset - copy->start)) == (ssize_t)size ||
             fail_errno(&error, "cannot write"));
        if (!ok && !atomic_exchange(&copy->has_failed, true)) {
            *copy->error = error;
        }
    }
    free(buffer);
    return NULL;
}

static bool copy_file(struct context *context, int count, char **words) {
    struct bytes *bytes = remote_open_bytes(context, words[0]);
    if (!bytes) {
        return false;
    }
    uint64_t start = count > 4 ? strtoull(words[4], NULL, 10) : 0;
    struct copy copy = {.bytes = bytes,
                        .out = open(words[1], O_WRONLY | O_CREAT | O_TRUNC, 0644),
                        .step = strtoull(words[3], NULL, 10),
                        .start = start,
                        .end = count > 4 ? start + strtoull(words[5], NULL, 10) : bytes->size,
                        .next = start,
                        .error = context->error};
    size_t thread_count = strtoul(words[2], NULL, 10);
    pthread_t *threads = arena_new(context->arena, pthread_t, thread_count);
    for (size_t i = 0; i < thread_count; i++) {
        pthread_create(&threads[i], NULL, copy_steps, &copy);
    }
    for (size_t i = 0; i < thread_count; i++) {
        pthread_join(threads[i], NULL);
    }
    close(copy.out);
    printf("%s\n", bytes->identity);
    return !copy.has_failed;
}

static bool list_folder(const struct folder *folder) {
    printf("%s\n%s\n", folder->base_name, folder->repo_id);
    for (size_t i = 0; i < folder->file_count; i++) {
        printf("%s\n", folder->files[i]);
    }
    return true;
}

static bool hash_folder(struct context *context, struct folder *folder) {
    for (size_t i = 0; i < folder->file_count; i++) {
        struct bytes *bytes = folder_open(context, folder, folder->files[i]);
        struct text content;
        if (!bytes || !bytes_read_all(context, bytes, &content)) {
            return false;
        }
        printf("%s\t%s\n", folder->files[i], digest_sha256(content.data, content.size).hex);
    }
    return true;
}

static bool print_xet_hash(struct context *context, const char *path) {
    struct bytes *bytes = bytes_open_file(context, path);
    struct text content;
    if (!bytes || !bytes_read_all(context, bytes, &content)) {
        return false;
    }
    struct xet_tree tree = {0};
    for (size_t done = 0; done < content.size;) {
        struct xet_node chunk =
            xet_chunk((const uint8_t *)content.data + done, content.size - done);
        xet_add(&tree, chunk);
        done += chunk.size;
    }
    printf("%s\n", xet_finish(&tree).hex);
    return true;
}

static bool run(struct context *context, int count, char **words) {
    if ((count == 5 || count == 7) && equals(words[0], "copy")) {
        return copy_file(context, count - 1, words + 1);
    }
    if (count != 2) {
        return fail(context->error, FAULT_USAGE, "see the top of remote_read.c");
    }
    if (equals(words[0], "xet")) {
        return print_xet_hash(context, words[1]);
    }
    struct folder *folder = remote_open_folder(context, words[1]);
    return folder &&
           (equals(words[0], "list") ? list_folder(folder) : hash_folder(context, folder));
}

int main(int argc, char **argv) {
    signal(SIGINT, ask_to_stop);
    struct error error = {0};
    const struct listener listener = {.note = print_note, .stop = &stop};
    struct context context = {arena_create(abort), &error, &listener};
    bool ok = run(&context, argc - 1, argv + 1);
    if (!ok) {
        fprintf(stderr, "error: %s\n", error.message);
    }
    arena_destroy(context.arena);
    return ok ? 0 : (int)error.fault;
}
