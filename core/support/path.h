// File names.
#pragma once

#include <string.h>

// The files that lie beside an output while it is made, named by adding these (docs/output.md).
#define PARTIAL_ENDING ".partial"
#define JOURNAL_ENDING ".journal"
#define REPLACED_ENDING ".replaced"
#define ACTIVATIONS_ENDING ".activations"
#define LEDGER_ENDING ".ledger"
#define RECEIPT_ENDING ".receipt"

// What follows the last slash: "" for "folder/". C's basename differs between systems.
static inline const char *path_file_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash == NULL ? path : slash + 1;
}
