// Gives a schedule's buffers their memory, before the model runs. Layers repeat, so a buffer takes
// over the memory of an earlier one of its size, and the whole is about one layer's worth.
#pragma once

#include "calibrate/quick/schedule.h"

// Sorts the buffers by their first stages, and sets their data. FAULT_INPUT above 8 GiB in all.
bool buffers_place(struct context *context, struct schedule *schedule);
