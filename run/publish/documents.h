// The small files of a publication: the card, its plot, the Modelfile and the reports.
#pragma once

#include "run/publish/publication.h"

// Adds their names to the publication's files.
void documents_list(struct arena *arena, struct publication *publication);

// Writes them in the folder's staging folder.
bool documents_save(struct context *context, const char *folder,
                    const struct publication *publication);
