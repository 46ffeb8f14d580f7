// A message is a list of fields: a varint (number << 3 | wire type), then a varint (type 0),
// 8 bytes (1), a varint length and that many bytes (2), or 4 bytes (5).
#include "convert/containers/protobuf.h"

enum {
    WIRE_VARINT = 0,
    WIRE_64_BITS = 1,
    WIRE_BYTES = 2,
    WIRE_32_BITS = 5
};

bool protobuf_take_integer(const uint8_t *head, struct protobuf_range *rest, uint64_t *integer) {
    *integer = 0;
    for (int shift = 0; shift < 64 && rest->begin < rest->end; shift += 7, head++) {
        rest->begin++;
        *integer |= (uint64_t)(*head & 0x7F) << shift;
        if (*head < 0x80) {
            return true;
        }
    }
    return false;
}

bool protobuf_take_field(const uint8_t *head, struct protobuf_range *rest,
                         struct protobuf_field *field) {
    const uint64_t start = rest->begin;
    uint64_t key = 0;
    if (!protobuf_take_integer(head, rest, &key)) {
        return false;
    }
    head += rest->begin - start;
    const uint64_t type = key & 7;
    *field = (struct protobuf_field){.number = key >> 3, .is_integer = type == WIRE_VARINT};
    if (field->is_integer) {
        return protobuf_take_integer(head, rest, &field->integer);
    }
    uint64_t size = type == WIRE_64_BITS ? 8 : type == WIRE_32_BITS ? 4 : UINT64_MAX;
    if ((type == WIRE_BYTES && !protobuf_take_integer(head, rest, &size)) ||
        size > rest->end - rest->begin) {
        return false;
    }
    field->content = (struct protobuf_range){rest->begin, rest->begin + size};
    rest->begin += size;
    return true;
}
