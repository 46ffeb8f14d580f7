#pragma once

#include <string.h>

// What follows the last slash: "" for "folder/". C's basename differs between systems.
static inline const char *path_file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash == NULL ? path : slash + 1;
}
