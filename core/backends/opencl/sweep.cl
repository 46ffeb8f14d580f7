// Error feedback's sweep for OpenCL.
#include "core/kernels/lanes/opencl.h"

#include "core/backends/sweep_launch.h"

typedef struct sweep_launch sweep_launch;
typedef __global int *workspace;
#define quad float4

#define multiply_add(a, b, c) ((a) * (b) + (c))
#define word_at(memory, index) (memory)[index]
#define quad_at(memory, index) ((__global quad *)(memory))[index]

#include "core/backends/sweep_kernel.h"

__kernel __attribute__((reqd_work_group_size(SWEEP_GROUP_THREADS, 1, 1))) void
sweep(workspace memory, sweep_launch launch) {
    sweep_panel(memory, launch, get_group_id(0), get_local_id(0));
}
