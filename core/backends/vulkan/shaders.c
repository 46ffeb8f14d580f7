// Adds to a shader what exact arithmetic needs, and GLSL cannot say: NoContraction on every
// floating-point operation (`precise` does not reach into functions), and the rounding mode.
//
//   module        5 header words | capabilities | extensions | imports, memory model, entry point |
//                 execution modes | names | decorations | types | functions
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
    OP_EXTENSION = 10,
    OP_ENTRY_POINT = 15,
    OP_EXECUTION_MODE = 16,
    OP_CAPABILITY = 17,
    OP_DECORATE = 71,
    OP_FLOAT_ADD = 129,
    OP_FLOAT_SUBTRACT = 131,
    OP_FLOAT_MULTIPLY = 133,
    OP_FLOAT_DIVIDE = 136,
    NO_CONTRACTION = 42,
    FLOAT_BITS = 32,
    MOST_REQUEST_WORDS = 32, // of the capabilities, the extension and the execution modes
};

// A float control is a capability of the module and a mode of its entry point.
static const struct float_control {
    uint32_t capability;
    uint32_t mode;
} float_controls[] = {
    {4467, 4462}, // RoundingModeRTE
    {4466, 4461}, // SignedZeroInfNanPreserve
};

// Copies one module to another, instruction by instruction.
struct rewriter {
    const uint32_t *next;
    const uint32_t *end;
    uint32_t *out;
};

static uint32_t opcode_of(const uint32_t *instruction) {
    return *instruction & 0xFFFF;
}

static uint32_t length_of(const uint32_t *instruction) {
    return *instruction >> 16;
}

static void copy_words(struct rewriter *rewriter, size_t count) {
    memcpy(rewriter->out, rewriter->next, count * sizeof(uint32_t));
    rewriter->out += count;
    rewriter->next += count;
}

// The module must have such an instruction ahead.
static void copy_until(struct rewriter *rewriter, uint32_t opcode) {
    while (opcode_of(rewriter->next) != opcode) {
        copy_words(rewriter, length_of(rewriter->next));
    }
}

static void insert(struct rewriter *rewriter, uint32_t opcode, const void *operands, size_t size) {
    uint32_t count = size / sizeof(uint32_t);
    *rewriter->out = (count + 1) << 16 | opcode;
    memcpy(rewriter->out + 1, operands, size);
    rewriter->out += count + 1;
}

static void ask_for_float_controls(struct rewriter *rewriter, size_t count) {
    static const char extension[24] = "SPV_KHR_float_controls"; // padded to whole words
    for (size_t i = 0; i < count; i++) {
        insert(rewriter, OP_CAPABILITY, &float_controls[i].capability, sizeof(uint32_t));
    }
    while (opcode_of(rewriter->next) == OP_CAPABILITY) {
        copy_words(rewriter, length_of(rewriter->next));
    }
    insert(rewriter, OP_EXTENSION, extension, sizeof extension);
    copy_until(rewriter, OP_ENTRY_POINT);
    uint32_t entry = rewriter->next[2];
    copy_until(rewriter, OP_EXECUTION_MODE);
    for (size_t i = 0; i < count; i++) {
        uint32_t mode[] = {entry, float_controls[i].mode, FLOAT_BITS};
        insert(rewriter, OP_EXECUTION_MODE, mode, sizeof mode);
    }
}

static bool is_arithmetic(uint32_t opcode) {
    return opcode == OP_FLOAT_ADD || opcode == OP_FLOAT_SUBTRACT || opcode == OP_FLOAT_MULTIPLY ||
           opcode == OP_FLOAT_DIVIDE;
}

// Every shader has decorations already, for its buffers.
static void forbid_contraction(struct rewriter *rewriter) {
    copy_until(rewriter, OP_DECORATE);
    for (const uint32_t *at = rewriter->next; at < rewriter->end; at += length_of(at)) {
        if (is_arithmetic(opcode_of(at))) {
            uint32_t decoration[] = {at[2], NO_CONTRACTION};
            insert(rewriter, OP_DECORATE, decoration, sizeof decoration);
        }
    }
}

uint32_t *shader_exact(const struct type *type, enum direction direction, bool keeps_special_values,
                       size_t *word_count) {
    struct embedded shader =
        direction == SWEEPING ? (struct embedded)EMBEDDED(sweeper) : shaders[type->id][direction];
    // A decoration is shorter than the instruction that it marks.
    uint32_t *exact = malloc(2 * (size_t)*shader.size + MOST_REQUEST_WORDS * sizeof *exact);
    if (exact == NULL) {
        return NULL;
    }
    const uint32_t *words = (const uint32_t *)shader.start;
    struct rewriter rewriter = {words, words + *shader.size / sizeof *words, exact};
    copy_words(&rewriter, HEADER_WORDS);
    ask_for_float_controls(&rewriter, direction == DECODING && keeps_special_values ? 2 : 1);
    forbid_contraction(&rewriter);
    copy_words(&rewriter, (size_t)(rewriter.end - rewriter.next));
    *word_count = (size_t)(rewriter.out - exact);
    return exact;
}
