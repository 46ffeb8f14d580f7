// With levels q fixed for values x and weights w, the weighted squared error at a scale s is
// sum(w x x) + s * (s * square - 2 * cross). The first term is the same for all, and is left out.
#pragma once

#include "core/kernels/lanes.h"

STRUCT(parabola) {
    lane cross;  // sum(w x q)
    lane square; // sum(w q q)
};

OPERATION parabola make_parabola(lane cross, lane square) {
    parabola made;
    made.cross = cross;
    made.square = square;
    return made;
}

#define flat_parabola() make_parabola(splat(0.0F), splat(0.0F))

OPERATION parabola parabola_sum(parabola a, parabola b) {
    return make_parabola(a.cross + b.cross, a.square + b.square);
}

OPERATION parabola select_parabola(mask chosen, parabola a, parabola b) {
    return make_parabola(select(chosen, a.cross, b.cross), select(chosen, a.square, b.square));
}

OPERATION lane error_at(parabola fit, lane scale) {
    return scale * (scale * fit.square - (fit.cross + fit.cross));
}

// The scale of least error.
OPERATION lane vertex_of(parabola fit) {
    return divide(fit.cross, fit.square);
}
