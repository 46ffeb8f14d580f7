// Error feedback's sweep for OpenCL.
#include "core/kernels/lanes/opencl.h"

#include "core/backends/sweep_launch.h"

typedef struct sweep_launch sweep_launch;
#define quad float4

// Only an entry point may declare the memory of a work-group, so it travels with the workspace.
STRUCT(workspace) {
    __global int *words;
    __local quad (*errors)[SWEEP_PANEL];
};

#define passed_errors (memory.errors)
#define wait_for_group() barrier(CLK_LOCAL_MEM_FENCE)
#define multiply_add(a, b, c) ((a) * (b) + (c))
#define word_at(memory, index) (memory).words[index]
#define quad_at(memory, index) ((__global quad *)(memory).words)[index]

#include "core/backends/sweep_kernel.h"

__kernel __attribute__((reqd_work_group_size(SWEEP_QUADS * SWEEP_PANEL, 1, 1))) void
sweep(__global int *words, sweep_launch launch) {
    __local quad errors[SWEEP_QUADS][SWEEP_PANEL];
    workspace memory = {words, errors};
    sweep_panel(memory, launch, get_group_id(0), get_local_id(0));
}
