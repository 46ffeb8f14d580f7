#include "remote/check/receipt_writer.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "core/support/json.h"
#include "core/support/path.h"
#include "core/system/system.h"

const char *receipt_path(struct arena *arena, const char *part_path) {
    return arena_format(arena, "%s" RECEIPT_ENDING, part_path);
}

const char *receipt_checksum(struct arena *arena, const struct checked_file *file,
                             struct blocks blocks) {
    return arena_format(arena, "%016" PRIx64, checked_summary(file, blocks));
}

static void add_runs(struct arena *arena, const struct checked_file *file, cJSON *runs) {
    for (struct blocks run = checked_next_recorded(file, 0, file->block_count); run.first < run.end;
         run = checked_next_recorded(file, run.end, file->block_count)) {
        cJSON *item = cJSON_CreateArray();
        cJSON_AddItemToArray(item, json_new_integer((int64_t)run.first));
        cJSON_AddItemToArray(item, json_new_integer((int64_t)run.end));
        cJSON_AddItemToArray(item, cJSON_CreateString(receipt_checksum(arena, file, run)));
        cJSON_AddItemToArray(runs, item);
    }
}

bool receipt_write(struct context *context, const char *part_path,
                   struct checked_file *const *files, size_t count) {
    struct arena *arena = context->arena;
    cJSON *receipt = json_new_object(arena);
    json_add_integer(receipt, "version", RECEIPT_VERSION);
    cJSON *list = cJSON_AddArrayToObject(receipt, "files");
    for (size_t i = 0; i < count; i++) {
        cJSON *item = json_add_object(list);
        json_add_text(arena, item, "name", files[i]->pinned_name);
        add_runs(arena, files[i], cJSON_AddArrayToObject(item, "runs"));
    }
    const char *path = receipt_path(arena, part_path);
    unlink(path);
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    FILE *out = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    bool ok = out && fputs(json_print(arena, receipt), out) >= 0 && fflush(out) == 0 &&
              system_sync(fileno(out)) == 0;
    ok = ok || fail_errno(context->error, "%s: cannot write", path);
    if (out) {
        fclose(out);
    }
    return ok;
}
