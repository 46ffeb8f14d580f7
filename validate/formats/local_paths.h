// A report may be published, and should not tell where its maker keeps things.
#pragma once

#include "validate/report.h"

// The last part of an absolute path; any other name as it is.
const char *name_without_folder(const char *name);

// Takes the folders of absolute paths out of the reports' names and messages. Files of one name
// keep as many folders as tell them apart.
void reports_hide_folders(struct report *reports, size_t count);
