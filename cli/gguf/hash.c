// `gguf hash`.
#include "gguf/hash.h"

#include <stdio.h>
#include <string.h>

#include "cli/gguf/commands.h"
#include "cli/gguf/values.h"
#include "gguf/format.h"
#include "run/open.h"

struct hashing {
    struct hash_request request;
    bool all;
    bool no_layer;
    const char *manifest_name;

    struct context *context;
    const char *file;  // that is being hashed
    cJSON *results;    // NULL if they are printed as text
    struct map listed; // from "KIND  NAME" to an index of `digests`
    const char **digests;
    size_t digest_count;
    size_t checked_count;
    size_t wrong_count;
};

#define FIELD(name) offsetof(struct hashing, name)

static const struct option hash_options[] = {
    {"--xxh64", 0, OPTION_FLAG, FIELD(request.kinds[HASH_XXH64]), NULL, "The default."},
    {"--sha1", 0, OPTION_FLAG, FIELD(request.kinds[HASH_SHA1]), NULL, "SHA-1."},
    {"--sha256", 0, OPTION_FLAG, FIELD(request.kinds[HASH_SHA256]), NULL, "SHA-256."},
    {"--all", 0, OPTION_FLAG, FIELD(all), NULL, "Those three."},
    {"--uuid", 0, OPTION_FLAG, FIELD(request.kinds[HASH_UUID]), NULL, "A version 5 UUID."},
    {"--model", 0, OPTION_FLAG, FIELD(request.kinds[HASH_MODEL]), NULL,
     "A SHA-256 that covers keys, names, shapes and types too."},
    {"--no-layer", 0, OPTION_FLAG, FIELD(no_layer), NULL, "No line for each tensor."},
    {"--check", 'c', OPTION_STRING, FIELD(manifest_name), "FILE", "Compare with saved output."},
    {0},
};

// Each line is KIND DIGEST NAME. The name may hold spaces.
static bool read_manifest(struct hashing *hashing) {
    struct context *context = hashing->context;
    struct bytes *bytes = open_bytes(context, hashing->manifest_name);
    struct text text;
    if (bytes == NULL || !bytes_read_text(context, bytes, &text)) {
        return false;
    }
    char *rest = arena_string(context->arena, text.data);
    for (size_t number = 1; rest != NULL; number++) {
        char *line = strsep(&rest, "\n");
        char *name = NULL;
        const char *word = strtok_r(line, " \t", &name);
        const char *digest = word == NULL ? NULL : strtok_r(NULL, " \t", &name);
        enum hash_kind kind = 0;
        while (digest != NULL && kind < HASH_KIND_END && !equals(word, hash_kind_name(kind))) {
            kind++;
        }
        if (word != NULL && (digest == NULL || kind == HASH_KIND_END)) {
            return fail(context->error, FAULT_INPUT, "%s: line %zu is not as 'gguf hash' prints it",
                        bytes->name, number);
        }
        if (word != NULL) {
            hashing->request.kinds[kind] = true;
            const char *key =
                arena_format(context->arena, "%s  %s", word, name + strspn(name, " \t"));
            map_put(context->arena, &hashing->listed, text_of(key), hashing->digest_count);
            *arena_push(context->arena, hashing->digests, hashing->digest_count) = digest;
        }
    }
    return true;
}

// NULL if the manifest does not list it.
static const char *check_digest(struct hashing *hashing, enum hash_kind kind, const char *digest,
                                const char *name) {
    const char *key = arena_format(hashing->context->arena, "%s  %s", hash_kind_name(kind), name);
    size_t index = map_get(&hashing->listed, text_of(key));
    if (index == MAP_ABSENT) {
        return NULL;
    }
    bool is_right = strcasecmp(hashing->digests[index], digest) == 0;
    hashing->checked_count++;
    hashing->wrong_count += !is_right;
    return is_right ? "Ok" : "Mismatch";
}

static void report_digest(void *user, enum hash_kind kind, const char *digest,
                          const struct tensor *tensor) {
    struct hashing *hashing = user;
    struct arena *arena = hashing->context->arena;
    const char *name =
        tensor == NULL ? hashing->file : arena_format(arena, "%s:%s", hashing->file, tensor->name);
    name = text_printable(arena, text_of(name));
    const char *verdict = check_digest(hashing, kind, digest, name);
    if (hashing->manifest_name != NULL && verdict == NULL) {
        return;
    }
    if (hashing->results == NULL) {
        printf("%-8s  %s  %s%s%s\n", hash_kind_name(kind), digest, name,
               verdict == NULL ? "" : "  -  ", verdict == NULL ? "" : verdict);
        return;
    }
    cJSON *result = json_add_object(hashing->results);
    cJSON_AddStringToObject(result, "kind", hash_kind_name(kind));
    cJSON_AddStringToObject(result, "digest", digest);
    json_add_text(arena, result, "file", hashing->file);
    json_add_text(arena, result, "tensor", tensor == NULL ? NULL : tensor->name);
    if (verdict != NULL) {
        cJSON_AddBoolToObject(result, "matches", equals(verdict, "Ok"));
    }
}

// llama-gguf-hash's kinds are of one file; the model's hash is of a whole set.
static bool hash_file(struct hashing *hashing, const char *name) {
    struct context *context = hashing->context;
    struct hash_request own = hashing->request;
    struct hash_request of_set = {.found = report_digest, .user = hashing};
    struct model model;
    if (!open_gguf_alone(context, name, &model)) {
        return false;
    }
    hashing->file = model.name;
    if (own.kinds[HASH_MODEL] && metadata_get(&model.metadata, GGUF_SPLIT_COUNT) != NULL) {
        own.kinds[HASH_MODEL] = false;
        of_set.kinds[HASH_MODEL] = metadata_integer(&model.metadata, GGUF_SPLIT_NUMBER, 0) == 0;
    }
    size_t checked_before = hashing->checked_count;
    if (!gguf_hash(context, &model, &own) ||
        (of_set.kinds[HASH_MODEL] &&
         !(open_gguf(context, name, &model) && gguf_hash(context, &model, &of_set)))) {
        return false;
    }
    return hashing->manifest_name == NULL || hashing->checked_count > checked_before ||
           fail(context->error, FAULT_INPUT, "%s: has no line for %s; name it as it is named there",
                hashing->manifest_name, hashing->file);
}

static bool run(struct program *program, void *user) {
    struct hashing *hashing = user;
    struct context *context = hashing->context = program->context;
    if (program->arguments.count == 0) {
        return fail(context->error, FAULT_USAGE, "name a GGUF file");
    }
    if (hashing->manifest_name != NULL && !read_manifest(hashing)) {
        return false;
    }
    bool *kinds = hashing->request.kinds;
    kinds[HASH_SHA1] |= hashing->all;
    kinds[HASH_SHA256] |= hashing->all;
    kinds[HASH_XXH64] |= hashing->all || memchr(kinds, true, HASH_KIND_END) == NULL;
    hashing->request.of_each_tensor = !hashing->no_layer;
    cJSON *document = document_start(context->arena);
    hashing->results = program->common.json ? cJSON_AddArrayToObject(document, "hashes") : NULL;
    for (size_t index = 0; index < program->arguments.count; index++) {
        if (!hash_file(hashing, program->arguments.items[index])) {
            return false;
        }
    }
    program->result = document;
    return hashing->wrong_count == 0 ||
           fail(context->error, FAULT_INPUT, "%zu of %zu hashes differ from those in %s",
                hashing->wrong_count, hashing->checked_count, hashing->manifest_name);
}

int hash_main(int argc, char **argv) {
    struct hashing hashing = {.request = {.found = report_digest, .user = &hashing}};
    const struct command command = {
        .name = "gguf hash",
        .usage = "[OPTIONS] FILE.gguf...",
        .summary = "Hashes tensor data as llama-gguf-hash does, or with --model the keys too.",
        .groups = &(struct option_group){"Options", hash_options, &hashing},
        .group_count = 1,
    };
    return program_main(&command, argc, argv, run, &hashing);
}
