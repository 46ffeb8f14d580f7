#include "run/publish/documents.h"

#include <stdlib.h>

#include "run/publish/modelfile.h"
#include "run/publish/pages.h"
#include "run/publish/shelf.h"
#include "run/save.h"
#include "validate/formats/formats.h"

struct material {
    struct arena *arena;
    const struct publication *publication;
    const struct prompt_format *format;
    const struct report *reports;
};

static void write_card(FILE *out, const struct material *material) {
    readme_write(out, material->arena, material->publication, material->format);
}

static void write_plot(FILE *out, const struct material *material) {
    plot_write(out, material->publication);
}

static void write_modelfile(FILE *out, const struct material *material) {
    const struct publication *publication = material->publication;
    if (publication->recommended->file_count > 1) {
        fputs("# Ollama loads no split set: join it with `gguf merge`, and name the result.\n",
              out);
    }
    struct modelfile modelfile = {publication->recommended->file, publication->projector,
                                  publication->metadata, material->format};
    modelfile_write(out, material->arena, &modelfile);
}

static void write_html(FILE *out, const struct material *material) {
    reports_write_html(out, material->reports, material->publication->edition_count);
}

static void write_json(FILE *out, const struct material *material) {
    size_t count = material->publication->edition_count;
    cJSON *report = reports_json(material->arena, material->reports, count, true);
    fprintf(out, "%s\n", json_print(material->arena, report));
}

static const struct document {
    const char *name;
    void (*write)(FILE *out, const struct material *material);
    bool needs_divergence;
} documents[] = {
    {"README.md", write_card, false},      {PLOT_NAME, write_plot, true},
    {"Modelfile", write_modelfile, false}, {"report.html", write_html, false},
    {"report.json", write_json, false},
};

void documents_list(struct arena *arena, struct publication *publication, bool is_measured) {
    struct string_list *files = &publication->files;
    for (size_t index = 0; index < COUNT_OF(documents); index++) {
        if (is_measured || !documents[index].needs_divergence) {
            *arena_push(arena, files->items, files->count) = documents[index].name;
        }
    }
    // The publisher's own text may be private.
    if (is_measured && publication->has_own_text) {
        *arena_push(arena, files->items, files->count) = TEXT_NAME;
    }
}

static bool save_document(struct context *context, const char *folder,
                          const struct document *document, const struct material *material) {
    const char *path = shelf_work_path(context->arena, folder, document->name);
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
                    const struct publication *publication, const struct report *reports) {
    struct material material = {context->arena, publication, NULL, reports};
    bool ok = prompt_format_find(context, publication->metadata, &material.format);
    for (size_t index = 0; ok && index < COUNT_OF(documents); index++) {
        if (publication->recommended->behaviour != NULL || !documents[index].needs_divergence) {
            ok = save_document(context, folder, &documents[index], &material);
        }
    }
    return ok;
}
