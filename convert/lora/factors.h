// Takes a model's tensor that is made of low-rank sums apart again, into the pair of a GGUF
// adapter.
//
// A family may slice, reorder and transpose a matrix. Whatever it does to the rows of a sum, it
// must do to the rows of the left factor, and whatever it does to the columns, to the columns of
// the right one. So each view of a sum is split into its axes over rows and its axes over columns.
#pragma once

#include "core/tensors/model.h"

// As pieces of [matrices, rank, columns] and of [matrices, rows, rank].
struct factors {
    struct piece *a; // one for each matrix
    size_t a_count;
    struct piece *b;
    size_t b_count;
    int64_t rank;
};

// False if no single pair can adapt the tensor. The runtime scales a product by `alpha` / rank.
bool factors_find(struct arena *arena, const struct tensor *tensor, float alpha,
                  struct factors *factors);
