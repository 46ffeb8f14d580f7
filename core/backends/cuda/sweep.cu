// Error feedback's sweep for CUDA.
#include "core/backends/sweep_launch.h"

typedef int *workspace;
typedef float4 quad;

#define multiply_add __fmaf_rn
#define word_at(memory, index) (memory)[index]
#define quad_at(memory, index) ((quad *)(memory))[index]

#include "core/backends/sweep_kernel.h"

extern "C" __global__ void __launch_bounds__(SWEEP_GROUP_THREADS)
    sweep(workspace memory, sweep_launch launch) {
    sweep_panel(memory, launch, blockIdx.x, threadIdx.x);
}
