// What torch.save writes, in its ZIP and its legacy form.
#pragma once

#include "convert/containers/tensor_set.h"

// Adds the file's tensors to `set`. The pickle is read as data and never run.
bool torch_read(struct context *context, struct bytes *file, struct tensor_set *set);
