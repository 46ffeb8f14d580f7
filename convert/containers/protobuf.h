// The wire format of Protocol Buffers, which ONNX and SentencePiece use.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// A field's key and its integer or length take no more than this.
#define PROTOBUF_HEAD_BYTES 20

// Offsets in a file.
struct protobuf_range {
    uint64_t begin;
    uint64_t end;
};

struct protobuf_field {
    uint64_t number;
    bool is_integer;
    uint64_t integer;
    struct protobuf_range content; // empty for an integer
};

// Each takes one thing off the front of `rest`, and is false if that is malformed or passes the
// end. `head` holds the first PROTOBUF_HEAD_BYTES of `rest`, or all of it.
bool protobuf_take_integer(const uint8_t *head, struct protobuf_range *rest, uint64_t *integer);
bool protobuf_take_field(const uint8_t *head, struct protobuf_range *rest,
                         struct protobuf_field *field);
