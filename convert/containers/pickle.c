// A pickle is a program for a stack machine: an opcode, its operand, and so on up to STOP.
#include "convert/containers/pickle.h"

#include <string.h>

#include "convert/containers/dtype.h"

enum action {
    UNKNOWN,
    IGNORE,
    STOP,
    MARK,
    OTHER,
    CONSTANT, // the integer `count`
    UNSIGNED,
    SIGNED,
    LONG,
    STRING,
    GLOBAL,
    STACK_GLOBAL,
    SEQUENCE, // of `count` values
    DICTIONARY,
    EXTEND, // the container below `count` values
    CALL,
    BUILD,
    PERSISTENT,
    PUT,
    MEMOIZE,
    GET,
};

#define TO_MARK (-1)

static const struct opcode {
    enum action action;
    int operand_bytes;
    int count;
} opcodes[256] = {
    [0x80] = {IGNORE, 1, 0}, // PROTO
    [0x95] = {IGNORE, 8, 0}, // FRAME
    ['.'] = {STOP, 0, 0},
    ['('] = {MARK, 0, 0},
    ['N'] = {OTHER, 0, 0},     // NONE
    ['G'] = {OTHER, 8, 0},     // BINFLOAT
    [0x88] = {CONSTANT, 0, 1}, // NEWTRUE
    [0x89] = {CONSTANT, 0, 0}, // NEWFALSE
    ['K'] = {UNSIGNED, 1, 0},  // BININT1
    ['M'] = {UNSIGNED, 2, 0},  // BININT2
    ['J'] = {SIGNED, 4, 0},    // BININT
    [0x8A] = {LONG, 1, 0},     // LONG1
    ['X'] = {STRING, 4, 0},    // BINUNICODE
    [0x8C] = {STRING, 1, 0},   // SHORT_BINUNICODE
    ['T'] = {STRING, 4, 0},    // BINSTRING
    ['U'] = {STRING, 1, 0},    // SHORT_BINSTRING
    ['B'] = {STRING, 4, 0},    // BINBYTES
    ['C'] = {STRING, 1, 0},    // SHORT_BINBYTES
    ['c'] = {GLOBAL, 0, 0},
    [0x93] = {STACK_GLOBAL, 0, 2},
    [')'] = {SEQUENCE, 0, 0},       // EMPTY_TUPLE
    [']'] = {SEQUENCE, 0, 0},       // EMPTY_LIST
    [0x8F] = {SEQUENCE, 0, 0},      // EMPTY_SET
    ['t'] = {SEQUENCE, 0, TO_MARK}, // TUPLE
    [0x85] = {SEQUENCE, 0, 1},      // TUPLE1
    [0x86] = {SEQUENCE, 0, 2},      // TUPLE2
    [0x87] = {SEQUENCE, 0, 3},      // TUPLE3
    ['}'] = {DICTIONARY, 0, 0},     // EMPTY_DICT
    ['a'] = {EXTEND, 0, 1},         // APPEND
    ['e'] = {EXTEND, 0, TO_MARK},   // APPENDS
    [0x90] = {EXTEND, 0, TO_MARK},  // ADDITEMS
    ['s'] = {EXTEND, 0, 2},         // SETITEM
    ['u'] = {EXTEND, 0, TO_MARK},   // SETITEMS
    ['R'] = {CALL, 0, 2},           // REDUCE
    ['b'] = {BUILD, 0, 1},
    ['Q'] = {PERSISTENT, 0, 1}, // BINPERSID
    ['q'] = {PUT, 1, 0},        // BINPUT
    ['r'] = {PUT, 4, 0},        // LONG_BINPUT
    [0x94] = {MEMOIZE, 0, 0},
    ['h'] = {GET, 1, 0}, // BINGET
    ['j'] = {GET, 4, 0}, // LONG_BINGET
};

struct machine {
    struct context *context;
    struct pickle *pickle;
    struct pickle_value **stack; // a mark is NULL
    size_t depth;
    size_t greatest_depth;
    struct pickle_value **memo;
    size_t memo_count;
};

static bool fail_malformed(const struct machine *machine) {
    return fail(machine->context->error, FAULT_INPUT,
                "the pickle is malformed near byte %zu; download the file again",
                machine->pickle->position);
}

static const uint8_t *take_bytes(struct machine *machine, size_t size) {
    struct pickle *pickle = machine->pickle;
    if (size > pickle->size - pickle->position) {
        pickle->ran_out = true;
        error_set(machine->context->error, FAULT_INPUT,
                  "the pickle is truncated; download the file again");
        return NULL;
    }
    pickle->position += size;
    return pickle->data + pickle->position - size;
}

static const char *take_line(struct machine *machine) {
    const struct pickle *pickle = machine->pickle;
    const uint8_t *start = pickle->data + pickle->position;
    const uint8_t *end = memchr(start, '\n', pickle->size - pickle->position);
    return take_bytes(machine, end == NULL ? SIZE_MAX : (size_t)(end - start) + 1) == NULL
               ? NULL
               : arena_copy(machine->context->arena, start, (size_t)(end - start));
}

static bool push(struct machine *machine, struct pickle_value *value) {
    if (machine->depth == machine->greatest_depth) {
        (void)arena_push(machine->context->arena, machine->stack, machine->greatest_depth);
    }
    machine->stack[machine->depth++] = value;
    return true;
}

static bool push_new(struct machine *machine, struct pickle_value value) {
    struct pickle_value *copy = arena_new(machine->context->arena, struct pickle_value, 1);
    *copy = value;
    return push(machine, copy);
}

static struct pickle_value *top(const struct machine *machine) {
    return machine->depth == 0 ? NULL : machine->stack[machine->depth - 1];
}

// Takes an opcode's values off the stack. They stay readable until the next push.
static bool pop(struct machine *machine, int count, struct pickle_value *taken) {
    while ((count == TO_MARK || taken->count < (size_t)count) && top(machine) != NULL) {
        taken->items = &machine->stack[--machine->depth];
        taken->count++;
    }
    if (count != TO_MARK) {
        return taken->count == (size_t)count || fail_malformed(machine);
    }
    if (machine->depth == 0) {
        return fail_malformed(machine);
    }
    machine->depth--;
    return true;
}

static bool extend(struct machine *machine, struct pickle_value *container,
                   const struct pickle_value *taken) {
    if (container == NULL || (container->kind != PICKLE_SEQUENCE &&
                              (container->kind != PICKLE_DICTIONARY || taken->count % 2 != 0))) {
        return fail_malformed(machine);
    }
    for (size_t index = 0; index < taken->count; index++) {
        *arena_push(machine->context->arena, container->items, container->count) =
            taken->items[index];
    }
    return true;
}

static bool push_global(struct machine *machine, const char *module, const char *name) {
    const char *global = arena_format(machine->context->arena, "%.100s.%.100s", module, name);
    if (!machine->pickle->allows_global(global)) {
        return fail(machine->context->error, FAULT_INPUT,
                    "the pickle refers to %s, which is not part of a tensor and is never run; save "
                    "the state_dict alone, or as safetensors",
                    global);
    }
    return push_new(machine, (struct pickle_value){.kind = PICKLE_GLOBAL, .text = global});
}

static bool push_call(struct machine *machine, const struct pickle_value *function,
                      const struct pickle_value *arguments) {
    if (function->kind != PICKLE_GLOBAL || arguments->kind != PICKLE_SEQUENCE) {
        return fail_malformed(machine);
    }
    if (equals(function->text, "collections.OrderedDict") && arguments->count == 0) {
        return push_new(machine, (struct pickle_value){.kind = PICKLE_DICTIONARY});
    }
    struct pickle_value call = *arguments;
    call.kind = PICKLE_CALL;
    call.text = function->text;
    return push_new(machine, call);
}

static bool push_integer(struct machine *machine, int64_t integer) {
    return push_new(machine, (struct pickle_value){.kind = PICKLE_INTEGER, .integer = integer});
}

// A string or a long integer of `size` bytes.
static bool push_sized(struct machine *machine, enum action action, size_t size) {
    const uint8_t *data = take_bytes(machine, size);
    if (data == NULL) {
        return false;
    }
    if (action == STRING) {
        const char *text = arena_copy(machine->context->arena, data, size);
        return push_new(machine, (struct pickle_value){.kind = PICKLE_STRING, .text = text});
    }
    if (size > 8) {
        return push_new(machine, (struct pickle_value){.kind = PICKLE_OTHER});
    }
    int64_t integer = size > 0 && data[size - 1] >= 0x80 ? -1 : 0;
    memcpy(&integer, data, size);
    return push_integer(machine, integer);
}

// Python numbers its memo from 0, and Python 2 from 1, with no gaps.
static bool remember(struct machine *machine, uint64_t index) {
    if (top(machine) == NULL || index > machine->memo_count + 1) {
        return fail_malformed(machine);
    }
    while (index >= machine->memo_count) {
        (void)arena_push(machine->context->arena, machine->memo, machine->memo_count);
    }
    machine->memo[index] = top(machine);
    return true;
}

// The opcodes that take values off the stack.
static bool combine(struct machine *machine, enum action action, const struct pickle_value *taken) {
    struct pickle_value made = {.kind = PICKLE_SEQUENCE};
    if (action == SEQUENCE) {
        return extend(machine, &made, taken) && push_new(machine, made);
    }
    if (action == EXTEND) {
        return extend(machine, top(machine), taken);
    }
    if (action == BUILD) { // attributes, such as a state_dict's _metadata
        return top(machine) != NULL || fail_malformed(machine);
    }
    if (action == CALL && taken->count == 2) {
        return push_call(machine, taken->items[0], taken->items[1]);
    }
    if (action == STACK_GLOBAL && taken->count == 2 && taken->items[0]->kind == PICKLE_STRING &&
        taken->items[1]->kind == PICKLE_STRING) {
        return push_global(machine, taken->items[0]->text, taken->items[1]->text);
    }
    if (action == PERSISTENT && taken->count == 1 && taken->items[0]->kind == PICKLE_SEQUENCE) {
        made = *taken->items[0];
        made.kind = PICKLE_PERSISTENT;
        return push_new(machine, made);
    }
    return fail_malformed(machine);
}

static bool run(struct machine *machine, const struct opcode *opcode, uint64_t operand) {
    struct pickle_value taken = {0};
    switch (opcode->action) {
    case IGNORE:
        return true;
    case MARK:
        return push(machine, NULL);
    case OTHER:
        return push_new(machine, (struct pickle_value){.kind = PICKLE_OTHER});
    case DICTIONARY:
        return push_new(machine, (struct pickle_value){.kind = PICKLE_DICTIONARY});
    case CONSTANT:
        return push_integer(machine, opcode->count);
    case UNSIGNED:
        return push_integer(machine, (int64_t)operand);
    case SIGNED:
        return push_integer(machine, (int32_t)operand);
    case LONG:
    case STRING:
        return push_sized(machine, opcode->action, operand);
    case GLOBAL: {
        const char *module = take_line(machine);
        const char *name = module == NULL ? NULL : take_line(machine);
        return name != NULL && push_global(machine, module, name);
    }
    case PUT:
        return remember(machine, operand);
    case MEMOIZE:
        return remember(machine, machine->memo_count);
    case GET:
        return operand < machine->memo_count && machine->memo[operand] != NULL
                   ? push(machine, machine->memo[operand])
                   : fail_malformed(machine);
    default:
        return pop(machine, opcode->count, &taken) && combine(machine, opcode->action, &taken);
    }
}

const struct pickle_value *pickle_read(struct context *context, struct pickle *pickle) {
    struct machine machine = {.context = context, .pickle = pickle};
    for (size_t step = 0; step < PICKLE_STEP_LIMIT; step++) {
        const uint8_t *code = take_bytes(&machine, 1);
        if (code == NULL) {
            return NULL;
        }
        const struct opcode *opcode = &opcodes[*code];
        if (opcode->action == UNKNOWN) {
            error_set(context->error, FAULT_INPUT,
                      "the pickle has the opcode 0x%02x, which no state_dict needs; save the "
                      "state_dict alone, or as safetensors",
                      *code);
            return NULL;
        }
        if (opcode->action == STOP) {
            return top(&machine) != NULL || fail_malformed(&machine) ? top(&machine) : NULL;
        }
        const uint8_t *operand = take_bytes(&machine, (size_t)opcode->operand_bytes);
        if (operand == NULL ||
            !run(&machine, opcode, load_little_endian(operand, opcode->operand_bytes))) {
            return NULL;
        }
    }
    error_set(context->error, FAULT_INPUT, "the pickle has more opcodes than the limit of %zu",
              PICKLE_STEP_LIMIT);
    return NULL;
}
