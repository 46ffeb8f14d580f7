#include "run/provenance.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "core/version.h"
#include "remote/names.h"

#define COMMIT_DIGITS 40
#define SNAPSHOTS "/snapshots/"

struct origin {
    const char *repo;   // or NULL
    const char *commit; // or NULL
};

// The part of a path that follows `mark`, or NULL.
static const char *part_after(struct arena *arena, const char *path, const char *mark) {
    const char *found = strstr(path, mark);
    if (found == NULL) {
        return NULL;
    }
    found += strlen(mark);
    return arena_copy(arena, found, strcspn(found, "/"));
}

static struct origin origin_of(struct arena *arena, const struct model *model,
                               const struct folder *folder) {
    const char *pinned = folder != NULL ? folder->pinned_name : model->sources[0]->pinned_name;
    if (pinned != NULL) {
        const char *repo = pinned + strlen("hf://");
        return (struct origin){arena_copy(arena, repo, strcspn(repo, "@")),
                               part_after(arena, repo, "@")};
    }
    if (folder == NULL) {
        const struct metadata *keys = &model->metadata;
        return (struct origin){metadata_string(keys, SOURCE_REPO_KEY, NULL),
                               metadata_string(keys, SOURCE_COMMIT_KEY, NULL)};
    }
    char path[PATH_MAX];
    bool is_snapshot = folder->repo_id != NULL && realpath(folder->name, path) != NULL;
    return (struct origin){folder->repo_id,
                           is_snapshot ? part_after(arena, path, SNAPSHOTS) : NULL};
}

void provenance_record(struct arena *arena, struct model *model, const struct folder *folder,
                       const char *repo) {
    struct metadata *keys = &model->metadata;
    struct origin origin = origin_of(arena, model, folder);
    if (repo != NULL && !equals(repo, origin.repo)) {
        origin = (struct origin){repo, NULL};
    }
    if (origin.repo != NULL) {
        metadata_set_string(arena, keys, SOURCE_REPO_KEY, origin.repo);
    }
    if (is_hex(origin.commit, COMMIT_DIGITS)) {
        metadata_set_string(arena, keys, SOURCE_COMMIT_KEY, origin.commit);
    } else {
        metadata_remove(arena, keys, SOURCE_COMMIT_KEY);
    }
    metadata_set_string(arena, keys, TOOL_KEY, "Ingot " INGOT_VERSION);
}
