// The element types of checkpoints, and tensors that are plain arrays of them.
#pragma once

#include "core/tensors/stored.h"

// The most elements that one tensor may have. Counts of bits then fit in 64.
#define ELEMENT_LIMIT ((int64_t)1 << 44)

enum dtype_id {
    DTYPE_BOOL,
    DTYPE_U8,
    DTYPE_I8,
    DTYPE_U16,
    DTYPE_I16,
    DTYPE_U32,
    DTYPE_I32,
    DTYPE_U64,
    DTYPE_I64,
    DTYPE_F16,
    DTYPE_BF16,
    DTYPE_F32,
    DTYPE_F64,
    DTYPE_E4M3,
    DTYPE_E5M2,
    DTYPE_E4M3FNUZ,
    DTYPE_E5M2FNUZ,
    DTYPE_E8M0,
    DTYPE_F6_E2M3,
    DTYPE_F6_E3M2,
    DTYPE_F4,
    DTYPE_C64,
    DTYPE_END
};

struct dtype {
    enum dtype_id id;
    enum {
        DTYPE_IS_INTEGER,
        DTYPE_IS_FLOAT,
        DTYPE_IS_FP8,
        DTYPE_IS_UNREADABLE, // known by size alone; decodes as NaN
    } kind;
    const char *name; // as safetensors spells it
    int bits;
    int onnx_id;               // 0 if ONNX has none that we read
    const char *torch_name;    // "float16"
    const char *torch_storage; // "HalfStorage"
    // NULL for F32, F16 and BF16, which the kernels decode.
    void (*to_floats)(const uint8_t *elements, int64_t count, float *values);
};

extern const struct dtype dtypes[DTYPE_END];

// By its safetensors name; NULL if unknown.
const struct dtype *dtype_named(const char *name);

// Turns aligned elements of any type into floats.
void dtype_decode(const struct dtype *dtype, const void *elements, int64_t count, float *values);

// Whether `shape` has no negative size and at most ELEMENT_LIMIT elements, even if its zeros are
// left out.
bool shape_is_sane(int rank, const int64_t *shape);

// A tensor whose elements lie in row-major order from `place.offset` of `place.bytes`. `place`
// also gives the name and a sane shape. The caller checks that it lies inside the file.
struct stored *array_new(struct arena *arena, struct stored place, const struct dtype *dtype);

// The type of a tensor that `array_new` made; NULL for any other tensor.
const struct dtype *array_dtype(const struct stored *stored);
bool array_is(const struct stored *stored, enum dtype_id id);
// The bytes that an array takes, rounded up.
uint64_t array_size(const struct stored *array);

// Copies every `stride`th element of an array of whole-byte elements.
void array_gather(const struct stored *array, const struct fetched *fetched, int64_t first,
                  int64_t stride, int64_t count, void *elements);

// "[4096, 128]".
const char *shape_text(struct arena *arena, const struct stored *stored);

// Little-endian integers at any alignment.
static inline uint64_t load_little_endian(const uint8_t *bytes, int size) {
    uint64_t value = 0;
    __builtin_memcpy(&value, bytes, (size_t)size);
    return value;
}
