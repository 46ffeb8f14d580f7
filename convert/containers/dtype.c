#include "convert/containers/dtype.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/backends/device.h"

#define CAST_TO_FLOATS(function, element_type)                                                     \
    static void function(const uint8_t *elements, int64_t count, float *values) {                  \
        _Pragma("omp simd") for (int64_t index = 0; index < count; index++) {                      \
            typedef element_type unaligned __attribute__((aligned(1), may_alias));                 \
            values[index] = (float)((const unaligned *)elements)[index];                           \
        }                                                                                          \
    }

CAST_TO_FLOATS(u8_to_floats, uint8_t)
CAST_TO_FLOATS(i8_to_floats, int8_t)
CAST_TO_FLOATS(u16_to_floats, uint16_t)
CAST_TO_FLOATS(i16_to_floats, int16_t)
CAST_TO_FLOATS(u32_to_floats, uint32_t)
CAST_TO_FLOATS(i32_to_floats, int32_t)
CAST_TO_FLOATS(u64_to_floats, uint64_t)
CAST_TO_FLOATS(i64_to_floats, int64_t)
CAST_TO_FLOATS(f64_to_floats, double)

// The narrowest vectors of every processor that we run on.
typedef uint8_t bytes16 __attribute__((vector_size(16)));
typedef int16_t shorts8 __attribute__((vector_size(16)));
typedef uint16_t unsigned_shorts8 __attribute__((vector_size(16)));

struct fp8_format {
    int mantissa_bits;
    int bias;
    int largest;         // the largest magnitude code that is finite
    bool nan_is_at_0x80; // there is no negative zero
};

// The value of a code as the upper half of a float, which holds it exactly. An infinity becomes
// NaN: no output may hold either.
static inline shorts8 fp8_to_upper_halves(shorts8 code, struct fp8_format format) {
    const int shift = 7 - format.mantissa_bits;
    const shorts8 magnitude = code & 0x7F;
    shorts8 half = (magnitude << shift) + (int16_t)((127 - format.bias) << 7);
    // A subnormal code has no leading one. Each step doubles what is left of its mantissa and
    // lowers the exponent, with integers, since arithmetic on subnormal floats is slow.
    for (int step = 0; step < format.mantissa_bits; step++) {
        const shorts8 is_low = magnitude < (int16_t)(1 << (format.mantissa_bits - step));
        half += is_low & ((magnitude << (shift + step)) - 0x80);
    }
    half &= magnitude != 0;
    const shorts8 is_nan =
        format.nan_is_at_0x80 ? code == 0x80 : magnitude > (int16_t)format.largest;
    return half | (is_nan & 0x7FC0) | (shorts8)((unsigned_shorts8)(code & 0x80) << 8);
}

static inline __attribute__((always_inline)) void
fp8_convert_16(const uint8_t *elements, float *values, struct fp8_format format) {
    bytes16 codes;
    memcpy(&codes, elements, sizeof codes);
    const bytes16 none = {0};
    const bytes16 widened[2] = {
        __builtin_shufflevector(codes, none, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7,
                                23),
        __builtin_shufflevector(codes, none, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30,
                                15, 31),
    };
#pragma GCC unroll 2
    for (int part = 0; part < 2; part++) {
        const shorts8 half = fp8_to_upper_halves((shorts8)widened[part], format);
        const shorts8 low = __builtin_shufflevector((shorts8)none, half, 0, 8, 1, 9, 2, 10, 3, 11);
        const shorts8 high =
            __builtin_shufflevector((shorts8)none, half, 4, 12, 5, 13, 6, 14, 7, 15);
        memcpy(values + 8 * part, &low, sizeof low);
        memcpy(values + 8 * part + 4, &high, sizeof high);
    }
}

static inline __attribute__((always_inline)) void
fp8_to_floats(const uint8_t *elements, int64_t count, float *values, struct fp8_format format) {
    int64_t done = 0;
    for (; done + 16 <= count; done += 16) {
        fp8_convert_16(elements + done, values + done, format);
    }
    if (done < count) {
        uint8_t last_codes[16] = {0};
        float last_values[16];
        memcpy(last_codes, elements + done, (size_t)(count - done));
        fp8_convert_16(last_codes, last_values, format);
        memcpy(values + done, last_values, (size_t)(count - done) * sizeof(float));
    }
}

static void e4m3_to_floats(const uint8_t *elements, int64_t count, float *values) {
    fp8_to_floats(elements, count, values, (struct fp8_format){3, 7, 0x7E, false});
}

static void e5m2_to_floats(const uint8_t *elements, int64_t count, float *values) {
    fp8_to_floats(elements, count, values, (struct fp8_format){2, 15, 0x7B, false});
}

static void e4m3fnuz_to_floats(const uint8_t *elements, int64_t count, float *values) {
    fp8_to_floats(elements, count, values, (struct fp8_format){3, 8, 0x7F, true});
}

static void e5m2fnuz_to_floats(const uint8_t *elements, int64_t count, float *values) {
    fp8_to_floats(elements, count, values, (struct fp8_format){2, 16, 0x7F, true});
}

static void e8m0_to_floats(const uint8_t *elements, int64_t count, float *values) {
    for (int64_t index = 0; index < count; index++) {
        const uint32_t code = elements[index];
        // The top mantissa bit makes the subnormal 2^-127 of code 0, and the NaN of code 255.
        const uint32_t bits = code << 23 | (code == 0 || code == 255 ? 1U << 22 : 0);
        memcpy(&values[index], &bits, sizeof bits);
    }
}

static void unreadable_to_floats(const uint8_t *elements, int64_t count, float *values) {
    (void)elements;
    for (int64_t index = 0; index < count; index++) {
        values[index] = NAN;
    }
}

#define DTYPE(dtype_id, dtype_kind, ...)                                                           \
    [DTYPE_##dtype_id] = {DTYPE_##dtype_id, DTYPE_IS_##dtype_kind, __VA_ARGS__}

// Columns: safetensors name, bits, ONNX number, PyTorch dtype, PyTorch storage class, decoder.
const struct dtype dtypes[DTYPE_END] = {
    DTYPE(BOOL, INTEGER, "BOOL", 8, 9, "bool", "BoolStorage", u8_to_floats),
    DTYPE(U8, INTEGER, "U8", 8, 2, "uint8", "ByteStorage", u8_to_floats),
    DTYPE(I8, INTEGER, "I8", 8, 3, "int8", "CharStorage", i8_to_floats),
    DTYPE(U16, INTEGER, "U16", 16, 4, "uint16", NULL, u16_to_floats),
    DTYPE(I16, INTEGER, "I16", 16, 5, "int16", "ShortStorage", i16_to_floats),
    DTYPE(U32, INTEGER, "U32", 32, 12, "uint32", NULL, u32_to_floats),
    DTYPE(I32, INTEGER, "I32", 32, 6, "int32", "IntStorage", i32_to_floats),
    DTYPE(U64, INTEGER, "U64", 64, 13, "uint64", NULL, u64_to_floats),
    DTYPE(I64, INTEGER, "I64", 64, 7, "int64", "LongStorage", i64_to_floats),
    DTYPE(F16, FLOAT, "F16", 16, 10, "float16", "HalfStorage", NULL),
    DTYPE(BF16, FLOAT, "BF16", 16, 16, "bfloat16", "BFloat16Storage", NULL),
    DTYPE(F32, FLOAT, "F32", 32, 1, "float32", "FloatStorage", NULL),
    DTYPE(F64, FLOAT, "F64", 64, 11, "float64", "DoubleStorage", f64_to_floats),
    DTYPE(E4M3, FP8, "F8_E4M3", 8, 0, "float8_e4m3fn", NULL, e4m3_to_floats),
    DTYPE(E5M2, FP8, "F8_E5M2", 8, 0, "float8_e5m2", NULL, e5m2_to_floats),
    DTYPE(E4M3FNUZ, FP8, "F8_E4M3FNUZ", 8, 0, "float8_e4m3fnuz", NULL, e4m3fnuz_to_floats),
    DTYPE(E5M2FNUZ, FP8, "F8_E5M2FNUZ", 8, 0, "float8_e5m2fnuz", NULL, e5m2fnuz_to_floats),
    DTYPE(E8M0, FP8, "F8_E8M0", 8, 0, "float8_e8m0fnu", NULL, e8m0_to_floats),
    DTYPE(F6_E2M3, UNREADABLE, "F6_E2M3", 6, 0, NULL, NULL, unreadable_to_floats),
    DTYPE(F6_E3M2, UNREADABLE, "F6_E3M2", 6, 0, NULL, NULL, unreadable_to_floats),
    DTYPE(F4, UNREADABLE, "F4", 4, 0, NULL, NULL, unreadable_to_floats),
    DTYPE(C64, UNREADABLE, "C64", 64, 0, "complex64", "ComplexFloatStorage", unreadable_to_floats),
};

const struct dtype *dtype_named(const char *name) {
    for (int id = 0; id < DTYPE_END; id++) {
        if (equals(dtypes[id].name, name)) {
            return &dtypes[id];
        }
    }
    return NULL;
}

// The GGUF type of a dtype that has no decoder of its own.
static const struct type *float_type(const struct dtype *dtype) {
    return type_of(dtype->id == DTYPE_F16    ? TYPE_F16
                   : dtype->id == DTYPE_BF16 ? TYPE_BF16
                                             : TYPE_F32);
}

void dtype_decode(const struct dtype *dtype, const void *elements, int64_t count, float *values) {
    if (dtype->to_floats != NULL) {
        dtype->to_floats(elements, count, values);
    } else {
        cpu_decode(&(struct decode_task){float_type(dtype), elements, count, values});
    }
}

bool shape_is_sane(int rank, const int64_t *shape) {
    int64_t count = 1;
    for (int axis = 0; axis < rank; axis++) {
        if (shape[axis] < 0 || shape[axis] > ELEMENT_LIMIT / count) {
            return false;
        }
        count *= shape[axis] > 0 ? shape[axis] : 1;
    }
    return true;
}

static void elements_need(const struct stored *stored, int64_t first, int64_t count,
                          struct span_list *list) {
    const struct dtype *dtype = stored->details;
    const uint64_t begin = (uint64_t)(first * dtype->bits / 8);
    const uint64_t end = (uint64_t)(((first + count) * dtype->bits + 7) / 8);
    span_list_add(list, stored->bytes, stored->offset + begin, end - begin);
}

static void elements_decode(const struct stored *stored, const struct fetched *fetched,
                            int64_t first, int64_t count, float *values) {
    const struct dtype *dtype = stored->details;
    const uint64_t offset = stored->offset + (uint64_t)(first * dtype->bits / 8);
    dtype->to_floats(fetched_at(fetched, stored->bytes, offset), count, values);
}

static const struct encoding element_encoding = {
    .name = "elements",
    .needs = elements_need,
    .decode = elements_decode,
};

struct stored *array_new(struct arena *arena, struct stored place, const struct dtype *dtype) {
    struct stored *stored = arena_new(arena, struct stored, 1);
    *stored = place;
    stored->details = dtype;
    stored->encoding = dtype->to_floats == NULL ? &plain_encoding : &element_encoding;
    stored->type = dtype->to_floats == NULL ? float_type(dtype) : NULL;
    return stored;
}

const struct dtype *array_dtype(const struct stored *stored) {
    const bool is_array =
        stored->encoding == &plain_encoding || stored->encoding == &element_encoding;
    return is_array ? stored->details : NULL;
}

bool array_is(const struct stored *stored, enum dtype_id id) {
    return array_dtype(stored) == &dtypes[id];
}

uint64_t array_size(const struct stored *array) {
    return (uint64_t)((stored_count(array) * array_dtype(array)->bits + 7) / 8);
}

void array_gather(const struct stored *array, const struct fetched *fetched, int64_t first,
                  int64_t stride, int64_t count, void *elements) {
    const int64_t size = array_dtype(array)->bits / 8;
    const uint8_t *in = fetched_at(fetched, array->bytes, array->offset + (uint64_t)(first * size));
    uint8_t *out = elements;
    if (stride == 1) {
        memcpy(out, in, (size_t)(count * size));
        return;
    }
    for (int64_t index = 0; index < count; index++) {
        // A constant size makes the copy one move.
        if (size == 2) {
            memcpy(out + 2 * index, in + 2 * index * stride, 2);
        } else if (size == 4) {
            memcpy(out + 4 * index, in + 4 * index * stride, 4);
        } else {
            memcpy(out + size * index, in + size * index * stride, (size_t)size);
        }
    }
}

const char *shape_text(struct arena *arena, const struct stored *stored) {
    const char *sizes = "";
    for (int axis = 0; axis < stored->rank; axis++) {
        sizes =
            arena_format(arena, "%s%s%" PRId64, sizes, axis > 0 ? ", " : "", stored->shape[axis]);
    }
    return arena_format(arena, "[%s]", sizes);
}
