// How much error is too much. Importance and error feedback both trade plain error for error that
// matters, so the limits lie well above what a type typically gives, and below the 1 of zeros and
// the 1.4 of unrelated values.
#include <math.h>

#include "core/backends/feedback_order.h"
#include "validate/checks.h"

#define DEFAULT_RATIO 4.0
// Where a few inputs dwarf the rest, feedback moves the other weights far to make up for them.
#define FEEDBACK_RATIO 12.0
#define DEFAULT_CAP 0.95
#define STRETCH_FACTOR 2.5
#define STRETCH_CAP 1.2

static double type_limit(const struct type *type, struct error_limits limits) {
    if (limits.ratio > 0) {
        return limits.ratio * type->typical_error;
    }
    bool has_feedback = limits.has_feedback && feedback_serves(type, true);
    return fmin((has_feedback ? FEEDBACK_RATIO : DEFAULT_RATIO) * type->typical_error, DEFAULT_CAP);
}

double tensor_error_limit(const struct type *type, struct error_limits limits) {
    double limit = type_limit(type, limits);
    return limits.absolute > 0 ? fmin(limit, limits.absolute) : limit;
}

// A user's lower limits are for whole tensors: a few rows vary too much to be held to them.
double stretch_error_limit(const struct type *type, struct error_limits limits) {
    struct error_limits defaults = {.has_feedback = limits.has_feedback};
    double limit = fmax(type_limit(type, limits), type_limit(type, defaults));
    return fmax(fmin(STRETCH_FACTOR * limit, STRETCH_CAP), limit);
}
