#include "run/publish/publish.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "calibrate/quick/quick.h"
#include "quantize/recipes.h"
#include "remote/remote.h"
#include "run/open.h"
#include "run/provenance.h"
#include "run/publish/documents.h"
#include "run/publish/readme.h"
#include "run/publish/staging.h"
#include "run/publish/text.h"
#include "run/publish/upload.h"
#include "run/run.h"
#include "run/save.h"
#include "run/source.h"
#include "run/validation.h"

#define LONGEST_NAME 128

struct job {
    struct context *context;
    const struct publish_options *options;
    struct publication *publication;
    struct run_options run;
    const char *reference; // the file that the quants are compared with
    const char *reference_type;
    bool adds_reference;             // it is the last of `run.types`, and was not asked for
    struct string_list passing_work; // paths of files that are made, and not published
};

static const char *work_path(const struct job *job, const char *name) {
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

static void describe_source(struct job *job, const struct source *source) {
    const struct conversion_options *flags = &job->run.conversion;
    const struct metadata *keys = &source->model.metadata;
    const struct folder *folder = source->folder;
    const char *name = flags->convert.model_name != NULL ? flags->convert.model_name
                       : folder != NULL                  ? folder->base_name
                                        : metadata_string(keys, "general.name", "");
    const char *repo = metadata_string(keys, SOURCE_REPO_KEY, NULL);
    *job->publication = (struct publication){
        .name = plain_name(job->context->arena, name),
        .base_model = repo != NULL && is_repo_name(repo) ? repo : NULL,
        .is_finetune = flags->lora != NULL,
        .metadata = keys,
        .has_own_text = job->options->kld == NULL,
    };
    // An encoder predicts no tokens.
    int64_t is_causal = 1;
    int64_t pooling = 0;
    value_integer(model_architecture_value(&source->model, "attention.causal"), 0, &is_causal);
    value_integer(model_architecture_value(&source->model, "pooling_type"), 0, &pooling);
    job->publication->is_measured = !job->options->no_kld && is_causal && pooling == 0;
}

static const char *lossless_type(const struct model *model) {
    for (size_t index = 0; index < model->tensor_count; index++) {
        if (model->tensors[index].type->id == TYPE_BF16) {
            return "BF16";
        }
    }
    return "F16";
}

// A local GGUF file is its own reference. Any other is written beside the types, if none is it.
static void choose_reference(struct job *job, const struct model *model) {
    struct run_options *run = &job->run;
    if (!run->is_conversion && !is_remote_name(run->source)) {
        job->reference = run->source;
        return;
    }
    const char *type = run->is_conversion ? lossless_type(model) : "COPY";
    job->reference_type = type;
    job->adds_reference = !has_size_target(run);
    char *rest = arena_string(job->context->arena, run->types);
    for (const char *word; (word = strsep(&rest, ",")) != NULL;) {
        const struct recipe *recipe = recipe_find(word);
        if (recipe != NULL && (recipe->id == RECIPE_AUTO || equals(recipe->name, type))) {
            job->adds_reference = false;
        }
    }
    if (job->adds_reference) {
        run->types = arena_format(job->context->arena, "%s,%s", run->types, type);
    }
}

// Its label is what stands for {FTYPE} in its name.
static void add_quant(const struct job *job, const struct layout *layout) {
    struct arena *arena = job->context->arena;
    struct ranking *ranking = &job->publication->ranking;
    const char *name = basename(layout->files[0].path);
    *arena_push(arena, ranking->quants, ranking->count) = (struct quant){
        .path = name,
        .label = quant_stem(arena, name) + strlen(job->publication->name) + strlen("-"),
        .file_count = layout->file_count,
        .bytes = layout->size,
        .metadata = &layout->plan->metadata,
    };
}

// Sorts a run's outputs into quants, the projector and the reference.
static void take_outputs(struct job *job, const struct outcome *outcome) {
    struct publication *publication = job->publication;
    for (size_t index = 0; index < outcome->output_count; index++) {
        const struct layout *layout = &outcome->outputs[index].layout;
        const char *type = layout->plan->name;
        const char *first = layout->files[0].path;
        bool is_projector =
            equals(metadata_string(&layout->plan->metadata, "general.architecture", ""), "clip");
        bool is_reference =
            !is_projector && job->reference == NULL && (equals(type, job->reference_type));
        bool is_passing = is_reference && job->adds_reference;
        job->reference = is_reference ? first : job->reference;
        for (size_t file = 0; file < layout->file_count; file++) {
            const char *path = layout->files[file].path;
            add(job, is_passing ? &job->passing_work : &publication->files,
                is_passing ? path : basename(path));
        }
        if (is_projector) {
            publication->projector = basename(first);
        } else if (!is_passing) {
            add_quant(job, layout);
        }
    }
}

// Reads no weights. It names every file, so that a name that is taken is found before the work.
static bool plan(struct job *job) {
    struct arena *arena = job->context->arena;
    struct publication *publication = job->publication;
    struct context quiet = {arena, job->context->error, NULL};
    struct source *source = arena_new(arena, struct source, 1);
    if (!source_open(&quiet, &job->run, source)) {
        return false;
    }
    if (!equals(metadata_string(&source->model.metadata, "general.type", "model"), "model")) {
        return fail(quiet.error, FAULT_USAGE, "%s is no whole model; for an adapter, add --merge",
                    source->model.name);
    }
    describe_source(job, source);
    choose_reference(job, &source->model);
    job->run.output = work_path(job, arena_format(arena, "%s-{FTYPE}.gguf", publication->name));
    struct run_options trial = job->run;
    trial.dry_run = true;
    struct outcome outcome;
    struct quick *quick = NULL;
    const char *obstacle = NULL;
    bool calibrates = trial.imatrix == NULL &&
                      (trial.calibrate == NULL || strcasecmp(trial.calibrate, "off") != 0);
    if (!run_write(&quiet, &trial, &outcome) ||
        (calibrates &&
         !quick_open(&quiet, &source->model, &(struct quick_options){0}, &quick, &obstacle))) {
        return false;
    }
    take_outputs(job, &outcome);
    if (quick != NULL) {
        publication->importance = arena_format(arena, "%s.imatrix.gguf", publication->name);
        job->run.save_imatrix = work_path(job, publication->importance);
        add(job, &publication->files, publication->importance);
    }
    documents_list(arena, publication);
    return true;
}

// A size target is a run of its own, so its reference takes a second reading of the source.
static bool write_models(struct job *job) {
    struct outcome outcome;
    if (!run_write(job->context, &job->run, &outcome)) {
        return false;
    }
    if (job->reference != NULL) {
        return true;
    }
    struct run_options plain = {
        .source = job->run.source,
        .is_conversion = job->run.is_conversion,
        .types = job->reference_type,
        .output = work_path(job, "reference.gguf"),
        .device = job->run.device,
        .threads = job->run.threads,
        .conversion = job->run.conversion,
        .ignored = job->run.ignored,
        .no_projector = true,
    };
    job->reference = plain.output;
    add(job, &job->passing_work, plain.output);
    return run_write(job->context, &plain, &outcome);
}

static void warn_of_findings(void *user, const struct report *report) {
    const struct context *context = user;
    for (size_t index = 0; index < report->finding_count; index++) {
        const struct finding *finding = &report->findings[index];
        if (finding->severity != SEVERITY_NOTICE) {
            note(context->listener, NOTE_WARNING, "%s: %s [%s]", basename(report->name),
                 finding->message, finding->code);
        }
    }
}

static bool check_models(struct job *job) {
    struct publication *publication = job->publication;
    struct validation_options checks = {
        .device = job->run.device,
        .threads = job->run.threads,
        .on_report = warn_of_findings,
        .user = job->context,
        .against = job->reference,
        .ignored = job->run.ignored,
    };
    for (size_t index = 0; index < publication->ranking.count; index++) {
        add(job, &checks.files, work_path(job, publication->ranking.quants[index].path));
    }
    if (job->publication->is_measured) {
        checks.kld = publication->has_own_text ? work_path(job, TEXT_NAME) : job->options->kld;
        checks.behaviour.most_chunks = job->options->kld_chunks;
        if (publication->has_own_text &&
            !save_text(job->context, checks.kld, text_of(divergence_text), NULL, 0)) {
            return false;
        }
    }

    struct validation_outcome outcome = {0};
    if (!run_validation(job->context, &checks, &outcome)) {
        if (job->publication->is_measured && job->context->error->fault != FAULT_INTERRUPTED) {
            error_append(job->context->error, "; if the model cannot be run here, add --no-kld");
        }
        return false;
    }
    // The reports are published, so they name no folder of this machine.
    for (size_t index = 0; index < outcome.count; index++) {
        struct quant *quant = &publication->ranking.quants[index];
        quant->report = &outcome.reports[index];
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
    if (!publish_options_check(context, options) ||
        (!job.run.dry_run && (staging = staging_open(context, job.run.output)) == NULL) ||
        !plan(&job)) {
        return false;
    }
    bool ok = job.run.dry_run || (staging_check(context, staging, &publication->files) &&
                                  write_models(&job) && check_models(&job));
    for (size_t index = 0; !job.run.dry_run && index < job.passing_work.count; index++) {
        unlink(job.passing_work.items[index]);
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
