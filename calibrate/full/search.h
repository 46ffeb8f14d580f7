// Chooses how a matrix is rounded, by trying some of its rows on the vectors that were held back.
//
// Feedback and aim both fit the calibration text, and with too little of it they fit its accidents.
// The cure is to shrink the Hessian toward its diagonal, by an amount that depends on the model,
// the text and the type. So the choices compete: importance alone, feedback, and feedback with aim.
// The winner is the one whose outputs lie nearest the source's on text that none of them has seen.
//
// With n columns and t vectors, the odds of the diagonal are c n / t, and a level picks c. Each
// level costs a factorisation, so only some matrices search; the rest take the last one found.
#pragma once

#include "calibrate/full/rounding.h"

#define SEARCH_ROWS 64

struct method {
    bool has_feedback; // the rounder's factoring is then made for it
    bool aims;
};

double shrinkage_at(const struct moments *moments, int32_t level);

// Overwrites the rounder's batch.
bool search_method(const struct rounder *rounder, const struct rounding *rounding,
                   struct method *method, struct error *error);
