// For SSE2 and NEON: four lanes, and no gather instruction.
#pragma once

#define LANE_NUMBERS ((ilane){0, 1, 2, 3})

OPERATION ilane native_look_up(const void *table, int count, ilane index) {
    typedef int32_t __attribute__((may_alias)) entry;
    const entry *entries = table;
    (void)count;
    return (ilane){entries[index[0]], entries[index[1]], entries[index[2]], entries[index[3]]};
}
