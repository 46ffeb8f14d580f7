// The arguments of a GPU kernel, as C and the three GPU languages all read them.
#pragma once

#define GPU_GROUP_THREADS 64

struct gpu_launch {
    int blocks;
    int source_type;       // an enum type_id
    int effort;            // an enum effort
    int importance_blocks; // importance repeats after this many blocks; 0 if there is none
};
