// What simd.h needs from NEON on aarch64.
#pragma once

#include <arm_neon.h>

#include "core/kernels/lanes/four.h"

#define native_minimum(a, b) ((lane)vminq_f32((float32x4_t)(a), (float32x4_t)(b)))
#define native_maximum(a, b) ((lane)vmaxq_f32((float32x4_t)(a), (float32x4_t)(b)))
#define native_iminimum(a, b) ((ilane)vminq_s32((int32x4_t)(a), (int32x4_t)(b)))
#define native_imaximum(a, b) ((ilane)vmaxq_s32((int32x4_t)(a), (int32x4_t)(b)))
#define native_round(x) ((lane)vrndnq_f32((float32x4_t)(x)))
#define native_nearest(x) ((ilane)vcvtnq_s32_f32((float32x4_t)(x)))

OPERATION bool any_lane(mask chosen) {
    return vmaxvq_u32((uint32x4_t)chosen) != 0;
}
