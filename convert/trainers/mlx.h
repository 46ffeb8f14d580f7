// MLX saves a model in the layout in which it runs it.
#pragma once

#include "convert/containers/tensor_set.h"
#include "core/support/json.h"

// Puts such tensors back as transformers saves them, and changes no others. It goes by their names
// and shapes, as MLX itself does, since a file's own mark is lost when it is saved again.
bool mlx_restore_layout(struct context *context, const cJSON *config, struct tensor_set *set);
