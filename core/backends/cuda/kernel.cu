// One type's kernels for CUDA; the build names the type in KERNEL_FILE.
#include "core/backends/gpu_launch.h"

struct gpu_memory {
    const int *source;
    const int *importance;
    int *result;
};

#define read_source(memory, index) __ldg((memory).source + (index))
#define read_importance(memory, index) __ldg((memory).importance + (index))
#define write_result(memory, index, word) ((memory).result[index] = (word))

#include "core/backends/gpu_kernel.h"

extern "C" __global__ void __launch_bounds__(GPU_GROUP_THREADS)
    encode_blocks(gpu_memory memory, gpu_launch launch) {
    int index = blockIdx.x * GPU_GROUP_THREADS + threadIdx.x;
    if (index < launch.blocks) {
        block_state block;
        encode_on_gpu(memory, launch, index, &block);
    }
}

extern "C" __global__ void __launch_bounds__(GPU_GROUP_THREADS)
    decode_blocks(gpu_memory memory, gpu_launch launch) {
    int index = blockIdx.x * GPU_GROUP_THREADS + threadIdx.x;
    if (index < launch.blocks) {
        block_state block;
        decode_on_gpu(memory, index, &block);
    }
}
