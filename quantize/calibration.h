// Calibration files: GGUF importance files (importance_file.c) of general.type "calibration", with
// more in them. For a tensor NAME whose rows have n values, and of whose matrices f have a factor:
//
//     NAME.which    I32  [f]            those matrices' numbers, rising
//     NAME.order    I32  [n, f]         as in core/tensors/factor.h
//     NAME.factor   BF16 [values, f]    likewise
//     NAME.pivots   F32  [n, f]         likewise; older files have none
//     NAME.costs    F32  [types]        by ggml's type id: the KL divergence that the type would
//                                       cause in this tensor alone, or a negative number
//
// A tensor that shares its input with another has, in place of the first four, the string key
// calibration.input_of.NAME, which names the other.
#pragma once

#include "core/tensors/model.h"

#define CALIBRATION_TYPE "calibration"
#define CALIBRATION_VERSION_KEY "calibration.version"
#define CALIBRATION_VERSION 1
#define SHARED_INPUT_PREFIX "calibration.input_of."
#define SUMS_SUFFIX ".in_sum2"
#define COUNTS_SUFFIX ".counts"
#define MATRICES_SUFFIX ".which"
#define ORDER_SUFFIX ".order"
#define FACTOR_SUFFIX ".factor"
#define PIVOTS_SUFFIX ".pivots"
#define COSTS_SUFFIX ".costs"

// In a model: true if any of its tensors was rounded with error feedback.
#define FEEDBACK_KEY "quantize.feedback"

// In a model that was calibrated as it streamed: "quick". Keys that start with this one say more.
#define CALIBRATION_KEY "quantize.calibration"

#define UNKNOWN_COST (-1.0F)

// Sets `*is_calibration`. Refuses a version that this program does not know.
bool calibration_check(const struct model *file, bool *is_calibration, struct error *error);

// Sets `*factors` to one for each of the matrices of the entry `name`, or to NULL if none has any.
// Reads and checks their orders and pivots; their coefficients stay in the file. The first has
// pivots if any has, even if it has no order.
bool calibration_factors(struct context *context, const struct model *file, const char *name,
                         int64_t columns, int64_t matrix_count, const struct factor **factors);

// Each cost is finite and not negative, or UNKNOWN_COST.
bool calibration_costs(struct context *context, const struct model *file, const char *name,
                       float costs[TYPE_ID_END]);
