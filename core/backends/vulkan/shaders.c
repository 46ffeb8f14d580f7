// GLSL's `precise` does not reach into functions, so the decoration that it stands for is added
// here, to every floating-point operation.
//
//   module        5 header words | instructions: preamble, decorations, types, functions
//   instruction   word count << 16 | opcode, then its operands
//   arithmetic    opcode | result type | result id | ...
#include "core/backends/vulkan/shaders.h"

#include <stdlib.h>
#include <string.h>

#include "core/backends/embed.h"

#define EMBED_SHADERS(kernel, id, unused)                                                          \
    EMBED(encoder_##kernel, "vulkan/" #kernel ".encode.spv")                                       \
    EMBED(decoder_##kernel, "vulkan/" #kernel ".decode.spv")
EACH_KERNEL(EMBED_SHADERS, )
EMBED(sweeper, "vulkan/sweep.spv")
#define SHADERS_ROW(kernel, id, unused)                                                            \
    [id] = {[ENCODING] = EMBEDDED(encoder_##kernel), [DECODING] = EMBEDDED(decoder_##kernel)},
static const struct embedded shaders[TYPE_ID_END][DIRECTION_END] = {EACH_KERNEL(SHADERS_ROW, )};

enum {
    HEADER_WORDS = 5,
    OP_DECORATE = 71,
    OP_FLOAT_ADD = 129,
    OP_FLOAT_SUBTRACT = 131,
    OP_FLOAT_MULTIPLY = 133,
    OP_FLOAT_DIVIDE = 136,
    DECORATION_WORDS = 3,
    NO_CONTRACTION = 42,
};

static bool is_arithmetic(uint32_t opcode) {
    return opcode == OP_FLOAT_ADD || opcode == OP_FLOAT_SUBTRACT || opcode == OP_FLOAT_MULTIPLY ||
           opcode == OP_FLOAT_DIVIDE;
}

uint32_t *shader_exact(const struct type *type, enum direction direction, size_t *word_count) {
    struct embedded shader =
        direction == SWEEPING ? (struct embedded)EMBEDDED(sweeper) : shaders[type->id][direction];
    const uint32_t *words = (const uint32_t *)shader.start;
    size_t count = (size_t)(shader.end - shader.start) / sizeof *words;
    // A decoration is shorter than the instruction that it marks.
    uint32_t *exact = malloc(2 * count * sizeof *exact);
    if (exact == NULL) {
        return NULL;
    }
    // Every shader has decorations already, for its buffers.
    size_t preamble = HEADER_WORDS;
    while ((words[preamble] & 0xFFFF) != OP_DECORATE) {
        preamble += words[preamble] >> 16;
    }
    memcpy(exact, words, preamble * sizeof *words);
    size_t end = preamble;
    for (size_t at = preamble; at < count; at += words[at] >> 16) {
        if (is_arithmetic(words[at] & 0xFFFF)) {
            exact[end++] = DECORATION_WORDS << 16 | OP_DECORATE;
            exact[end++] = words[at + 2];
            exact[end++] = NO_CONTRACTION;
        }
    }
    memcpy(exact + end, words + preamble, (count - preamble) * sizeof *words);
    *word_count = end + count - preamble;
    return exact;
}
