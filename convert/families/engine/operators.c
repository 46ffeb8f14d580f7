#include "convert/families/engine/operators.h"

#include <math.h>
#include <string.h>

enum operation {
    OR,
    AND,
    EQUAL,
    UNEQUAL,
    AT_MOST,
    AT_LEAST,
    LESS,
    MORE,
    IN,
    OR_ELSE,
    PLUS,
    MINUS,
    TIMES,
    FLOOR_DIVIDE,
    DIVIDE,
    REMAINDER,
    OPERATOR_END
};

// A spelling comes before those that are the start of it.
static const struct binary_operator operators[OPERATOR_END] = {
    [OR] = {"||", 1},      [AND] = {"&&", 2},          [EQUAL] = {"==", 3}, [UNEQUAL] = {"!=", 3},
    [AT_MOST] = {"<=", 3}, [AT_LEAST] = {">=", 3},     [LESS] = {"<", 3},   [MORE] = {">", 3},
    [IN] = {"in ", 3},     [OR_ELSE] = {"??", 4},      [PLUS] = {"+", 5},   [MINUS] = {"-", 5},
    [TIMES] = {"*", 6},    [FLOOR_DIVIDE] = {"//", 6}, [DIVIDE] = {"/", 6}, [REMAINDER] = {"%", 6},
};

const struct binary_operator *operator_at(const char *text) {
    for (size_t index = 0; index < OPERATOR_END; index++) {
        if (starts_with(text, operators[index].spelling)) {
            return &operators[index];
        }
    }
    return NULL;
}

static enum operation operation_of(const struct binary_operator *binary) {
    return (enum operation)(binary - operators);
}

static struct datum arithmetic(struct scope *scope, enum operation operation, struct datum left,
                               struct datum right) {
    if (left.kind == DATUM_NULL || right.kind == DATUM_NULL) {
        return NULL_DATUM;
    }
    if (left.kind != DATUM_NUMBER || right.kind != DATUM_NUMBER) {
        return scope_fail(
            scope, "the config has %s where a number belongs",
            datum_text(scope->context->arena, left.kind != DATUM_NUMBER ? left : right));
    }
    double a = left.number;
    double b = right.number;
    if (b == 0 && (operation == FLOOR_DIVIDE || operation == DIVIDE || operation == REMAINDER)) {
        return scope_fail(scope, "%s must not be 0", scope->setting ? scope->setting : "a divisor");
    }
    double quotient = b != 0 ? a / b : 0;
    const double results[OPERATOR_END] = {
        [AT_MOST] = a <= b,  [AT_LEAST] = a >= b,
        [LESS] = (a < b),    [MORE] = (a > b),
        [PLUS] = a + b,      [MINUS] = a - b,
        [TIMES] = a * b,     [FLOOR_DIVIDE] = floor(quotient),
        [DIVIDE] = quotient, [REMAINDER] = a - b * floor(quotient),
    };
    return datum_number(results[operation]);
}

static bool contains(struct scope *scope, struct datum whole, struct datum part) {
    if (whole.kind == DATUM_STRING && part.kind == DATUM_STRING) {
        return strstr(whole.string, part.string) != NULL;
    }
    if (whole.count > LIST_LIMIT) {
        scope_fail(scope, "the config has a list of more than %d items", LIST_LIMIT);
        return false;
    }
    return datum_find(whole, part).kind != DATUM_NULL;
}

bool operator_is_settled(const struct binary_operator *binary, struct datum left) {
    enum operation operation = operation_of(binary);
    return (operation == OR && datum_is_true(left)) || (operation == AND && !datum_is_true(left)) ||
           (operation == OR_ELSE && left.kind != DATUM_NULL);
}

struct datum operator_apply(struct scope *scope, const struct binary_operator *binary,
                            struct datum left, struct datum right) {
    enum operation operation = operation_of(binary);
    switch (operation) {
    case OR:
    case AND:
    case OR_ELSE:
        return operator_is_settled(binary, left) ? left : right;
    case EQUAL:
    case UNEQUAL:
        return datum_number(datum_equals(left, right) == (operation == EQUAL));
    case IN:
        return datum_number(contains(scope, right, left));
    default:
        return arithmetic(scope, operation, left, right);
    }
}
