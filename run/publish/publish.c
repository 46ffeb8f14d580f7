#include "run/publish/publish.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "calibrate/quick/quick.h"
#include "core/support/path.h"
#include "quantize/recipes.h"
#include "run/open.h"
#include "run/provenance.h"
#include "run/publish/documents.h"
#include "run/publish/readme.h"
#include "run/publish/staging.h"
#include "run/publish/text.h"
#include "run/publish/upload.h"
#include "run/run.h"
#include "run/source.h"
#include "run/validation.h"

#define LONGEST_NAME 128

struct job {
    struct context *context;
    const struct publish_options *options;
    struct publication *publication;
    struct run_options run;
    struct source source;
    struct bytes *text; // that the divergence is measured on, or NULL

    // A remote source is fetched once. The files are compared with an unquantized copy of it, which
    // is one more output of the run.
    const char *copy_type;              // or NULL
    bool publishes_copy;                // that type was asked for anyway
    const char *copy;                   // its first file
    struct string_list temporary_files; // paths of files that are made, and not published
};

static const char *staged_path(const struct job *job, const char *name) {
    return staging_path(job->context->arena, job->options->run.output, name);
}

static void add(const struct job *job, struct string_list *list, const char *item) {
    *arena_push(job->context->arena, list->items, list->count) = item;
}

// The name goes into links, commands and patterns, so it holds nothing that they act on.
static const char *plain_name(struct arena *arena, const char *name) {
    char *plain = arena_new(arena, char, LONGEST_NAME + 1);
    size_t size = 0;
    for (; *name != '\0' && size < LONGEST_NAME; name++) {
        if (isalnum((unsigned char)*name) || (size > 0 && strchr("._", *name) != NULL)) {
            plain[size++] = *name;
        } else if (size > 0 && plain[size - 1] != '-') {
            plain[size++] = '-';
        }
    }
    return size == 0 ? "model" : arena_copy(arena, plain, size - (plain[size - 1] == '-'));
}

static bool open_source(struct job *job) {
    struct context quiet = {job->context->arena, job->context->error, NULL};
    if (!source_open(&quiet, &job->run, &job->source)) {
        return false;
    }
    const struct metadata *keys = &job->source.model.metadata;
    if (!equals(metadata_string(keys, "general.type", "model"), "model")) {
        return fail(quiet.error, FAULT_USAGE, "%s is no whole model; for an adapter, add --merge",
                    job->source.model.name);
    }
    const struct conversion_options *flags = &job->run.conversion;
    const struct folder *folder = job->source.folder;
    const char *name = flags->convert.model_name != NULL ? flags->convert.model_name
                       : folder != NULL                  ? folder->base_name
                                        : metadata_string(keys, "general.name", "");
    const char *repo = metadata_string(keys, SOURCE_REPO_KEY, NULL);
    *job->publication = (struct publication){
        .name = plain_name(quiet.arena, name),
        .base_model = repo != NULL && is_repo_name(repo) ? repo : NULL,
        .is_finetune = flags->lora != NULL,
        .has_own_text = job->options->kld == NULL,
    };
    return true;
}

// A model that cannot be run, such as an encoder, is published without divergences, unless the user
// has named a text for them.
static bool choose_text(struct job *job) {
    struct context *context = job->context;
    const struct publish_options *options = job->options;
    if (options->no_kld) {
        return true;
    }
    struct bytes *text = options->kld != NULL
                             ? open_bytes(context, options->kld)
                             : bytes_from_memory(context->arena, TEXT_NAME, divergence_text,
                                                 strlen(divergence_text));
    struct behaviour_options one_chunk = {.most_chunks = 1};
    if (text != NULL && behaviour_describe(context, &job->source.model, text, &one_chunk) != NULL) {
        job->text = text;
        job->publication->is_measured = true;
        return true;
    }
    if (options->kld != NULL || context->error->fault != FAULT_INPUT) {
        return false;
    }
    note(context->listener, NOTE_NOTICE, "no divergence is measured: %s", context->error->message);
    *context->error = (struct error){0};
    return true;
}

static const char *lossless_type(const struct model *model) {
    for (size_t index = 0; index < model->tensor_count; index++) {
        if (model->tensors[index].type->id == TYPE_BF16) {
            return "BF16";
        }
    }
    return "F16";
}

// Whether an option would make even an unquantized output differ from the source.
static bool changes_every_output(const struct run_options *run) {
    return run->tensor_types.count > 0 || run->tensor_type_files.count > 0 ||
           run->output_tensor_type != NULL || run->token_embedding_type != NULL ||
           run->conversion.convert.fp8_as_q8;
}

static void choose_copy(struct job *job) {
    struct run_options *run = &job->run;
    const struct model *model = &job->source.model;
    bool is_remote = false;
    for (size_t index = 0; index < model->source_count; index++) {
        is_remote = is_remote || model->sources[index]->is_remote;
    }
    if (!is_remote || changes_every_output(run)) {
        return;
    }
    job->copy_type = run->is_conversion ? lossless_type(model) : "COPY";
    // Beside size targets, "auto" names no type.
    if (has_size_target(run) && strcasecmp(run->types, "auto") == 0) {
        run->types = job->copy_type;
        return;
    }
    char *rest = arena_string(job->context->arena, run->types);
    for (const char *word; (word = strsep(&rest, ",")) != NULL;) {
        const struct recipe *recipe = recipe_find(word);
        job->publishes_copy |=
            recipe != NULL && (recipe->id == RECIPE_AUTO || equals(recipe->name, job->copy_type));
    }
    if (!job->publishes_copy) {
        run->types = arena_format(job->context->arena, "%s,%s", run->types, job->copy_type);
    }
}

// What stands for {FTYPE} in the name of an output that is no projector.
static const char *label_of(const struct job *job, const struct layout *layout) {
    const char *stem = quant_stem(job->context->arena, path_file_name(layout->files[0].path));
    return stem + strlen(job->publication->name) + strlen("-");
}

static void add_quant(const struct job *job, const struct layout *layout) {
    struct ranking *ranking = &job->publication->ranking;
    *arena_push(job->context->arena, ranking->quants, ranking->count) = (struct quant){
        .path = path_file_name(layout->files[0].path),
        .label = label_of(job, layout),
        .file_count = layout->file_count,
        .bytes = layout->size,
        .metadata = &layout->plan->metadata,
    };
}

// Sorts a run's outputs into quants, the projector and the copy.
static void take_outputs(struct job *job, const struct outcome *outcome) {
    struct publication *publication = job->publication;
    for (size_t index = 0; index < outcome->output_count; index++) {
        const struct layout *layout = &outcome->outputs[index].layout;
        const char *first = layout->files[0].path;
        bool is_projector =
            equals(metadata_string(&layout->plan->metadata, "general.architecture", ""), "clip");
        bool is_copy = !is_projector && equals(label_of(job, layout), job->copy_type);
        bool is_temporary = is_copy && !job->publishes_copy;
        job->copy = is_copy ? first : job->copy;
        for (size_t file = 0; file < layout->file_count; file++) {
            const char *path = layout->files[file].path;
            add(job, is_temporary ? &job->temporary_files : &publication->files,
                is_temporary ? path : path_file_name(path));
        }
        if (is_projector) {
            publication->projector = path_file_name(first);
        } else if (!is_temporary) {
            add_quant(job, layout);
        }
    }
}

// Reads no weights. It names every file, so that a name that is taken is found before the work.
static bool plan(struct job *job) {
    struct arena *arena = job->context->arena;
    struct publication *publication = job->publication;
    struct context quiet = {arena, job->context->error, NULL};
    if (!open_source(job) || !choose_text(job)) {
        return false;
    }
    choose_copy(job);
    job->run.output = staged_path(job, arena_format(arena, "%s-{FTYPE}.gguf", publication->name));
    struct run_options trial = job->run;
    trial.dry_run = true;
    struct outcome outcome;
    struct calibration *quick = NULL;
    const char *obstacle = NULL;
    bool calibrates = trial.imatrix == NULL &&
                      (trial.calibrate == NULL || strcasecmp(trial.calibrate, "off") != 0);
    if (!run_write(&quiet, &trial, &outcome) ||
        (calibrates && !quick_open(&quiet, &job->source.model, &(struct calibration_text){0},
                                   &quick, &obstacle))) {
        return false;
    }
    take_outputs(job, &outcome);
    publication->metadata = publication->ranking.quants->metadata;
    if (quick != NULL) {
        publication->importance = arena_format(arena, "%s.imatrix.gguf", publication->name);
        job->run.save_imatrix = staged_path(job, publication->importance);
        add(job, &publication->files, publication->importance);
    }
    documents_list(arena, publication);
    return true;
}

static void warn_of_findings(void *user, const struct report *report) {
    const struct context *context = user;
    for (size_t index = 0; index < report->finding_count; index++) {
        const struct finding *finding = &report->findings[index];
        if (finding->severity != SEVERITY_NOTICE) {
            note(context->listener, NOTE_WARNING, "%s: %s [%s]", path_file_name(report->name),
                 finding->message, finding->code);
        }
    }
}

static bool check_models(struct job *job) {
    struct publication *publication = job->publication;
    struct model *copy = arena_new(job->context->arena, struct model, 1);
    if (job->copy != NULL && !open_gguf(job->context, job->copy, copy)) {
        return false;
    }
    struct validation_options checks = {
        .device = job->run.device,
        .threads = job->run.threads,
        .on_report = warn_of_findings,
        .user = job->context,
        .source = job->copy != NULL ? copy : &job->source.model,
        .kld_text = job->text,
        .behaviour.most_chunks = job->text != NULL ? job->options->kld_chunks : 0,
        .ignored = job->run.ignored,
    };
    for (size_t index = 0; index < publication->ranking.count; index++) {
        add(job, &checks.files, staged_path(job, publication->ranking.quants[index].path));
    }
    struct validation_outcome outcome = {0};
    if (!run_validation(job->context, &checks, &outcome)) {
        return false;
    }
    // The reports are published, so they name no folder of this machine.
    for (size_t index = 0; index < outcome.count; index++) {
        struct quant *quant = &publication->ranking.quants[index];
        quant->report = &outcome.reports[index];
        if (publication->is_measured && quant_behaviour(quant) == NULL) {
            return fail(job->context->error, FAULT_INPUT, "%s was not run; add --no-kld",
                        quant->path);
        }
        outcome.reports[index].name = quant->path;
        outcome.reports[index].source_name =
            publication->base_model != NULL ? publication->base_model : publication->name;
    }
    publication->reports = outcome.reports;
    return true;
}

bool run_publish(struct context *context, const struct publish_options *options,
                 struct publication *publication) {
    struct job job = {
        .context = context, .options = options, .publication = publication, .run = options->run};
    job.run.is_conversion = !names_gguf(job.run.source);
    job.run.conversion.records_provenance = true;
    if (job.run.types == NULL) {
        job.run.types = has_size_target(&job.run) ? "auto" : USUAL_TYPES;
    }
    struct staging *staging = NULL;
    if (!publish_options_check(context, options) || !upload_check(context, options) ||
        (!job.run.dry_run && (staging = staging_open(context, job.run.output)) == NULL) ||
        !plan(&job)) {
        return false;
    }
    bool ok = job.run.dry_run ||
              (staging_check(context, staging, &publication->files) &&
               run_write(context, &job.run, &(struct outcome){0}) && check_models(&job));
    for (size_t index = 0; !job.run.dry_run && index < job.temporary_files.count; index++) {
        unlink(job.temporary_files.items[index]);
    }
    ranking_advise(context->arena, &publication->ranking);
    if (!ok || job.run.dry_run) {
        return ok;
    }
    return documents_save(context, options->run.output, publication) &&
           staging_commit(context, staging, &publication->files) &&
           (options->upload == NULL || upload(context, options, &publication->files));
}

cJSON *publication_json(struct arena *arena, const struct publication *publication) {
    const struct ranking *ranking = &publication->ranking;
    cJSON *report = json_new_object(arena);
    json_add_integer(report, "version", 1);
    cJSON *models = cJSON_AddArrayToObject(report, "models");
    for (size_t index = 0; index < ranking->count; index++) {
        const struct quant *quant = &ranking->quants[index];
        const struct behaviour *behaviour = quant_behaviour(quant);
        cJSON *entry = json_add_object(models);
        json_add_text(arena, entry, "type", quant->label);
        json_add_text(arena, entry, "file", quant->path);
        json_add_integer(entry, "bytes", (int64_t)quant->bytes);
        // cJSON prints NaN as null.
        cJSON_AddNumberToObject(entry, "divergence",
                                behaviour == NULL ? NAN : behaviour->mean_divergence.value);
        cJSON_AddBoolToObject(entry, "recommended", quant == ranking->recommended);
    }
    cJSON_AddItemToObject(
        report, "files",
        cJSON_CreateStringArray(publication->files.items, (int)publication->files.count));
    return report;
}
