#include "core/tensors/types.h"

#include <float.h>
#include <strings.h>

#define F16_MAX 65504.0F

#define TYPE(type_name, number, ...)                                                               \
    [number] = {.id = TYPE_##type_name, .name = #type_name, __VA_ARGS__},
#define BLOCKS(values, bytes)                                                                      \
    .kind = KIND_QUANTIZED, .block_values = (values), .block_bytes = (bytes)
// Blocks with an F16 scale, and perhaps 6-bit ones under it, lose values below about 3e-5.
#define ERROR(typical) .typical_error = (typical), .error_floor = 3e-5F
#define SCALES(offset, count) .scale_offset = (offset), .scale_count = (count)
#define SCALARS(type_kind, bytes) .kind = (type_kind), .block_values = 1, .block_bytes = (bytes)

static const struct type types[TYPE_ID_END] = {
#include "core/tensors/type_rows.h"
};

const struct type *type_of(uint32_t id) {
    return id < TYPE_ID_END && types[id].name != NULL ? &types[id] : NULL;
}

const struct type *type_named(const char *name) {
    for (uint32_t id = 0; id < TYPE_ID_END; id++) {
        if (types[id].name != NULL && strcasecmp(types[id].name, name) == 0) {
            return &types[id];
        }
    }
    return NULL;
}
