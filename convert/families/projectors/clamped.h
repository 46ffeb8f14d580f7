// Gemma 4's towers may clamp what enters and leaves each matrix, to bounds stored beside it.
#pragma once

#define BOUND(name, source, bound, clamps, count)                                                  \
    { name bound, source bound, .when = (clamps), .shape = "1", .layers = (count), .bare = true }

// The tensor rules of a matrix and of its bounds, in `count` layers.
#define CLAMPED(name, source, sizes, clamps, count)                                                \
    {name, source, .shape = (sizes), .layers = (count)},                                           \
        BOUND(name, source, ".input_min", clamps, count),                                          \
        BOUND(name, source, ".input_max", clamps, count),                                          \
        BOUND(name, source, ".output_min", clamps, count),                                         \
        BOUND(name, source, ".output_max", clamps, count)
