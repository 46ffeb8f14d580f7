// vocabulary_file FOLDER OUT [--architecture A] [--rows N] [--pre-tokenizer P] [--weights N]
//                            [--experts N] [--model-name NAME] [--metadata FILE]
// vocabulary_file --pre-tokenizers
//
// Writes a folder's tokenizer and card as a GGUF file, with no need of a model family, and prints
// the default file name. The second form prints the table of pre-tokenizers as JSON.
#include <stdio.h>
#include <stdlib.h>

#include "convert/card/card.h"
#include "convert/tokenizers/pre_tokenizers.h"
#include "convert/tokenizers/tokenizer.h"
#include "gguf/layout.h"

static void print_note(void *user, enum note_level level, const char *message) {
    (void)user;
    fprintf(stderr, "%s%s\n", level == NOTE_WARNING ? "warning: " : "", message);
}

static void print_pre_tokenizers(struct arena *arena) {
    cJSON *rows = cJSON_AddArrayToObject(json_new_object(arena), "rows");
    for (size_t index = 0; index < pre_tokenizer_count; index++) {
        const struct pre_tokenizer *entry = &pre_tokenizers[index];
        int count = 0;
        while (count < (int)COUNT_OF(entry->steps) && entry->steps[count] != NULL) {
            count++;
        }
        cJSON *row = cJSON_CreateObject();
        cJSON_AddStringToObject(row, "name", entry->name);
        cJSON_AddItemToObject(row, "steps", cJSON_CreateStringArray(entry->steps, count));
        cJSON_AddBoolToObject(row, "ignores_merges", entry->condition == IF_MERGES_IGNORED);
        cJSON_AddBoolToObject(row, "cleans_spaces", entry->condition == IF_SPACES_CLEANED);
        cJSON_AddBoolToObject(row, "adds_separator", entry->condition == IF_SEPARATOR_ADDED);
        cJSON_AddItemToArray(rows, row);
    }
    puts(json_print(arena, rows));
}

static const char *option(char **arguments, const char *flag, const char *fallback) {
    for (; arguments[0] != NULL && arguments[1] != NULL; arguments += 2) {
        if (equals(arguments[0], flag)) {
            return arguments[1];
        }
    }
    return fallback;
}

static bool describe(struct context *context, const char *path, char **options,
                     struct model *model) {
    const char *overrides = option(options, "--metadata", NULL);
    struct card_request card = {
        .folder = folder_open_directory(context, path),
        .model_name = option(options, "--model-name", NULL),
    };
    if (card.folder == NULL ||
        !folder_read_json(context, card.folder, "config.json", &card.config) ||
        (overrides != NULL && (card.overrides = bytes_open_file(context, overrides)) == NULL)) {
        return false;
    }
    const struct tokenizer_request tokenizer = {
        .folder = card.folder,
        .config = card.config,
        .text_config = card.config,
        .architecture = option(options, "--architecture", "llama"),
        .vocabulary_size = atoll(option(options, "--rows", "0")),
        .pre_tokenizer = option(options, "--pre-tokenizer", NULL),
    };
    // The card reads only the names and shapes of tensors.
    const int64_t experts = atoll(option(options, "--experts", "0"));
    model->tensors = arena_new(context->arena, struct tensor, 1);
    model->tensors[model->tensor_count++] = (struct tensor){
        .name = experts > 0 ? "blk.0.ffn_up_exps.weight" : "blk.0.ffn_up.weight",
        .rank = 3,
        .shape = {atoll(option(options, "--weights", "0")), 1, experts > 0 ? experts : 1, 1},
    };
    metadata_set_string(context->arena, &model->metadata, "general.architecture",
                        tokenizer.architecture);
    metadata_set_string(context->arena, &model->metadata, "general.type", "model");
    return tokenizer_convert(context, &tokenizer, &model->metadata) &&
           card_convert(context, &card, model);
}

static bool write_file(struct context *context, const char *folder, const char *path,
                       char **options) {
    struct model model = {0};
    struct layout layout;
    if (!describe(context, folder, options, &model)) {
        return false;
    }
    const struct plan plan = {.name = "vocabulary", .metadata = model.metadata};
    if (!gguf_lay_out(context, &plan, path, &(struct layout_options){0}, &layout)) {
        return false;
    }
    FILE *out = fopen(path, "wb");
    if (out == NULL) {
        return fail_errno(context->error, "%s", path);
    }
    fwrite(layout.files[0].header.data, 1, layout.files[0].header.size, out);
    puts(card_file_name(context->arena, &model, false));
    return fclose(out) == 0 || fail_errno(context->error, "%s", path);
}

int main(int argc, char **argv) {
    struct error error = {0};
    const struct listener listener = {.note = print_note};
    struct context context = {arena_create(abort), &error, &listener};
    if (argc < 3) {
        print_pre_tokenizers(context.arena);
    } else if (!write_file(&context, argv[1], argv[2], argv + 3)) {
        fprintf(stderr, "%s\n", error.message);
    }
    arena_destroy(context.arena);
    return (int)error.fault;
}
