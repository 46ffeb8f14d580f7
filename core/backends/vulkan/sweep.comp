// Error feedback's sweep for Vulkan. Both bindings are the workspace.
#define INGOT_GLSL
#include "core/backends/sweep_launch.h"

layout(local_size_x = SWEEP_GROUP_THREADS) in;
layout(push_constant) uniform arguments { sweep_launch pushed_launch; };
layout(binding = 0) buffer word_buffer { int workspace_words[]; };
layout(binding = 1) buffer quad_buffer { vec4 workspace_quads[]; };

#define workspace int
#define quad vec4
#define multiply_add(a, b, c) ((a) * (b) + (c))
#define word_at(memory, index) workspace_words[index]
#define quad_at(memory, index) workspace_quads[index]

#include "core/backends/sweep_kernel.h"

void main() {
    sweep_panel(0, pushed_launch, int(gl_WorkGroupID.x), int(gl_LocalInvocationID.x));
}
