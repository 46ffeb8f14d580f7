// Chooses how a matrix is rounded, by trying some of its rows on the vectors that were held back.
//
// Feedback and aim both fit the calibration text, and with too little of it they fit its accidents.
// The cure is to shrink the Hessian toward its diagonal, by an amount that depends on the model,
// the text and the type. So the choices compete: importance alone, feedback, and feedback with aim.
// The winner is the one whose outputs lie nearest the source's on text that none of them has seen.
//
// With n columns and t vectors, the odds of the diagonal are c n / t, and a level picks c. Each
// level costs a factorisation, so only some matrices search; the rest take the last one found.
// Given ample text, those are not even tried, unless a few huge activations dominate their Hessian.
#pragma once

#include "calibrate/full/rounding.h"

// Chooses the method, and writes the rows by it.
bool search_and_write(const struct rounder *rounder, const struct rounding *rounding,
                      struct error *error);
