// One row for each tensor type, in the order of the numbers that files hold:
//
//   TYPE(name, number, the fields of `struct type`)
//
// A quantized type also has a kernel, core/kernels/types/<name>.h. types.h reads these rows for the
// ids, and types.c for the rest, with the macros that they use.
// clang-format off
TYPE(F32, 0, SCALARS(KIND_FLOAT, 4), .typical_error = 2e-07F, .largest_value = FLT_MAX,
     .is_cheap = true)
TYPE(F16, 1, SCALARS(KIND_FLOAT, 2), .typical_error = 0.00021F, .error_floor = 6e-08F,
     .largest_value = F16_MAX, .is_cheap = true)
TYPE(Q4_0, 2, BLOCKS(32, 18), ERROR(0.086F), .largest_value = F16_MAX, .encoding_cost = 2,
     SCALES(0, 1), .has_big_endian_blocks = true)
TYPE(Q4_1, 3, BLOCKS(32, 20), ERROR(0.078F), .largest_value = F16_MAX, .encoding_cost = 2,
     SCALES(0, 2))
TYPE(Q5_0, 6, BLOCKS(32, 22), ERROR(0.043F), .largest_value = F16_MAX, .encoding_cost = 2,
     SCALES(0, 1))
TYPE(Q5_1, 7, BLOCKS(32, 24), ERROR(0.038F), .largest_value = F16_MAX, .encoding_cost = 2,
     SCALES(0, 2))
TYPE(Q8_0, 8, BLOCKS(32, 34), ERROR(0.0054F), .largest_value = 127 * F16_MAX, .is_cheap = true,
     SCALES(0, 1), .has_big_endian_blocks = true)
TYPE(Q2_K, 10, BLOCKS(256, 84), ERROR(0.29F), .largest_value = F16_MAX, .encoding_cost = 5,
     SCALES(80, 2), .fallback = TYPE_Q4_0)
TYPE(Q3_K, 11, BLOCKS(256, 110), ERROR(0.15F), .largest_value = F16_MAX, .encoding_cost = 5,
     SCALES(108, 1), .fallback = TYPE_Q4_0)
TYPE(Q4_K, 12, BLOCKS(256, 144), ERROR(0.072F), .largest_value = F16_MAX, .encoding_cost = 5,
     SCALES(0, 2), .fallback = TYPE_Q5_0, .has_big_endian_blocks = true)
TYPE(Q5_K, 13, BLOCKS(256, 176), ERROR(0.036F), .largest_value = F16_MAX, .encoding_cost = 5,
     SCALES(0, 2), .fallback = TYPE_Q5_1)
TYPE(Q6_K, 14, BLOCKS(256, 210), ERROR(0.018F), .largest_value = F16_MAX, .encoding_cost = 5,
     SCALES(208, 1), .fallback = TYPE_Q8_0, .has_big_endian_blocks = true)
TYPE(IQ2_XXS, 16, BLOCKS(256, 66), ERROR(0.35F), .largest_value = F16_MAX, .encoding_cost = 40,
     SCALES(0, 1), .fallback = TYPE_IQ4_NL, .needs_importance = true)
TYPE(IQ2_XS, 17, BLOCKS(256, 74), ERROR(0.3F), .largest_value = F16_MAX, .encoding_cost = 40,
     SCALES(0, 1), .fallback = TYPE_IQ4_NL, .needs_importance = true)
TYPE(IQ3_XXS, 18, BLOCKS(256, 98), ERROR(0.21F), .largest_value = F16_MAX, .encoding_cost = 40,
     SCALES(0, 1), .fallback = TYPE_IQ4_NL, .needs_importance = true)
TYPE(IQ1_S, 19, BLOCKS(256, 50), ERROR(0.5F), .largest_value = F16_MAX, .encoding_cost = 40,
     SCALES(0, 1), .fallback = TYPE_IQ4_NL, .needs_importance = true)
TYPE(IQ4_NL, 20, BLOCKS(32, 18), ERROR(0.076F), .largest_value = F16_MAX, .encoding_cost = 8,
     SCALES(0, 1))
TYPE(IQ3_S, 21, BLOCKS(256, 110), ERROR(0.17F), .largest_value = F16_MAX, .encoding_cost = 40,
     SCALES(0, 1), .fallback = TYPE_IQ4_NL)
TYPE(IQ2_S, 22, BLOCKS(256, 82), ERROR(0.27F), .largest_value = F16_MAX, .encoding_cost = 40,
     SCALES(0, 1), .fallback = TYPE_IQ4_NL, .needs_importance = true)
TYPE(IQ4_XS, 23, BLOCKS(256, 136), ERROR(0.077F), .largest_value = F16_MAX, .encoding_cost = 8,
     SCALES(0, 1), .fallback = TYPE_IQ4_NL)
TYPE(I8, 24, SCALARS(KIND_OPAQUE, 1))
TYPE(I16, 25, SCALARS(KIND_OPAQUE, 2))
TYPE(I32, 26, SCALARS(KIND_OPAQUE, 4))
TYPE(I64, 27, SCALARS(KIND_OPAQUE, 8))
TYPE(F64, 28, SCALARS(KIND_OPAQUE, 8))
TYPE(IQ1_M, 29, BLOCKS(256, 56), ERROR(0.47F), .largest_value = F16_MAX, .encoding_cost = 40,
     .fallback = TYPE_IQ4_NL, .needs_importance = true)
TYPE(BF16, 30, SCALARS(KIND_FLOAT, 2), .typical_error = 0.0017F, .largest_value = 0x1.FEp127F,
     .is_cheap = true)
TYPE(TQ1_0, 34, BLOCKS(256, 54), ERROR(0.81F), .largest_value = F16_MAX, .is_cheap = true,
     SCALES(52, 1), .fallback = TYPE_Q4_0, .needs_weights = "ternary")
TYPE(TQ2_0, 35, BLOCKS(256, 66), ERROR(0.81F), .largest_value = F16_MAX, .is_cheap = true,
     SCALES(64, 1), .fallback = TYPE_Q4_0, .needs_weights = "ternary")
TYPE(MXFP4, 39, BLOCKS(32, 17), ERROR(0.115F), .largest_value = F16_MAX, .encoding_cost = 5,
     .has_big_endian_blocks = true)
TYPE(NVFP4, 40, BLOCKS(64, 36), .typical_error = 0.1F, .error_floor = 0.002F,
     .largest_value = 6 * 448, .encoding_cost = 5, .fallback = TYPE_Q4_0,
     .has_big_endian_blocks = true)
TYPE(Q1_0, 41, BLOCKS(128, 18), ERROR(0.6F), .largest_value = F16_MAX, .is_cheap = true,
     SCALES(0, 1), .fallback = TYPE_Q4_0, .needs_weights = "binary")
TYPE(Q2_0, 42, BLOCKS(64, 18), ERROR(0.4F), .largest_value = F16_MAX, .encoding_cost = 5,
     SCALES(0, 1), .fallback = TYPE_Q4_0)
TYPE(F8_E4M3, 43, BLOCKS(1, 1), .typical_error = 0.027F, .error_floor = 0.001F,
     .largest_value = 448, .is_cheap = true)
