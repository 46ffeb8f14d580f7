// Checkpoints whose matrices are stored rotated, as `hadamard_packing.json` describes.
#pragma once

#include "convert/families/engine/scope.h"

// Marks the sources that the manifest lists, if there is one.
void rotation_mark_sources(struct scope *scope);

// Once the model has its tensors: writes the keys by which the runtime undoes the rotation, or adds
// a problem.
void rotation_write_keys(struct scope *scope, struct model *model);
