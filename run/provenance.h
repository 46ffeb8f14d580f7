// Keys that say where a file came from. They hold no local path, date or machine, so one source
// gives the same bytes from run to run.
#pragma once

#include "core/tensors/model.h"

#define SOURCE_REPO_KEY "general.source.huggingface.repository"
#define SOURCE_COMMIT_KEY "general.source.huggingface.commit"
#define TOOL_KEY "general.tool"

// Sets them in the model, whose `folder` is NULL if it is a GGUF file. The repo and commit are
// known for a name on the Hub and for a snapshot in its cache, and a local GGUF file keeps those
// that it has. `repo`, unless NULL, is the user's word on the repo; a commit of any other is then
// left out.
void provenance_record(struct arena *arena, struct model *model, const struct folder *folder,
                       const char *repo);
