#include "validate/formats/local_paths.h"

#include <string.h>

// The shortest end of an absolute path that no other file's has.
static const char *distinct_tail(const char *path, const struct report *reports, size_t count) {
    const char *tail = path + strlen(path);
    for (bool is_shared = true; is_shared && tail > path;) {
        do {
            tail--;
        } while (*tail != '/');
        is_shared = tail[strspn(tail, "/.")] == '\0';
        for (size_t index = 0; index < count; index++) {
            const char *other = reports[index].name;
            is_shared = is_shared || (!equals(other, path) && ends_with(other, tail));
        }
    }
    return tail + 1;
}

const char *name_without_folder(const char *name) {
    return name[0] == '/' ? distinct_tail(name, NULL, 0) : name;
}

static void hide_folder(struct report *report, const char *path, const char *tail) {
    const char *folder = arena_copy(report->arena, path, (size_t)(tail - path));
    for (size_t index = 0; strlen(folder) > 1 && index < report->finding_count; index++) {
        struct finding *finding = &report->findings[index];
        finding->message = text_replace(report->arena, finding->message, folder, "");
    }
}

void reports_hide_folders(struct report *reports, size_t count) {
    const char **tails = arena_new(reports->arena, const char *, count);
    for (size_t index = 0; index < count; index++) {
        const char *name = reports[index].name;
        tails[index] = name[0] == '/' ? distinct_tail(name, reports, count) : name;
    }
    for (struct report *report = reports; report < reports + count; report++) {
        const char *name = report->name;
        const char *source = report->source_name != NULL ? report->source_name : "";
        const char *source_tail = name_without_folder(source);
        report->name = tails[report - reports];
        report->source_name = report->source_name != NULL ? source_tail : NULL;
        // One folder may lie inside the other, so the longer goes first.
        if (source_tail - source > report->name - name) {
            hide_folder(report, source, source_tail);
        }
        hide_folder(report, name, report->name);
        hide_folder(report, source, source_tail);
    }
}
