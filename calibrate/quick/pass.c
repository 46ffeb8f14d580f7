#include "calibrate/quick/pass.h"

#include "calibrate/runtime/backends.h"

bool pass_compute(struct pass *pass, const struct step *step, struct error *error) {
    if (is_plain_product(step->node)) {
        return multiply_activations(pass->stage_arena, pass->device, step->node, &pass->work,
                                    error);
    }
    if (backends_compute(step->node, &pass->work, error)) {
        return true;
    }
    error_append(error, "; --calibrate off does without running the model");
    return fail_within(error, "calibrating %s", step->node->name);
}
