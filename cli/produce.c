#include "cli/produce.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "core/support/numbers.h"
#include "core/support/path.h"
#include "run/report.h"

static const char *error_text(struct arena *arena, const struct tally *tally) {
    double error = tally_error(tally);
    return isnan(error) ? "-" : arena_format(arena, "%.2f%%", 100 * error);
}

static void print_tensors(struct arena *arena, const struct output *output) {
    const struct plan *plan = output->layout.plan;
    int width = (int)strlen("tensor");
    for (size_t index = layout_first_tensor(&output->layout);
         index < layout_tensor_end(&output->layout); index++) {
        int length = (int)strlen(plan->tensors[index].name);
        width = MAX(width, length);
    }
    printf("%-*s %19s  %-7s %-7s %10s %7s  %s\n", width, "tensor", "shape", "from", "to", "size",
           output->errors == NULL ? "" : "error", "reason");
    for (size_t index = layout_first_tensor(&output->layout);
         index < layout_tensor_end(&output->layout); index++) {
        const struct planned_tensor *tensor = &plan->tensors[index];
        struct tally tally = tally_of_tensor(output, index);
        printf("%-*s %19s  %-7s %-7s %10s %7s  %s\n", width,
               text_printable(arena, text_of(tensor->name)),
               tensor_shape_text(arena, tensor->source), tensor->source->type->name,
               tensor->type->name, size_text(tally.bytes).text,
               output->errors == NULL ? "" : error_text(arena, &tally),
               text_printable(arena, text_of(tensor->reason)));
    }
    putchar('\n');
}

static void print_tally(struct arena *arena, const char *label, const struct tally *tally) {
    printf("  %-8s %7zu %11s %12.2f %8s\n", label, tally->tensors, size_text(tally->bytes).text,
           tally_bits_per_weight(tally), error_text(arena, tally));
}

static void print_output(struct arena *arena, const struct output *output) {
    const struct layout *layout = &output->layout;
    for (size_t index = 0; index < layout->file_count; index++) {
        const struct file_layout *file = &layout->files[index];
        printf("%s: %s, %s (%" PRIu64 " bytes)\n", text_printable(arena, text_of(file->path)),
               layout->plan->name, size_text(file->size).text, file->size);
    }
    printf("  %-8s %7s %11s %12s %8s\n", "type", "tensors", "size", "bits/weight", "error");
    for (uint32_t id = 0; id < TYPE_ID_END; id++) {
        struct tally tally =
            type_of(id) == NULL ? (struct tally){0} : tally_of_type(output, type_of(id));
        if (tally.tensors > 0) {
            print_tally(arena, type_of(id)->name, &tally);
        }
    }
    struct tally all = tally_of_type(output, NULL);
    print_tally(arena, "all", &all);
}

// A split set goes by its first file.
static const char *output_title(struct arena *arena, const struct layout *layout,
                                const char *folder) {
    const char *path = layout->files[0].path;
    path = text_printable(arena, text_of(path + strlen(folder)));
    return layout->file_count == 1
               ? path
               : arena_format(arena, "%s and %zu more", path, layout->file_count - 1);
}

// The folder that holds every output, with its slash; or "".
static const char *common_folder(struct arena *arena, const struct outcome *outcome) {
    const char *first = outcome->outputs->layout.files[0].path;
    const char *folder = arena_copy(arena, first, (size_t)(path_file_name(first) - first));
    for (size_t index = 1; index < outcome->output_count; index++) {
        folder = starts_with(outcome->outputs[index].layout.files[0].path, folder) ? folder : "";
    }
    return folder;
}

static void print_summary(struct arena *arena, const struct outcome *outcome) {
    const char *folder = common_folder(arena, outcome);
    printf("  %-8s %11s %12s %8s  file%s%s\n", "type", "size", "bits/weight", "error",
           *folder == '\0' ? "" : " in ", text_printable(arena, text_of(folder)));
    for (size_t index = 0; index < outcome->output_count; index++) {
        const struct layout *layout = &outcome->outputs[index].layout;
        struct tally all = tally_of_type(&outcome->outputs[index], NULL);
        printf("  %-8s %11s %12.2f %8s  %s\n", layout->plan->name, size_text(layout->size).text,
               tally_bits_per_weight(&all), error_text(arena, &all),
               output_title(arena, layout, folder));
    }
    putchar('\n');
}

// The output ends in one short table: of a single model's types, or else of the models.
static void print_tables(struct program *program, const struct outcome *outcome) {
    struct arena *arena = program->context->arena;
    bool lists_tensors = outcome->is_dry_run || program->common.verbose;
    for (size_t index = 0; index < outcome->output_count; index++) {
        if (lists_tensors) {
            print_tensors(arena, &outcome->outputs[index]);
        }
        if (lists_tensors || outcome->output_count == 1) {
            print_output(arena, &outcome->outputs[index]);
            putchar('\n');
        }
    }
    if (outcome->output_count > 1) {
        print_summary(arena, outcome);
    }
    if (outcome->is_dry_run) {
        puts("A dry run: no model was written.");
    } else {
        printf("Written in %.1f s on %s.\n", outcome->seconds, outcome->device);
    }
}

bool produce(struct program *program, struct run_options *options) {
    options->device = program->common.device;
    options->threads = (int)program->common.threads;
    struct outcome outcome;
    if (!run_write(program->context, options, &outcome)) {
        return false;
    }
    if (program->common.json) {
        program->result = outcome_json(program->context->arena, &outcome);
    } else {
        print_tables(program, &outcome);
    }
    return true;
}
