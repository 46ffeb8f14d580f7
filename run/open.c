#include "run/open.h"

#include <string.h>
#include <sys/stat.h>

#include "gguf/format.h"
#include "gguf/reader.h"
#include "remote/remote.h"

struct bytes *open_bytes(struct context *context, const char *name) {
    return is_remote_name(name) ? remote_open_bytes(context, name) : bytes_open_file(context, name);
}

static bool looks_like_repo_id(const char *name) {
    const char *slash = strchr(name, '/');
    return slash != NULL && slash != name && name[0] != '.' && strchr(slash + 1, '/') == NULL;
}

struct folder *open_folder(struct context *context, const char *name, bool is_remote) {
    if (is_remote || is_remote_name(name)) {
        return remote_open_folder(context, name);
    }
    struct stat status;
    bool exists = stat(name, &status) == 0;
    if (exists && !S_ISDIR(status.st_mode)) {
        error_set(context->error, FAULT_INPUT, "%s: is a file; %s", name,
                  ends_with(name, ".gguf") ? "to change a GGUF file's type, use quantize"
                                           : "name the folder that holds config.json");
        return NULL;
    }
    struct folder *folder = folder_open_directory(context, name);
    if (folder == NULL && !exists && looks_like_repo_id(name)) {
        error_append(context->error, "; for a Hugging Face repo, write hf://%s", name);
    }
    return folder;
}

static struct bytes *open_sibling(struct context *context, const char *name, void *user) {
    (void)user;
    return open_bytes(context, name);
}

bool open_gguf(struct context *context, const char *name, struct model *model) {
    struct bytes *first = open_bytes(context, name);
    struct sibling_opener siblings = {.open = open_sibling, .first_name = name};
    return first != NULL && gguf_read_model(context, first, &siblings, model);
}

bool open_gguf_alone(struct context *context, const char *name, struct model *model) {
    struct bytes *bytes = open_bytes(context, name);
    return bytes != NULL && gguf_read_model(context, bytes, NULL, model);
}

bool open_gguf_or_split(struct context *context, const char *name, struct model *model) {
    struct sibling_opener siblings = {.open = open_sibling, .first_name = name};
    return open_gguf_alone(context, name, model) &&
           (metadata_integer(&model->metadata, GGUF_SPLIT_NUMBER, 0) != 0 ||
            gguf_read_siblings(context, &siblings, model));
}

bool is_directory(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool names_gguf(const char *name) {
    struct stat status;
    if (!is_remote_name(name) && stat(name, &status) == 0) {
        return !S_ISDIR(status.st_mode);
    }
    return ends_with(name, ".gguf") || strstr(name, ".gguf?") != NULL;
}
