// One type's kernels for OpenCL; the build names the type in KERNEL_FILE.
#include "core/kernels/lanes/opencl.h"

#include "core/backends/gpu_launch.h"

typedef struct gpu_launch gpu_launch;

STRUCT(gpu_memory) {
    __global const int *source;
    __global const int *importance;
    __global int *result;
};

#define read_source(memory, index) (memory).source[index]
#define read_importance(memory, index) (memory).importance[index]
#define write_result(memory, index, word) ((memory).result[index] = (word))

#include "core/backends/gpu_kernel.h"

#define ENTRY(name)                                                                                \
    __kernel __attribute__((reqd_work_group_size(GPU_GROUP_THREADS, 1, 1))) void name(             \
        __global const int *restrict source, __global const int *restrict importance,              \
        __global int *restrict result, gpu_launch launch)

ENTRY(encode_blocks) {
    gpu_memory memory = {source, importance, result};
    int index = get_global_id(0);
    if (index < launch.blocks) {
        block_state block;
        encode_on_gpu(memory, launch, index, &block);
    }
}

ENTRY(decode_blocks) {
    gpu_memory memory = {source, importance, result};
    int index = get_global_id(0);
    if (index < launch.blocks) {
        block_state block;
        decode_on_gpu(memory, index, &block);
    }
}
