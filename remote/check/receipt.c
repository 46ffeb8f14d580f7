#include "remote/check/receipt.h"

#include <unistd.h>

#include "core/support/json.h"
#include "remote/check/check.h"
#include "remote/check/receipt_writer.h"
#include "remote/remote.h"

struct receipt {
    const char *path;
    const char *part;
    const cJSON *files;
};

struct closing {
    const char *first_path;
    struct receipt *receipts;
    size_t count;
    struct model sources; // all that the receipts name
    struct map source_index;
};

static bool fail_unreadable(struct context *context, const struct receipt *receipt) {
    return fail(context->error, FAULT_INPUT, "%s: is not a part's receipt; make %s again",
                receipt->path, receipt->part);
}

static bool read_receipt(struct context *context, struct receipt *receipt) {
    struct bytes *bytes = bytes_open_file(context, receipt->path);
    struct text text;
    if (!bytes || !bytes_read_all(context, bytes, &text)) {
        return false;
    }
    const cJSON *tree = json_parse(context, receipt->path, text);
    int64_t version = 0;
    receipt->files = json_get(tree, "files");
    return (json_integer(json_get(tree, "version"), &version) && version == RECEIPT_VERSION &&
            cJSON_IsArray(receipt->files)) ||
           fail_unreadable(context, receipt);
}

// A receipt may lead to the Hub, and to no other address.
static bool open_sources(struct context *context, struct closing *closing,
                         const struct receipt *receipt) {
    struct model *sources = &closing->sources;
    for (const cJSON *item = receipt->files->child; item; item = item->next) {
        const char *name = json_get_string(item, "name");
        if (!name || !starts_with(name, "hf://") || !cJSON_IsArray(json_get(item, "runs"))) {
            return fail_unreadable(context, receipt);
        }
        if (map_get(&closing->source_index, text_of(name)) != MAP_ABSENT) {
            continue;
        }
        struct bytes *source = remote_open_bytes(context, name);
        if (!source || !source->checked) {
            return source &&
                   fail(context->error, FAULT_SYSTEM,
                        "%s: its hash is not known here. Check HF_TOKEN and HF_ENDPOINT", name);
        }
        map_put(context->arena, &closing->source_index, text_of(name), sources->source_count);
        *arena_push(context->arena, sources->sources, sources->source_count) = source;
    }
    return true;
}

static bool hash_sources(struct context *context, void *user) {
    struct closing *closing = user;
    closing->sources = (struct model){0};
    closing->source_index = (struct map){0};
    for (size_t i = 0; i < closing->count; i++) {
        if (!open_sources(context, closing, &closing->receipts[i])) {
            return false;
        }
    }
    struct source_check *check =
        source_check_begin(context, &closing->sources,
                           (struct check_options){.path = closing->first_path, .is_whole = true});
    bool ok = check && source_check_finish(check, context->error);
    source_check_end(check, !ok && !context->error->spoils_work, &(struct error){0});
    return ok;
}

static bool run_holds(struct arena *arena, const struct checked_file *file, const cJSON *run) {
    int64_t first;
    int64_t end;
    return json_integer(cJSON_GetArrayItem(run, 0), &first) &&
           json_integer(cJSON_GetArrayItem(run, 1), &end) && first >= 0 && first < end &&
           (uint64_t)end <= file->block_count &&
           equals(cJSON_GetStringValue(cJSON_GetArrayItem(run, 2)),
                  receipt_checksum(arena, file, (struct blocks){first, end}));
}

static bool receipt_holds(struct arena *arena, const struct closing *closing,
                          const struct receipt *receipt) {
    bool holds = true;
    for (const cJSON *item = receipt->files->child; holds && item; item = item->next) {
        size_t index = map_get(&closing->source_index, text_of(json_get_string(item, "name")));
        for (const cJSON *run = json_get(item, "runs")->child; holds && run; run = run->next) {
            holds = run_holds(arena, closing->sources.sources[index]->checked, run);
        }
    }
    return holds;
}

bool receipts_check(struct context *context, const struct model *set) {
    struct arena *arena = context->arena;
    struct closing closing = {0};
    for (size_t i = 0; i < set->source_count; i++) {
        const struct bytes *part = set->sources[i];
        struct receipt receipt = {receipt_path(arena, part->name), part->name, NULL};
        if (!part->is_remote && access(receipt.path, F_OK) == 0) {
            if (!read_receipt(context, &receipt)) {
                return false;
            }
            closing.first_path = closing.first_path ? closing.first_path : receipt.path;
            *arena_push(arena, closing.receipts, closing.count) = receipt;
        }
    }
    if (closing.count > 0 && !with_second_reading(context, hash_sources, &closing)) {
        return fail_within(context->error, "%s: checking what its parts were made from", set->name);
    }
    const char *damaged = "";
    for (size_t i = 0; i < closing.count; i++) {
        if (receipt_holds(arena, &closing, &closing.receipts[i])) {
            unlink(closing.receipts[i].path);
        } else {
            damaged = arena_format(arena, "%s\n  %s", damaged, closing.receipts[i].part);
        }
    }
    return !*damaged || fail(context->error, FAULT_SYSTEM,
                             "these parts were made from bytes that do not match the source's "
                             "published hash; make them again:%s",
                             damaged);
}
