// One type's encoder, or with DECODER its decoder, for Vulkan; the build names the type in
// KERNEL_FILE. The C preprocessor runs first, and the build puts the #version line before this.
#define INGOT_GLSL
#include "core/backends/gpu_launch.h"

layout(local_size_x = GPU_GROUP_THREADS) in;
layout(push_constant) uniform arguments { gpu_launch pushed_launch; };
layout(binding = 0) readonly restrict buffer source_buffer { int source_words[]; };
layout(binding = 1) readonly restrict buffer importance_buffer { int importance_words[]; };
layout(binding = 2) writeonly restrict buffer result_buffer { int result_words[]; };
layout(binding = 3) readonly restrict buffer table_buffer { int table_words[]; };

// The build adds this to the start of loops that should stay loops.
int unknown_zero() {
    return pushed_launch.effort >> 8;
}

#define gpu_memory int
#define read_source(memory, index) source_words[index]
#define read_importance(memory, index) importance_words[index]
#define write_result(memory, index, word) (result_words[index] = (word))

#include "core/backends/gpu_kernel.h"

void main() {
    int index = int(gl_GlobalInvocationID.x);
    if (index < pushed_launch.blocks) {
#ifdef DECODER
        decode_on_gpu(0, index, 0);
#else
        encode_on_gpu(0, pushed_launch, index, 0);
#endif
    }
}
