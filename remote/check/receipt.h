// A `--part` run reads only some of each source file, so it cannot check a hash. It leaves a
// receipt for the blocks that it read, PART.receipt, and the step that closes the set holds every
// receipt to a reading of the whole source:
//
//     {"version": 1, "files": [{"name": "hf://org/model@COMMIT/path",
//                               "runs": [[FIRST BLOCK, END BLOCK, "CHECKSUM"], ...]}, ...]}
#pragma once

#include "core/tensors/model.h"

// Checks the receipts that lie beside the files of a set, if any do, and removes those that hold.
bool receipts_check(struct context *context, const struct model *set);
