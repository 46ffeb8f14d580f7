#include "run/publish/documents.h"

#include <stdlib.h>

#include "run/publish/modelfile.h"
#include "run/publish/readme.h"
#include "run/publish/staging.h"
#include "run/publish/text.h"
#include "run/save.h"
#include "validate/formats/formats.h"

struct material {
    struct arena *arena;
    const struct publication *publication;
    const struct prompt_format *format;
};

static void write_card(FILE *out, const struct material *material) {
    readme_write(out, material->arena, material->publication, material->format);
}

static void write_plot(FILE *out, const struct material *material) {
    ranking_write_svg(out, material->arena, &material->publication->ranking);
}

static void write_modelfile(FILE *out, const struct material *material) {
    const struct publication *publication = material->publication;
    if (publication->ranking.recommended->file_count > 1) {
        fputs("# Ollama loads no split set: join it with `gguf merge`, and name the result.\n",
              out);
    }
    struct modelfile modelfile = {publication->ranking.recommended->path, publication->projector,
                                  publication->metadata, material->format};
    modelfile_write(out, material->arena, &modelfile);
}

static void write_html(FILE *out, const struct material *material) {
    ranking_write_html(out, material->arena, &material->publication->ranking);
}

static void write_junit(FILE *out, const struct material *material) {
    reports_write_junit(out, material->publication->reports, material->publication->ranking.count);
}

static void write_json(FILE *out, const struct material *material) {
    size_t count = material->publication->ranking.count;
    cJSON *report = reports_json(material->arena, material->publication->reports, count, true);
    fprintf(out, "%s\n", json_print(material->arena, report));
}

static void write_text(FILE *out, const struct material *material) {
    (void)material;
    fputs(divergence_text, out);
}

static const struct document {
    const char *name;
    void (*write)(FILE *out, const struct material *material);
    bool needs_divergence;
    bool needs_own_text; // the publisher's text may be private
} documents[] = {
    {"README.md", .write = write_card},
    {PLOT_NAME, .write = write_plot, .needs_divergence = true},
    {TEXT_NAME, .write = write_text, .needs_divergence = true, .needs_own_text = true},
    {"Modelfile", .write = write_modelfile},
    {"report.html", .write = write_html},
    {"report.json", .write = write_json},
    {"report.xml", .write = write_junit},
};

static bool belongs(const struct document *document, const struct publication *publication) {
    return (publication->is_measured || !document->needs_divergence) &&
           (publication->has_own_text || !document->needs_own_text);
}

void documents_list(struct arena *arena, struct publication *publication) {
    struct string_list *files = &publication->files;
    for (size_t index = 0; index < COUNT_OF(documents); index++) {
        if (belongs(&documents[index], publication)) {
            *arena_push(arena, files->items, files->count) = documents[index].name;
        }
    }
}

static bool save_document(struct context *context, const char *folder,
                          const struct document *document, const struct material *material) {
    const char *path = staging_path(context->arena, folder, document->name);
    char *content = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&content, &size);
    if (stream == NULL) {
        return fail_errno(context->error, "%s: cannot write", path);
    }
    document->write(stream, material);
    bool ok = (fclose(stream) == 0 || fail_errno(context->error, "%s: cannot write", path)) &&
              save_text(context, path, (struct text){content, size}, NULL, 0);
    free(content);
    return ok;
}

bool documents_save(struct context *context, const char *folder,
                    const struct publication *publication) {
    struct material material = {context->arena, publication, NULL};
    bool ok = prompt_format_find(context, publication->metadata, &material.format);
    for (size_t index = 0; ok && index < COUNT_OF(documents); index++) {
        if (belongs(&documents[index], publication)) {
            ok = save_document(context, folder, &documents[index], &material);
        }
    }
    return ok;
}
