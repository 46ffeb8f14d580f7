// A GGUF file: read, validated and reported on, then planned by a recipe that its size picks.
#include <assert.h>
#include <stdlib.h>

#include "gguf/layout.h"
#include "gguf/reader.h"
#include "quantize/choose.h"
#include "validate/checks.h"
#include "validate/formats/formats.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void write_reports(const struct report *report) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    assert(out != NULL);
    report_write_text(out, report, true);
    fputs(json_print(report->arena, reports_json(report->arena, report, 1, true)), out);
    reports_write_junit(out, report, 1);
    struct ranking ranking = ranking_of_reports(report, 1);
    ranking_write_html(out, report->arena, &ranking);
    fclose(out);
    for (size_t at = 0; at < size; at++) {
        assert((uint8_t)text[at] >= ' ' || text[at] == '\n' || text[at] == '\t');
    }
    free(text);
}

static void validate(struct context *context, const struct model *model) {
    struct report report = {
        .arena = context->arena, .name = "fuzz", .source_name = "fuzz", .model = model};
    check_structure(&report);
    check_model(context, &report);
    check_tokenizer(&report);
    check_source(&report, model, false);
    const struct numbers_options numbers = {
        .source = model, .fraction = 1, .device = device_open(context, "cpu", NULL), .threads = 1};
    // Whatever opens must lie inside its file.
    const bool is_read = check_numbers(context, (struct report *[]){&report}, 1, &numbers);
    assert(is_read);
    write_reports(&report);
}

static void plan_output(struct context *context, const struct model *model, size_t choice) {
    size_t recipe_count = 1;
    while (recipe_table[recipe_count].name != NULL) {
        recipe_count++;
    }
    const struct quantize_request request = {.allow_requantize = true, .is_dry_run = true};
    const struct layout_options options = {.split_max_tensors = choice % 2 * 5};
    struct draft draft;
    struct plan plan = {0};
    if (draft_make(context, model, &request, &draft) &&
        choose_types(context, &draft, &recipe_table[choice % recipe_count], &plan)) {
        gguf_lay_out(context, &plan, "out.gguf", &options, &(struct layout){0});
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct error error;
    struct context context = {.arena = arena_create(abort), .error = &error};
    struct model model = {0};
    if (gguf_read_model(&context, bytes_from_memory(context.arena, "fuzz", data, size), NULL,
                        &model)) {
        validate(&context, &model);
        plan_output(&context, &model, size);
    } else {
        assert(error.fault == FAULT_INPUT);
    }
    arena_destroy(context.arena);
    return 0;
}
