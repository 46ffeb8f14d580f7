// The expressions in family tables. functions.h lists what they can call.
//
//   head_dim ?? hidden_size // num_attention_heads         settings, with defaults and terms
//   @attention.head_count_kv > 0                           a key of the GGUF file
//   split(0, heads) | part(1, 0, 128, 128) | transpose()   steps, each on the result of the last
//
// Operands:
//
//   1e-6  'silu'  [1, 2]  true  false  null
//   name              a term; else a setting in the config's section (such as text_config), then at
//                     its top; else a default; else null
//   root  a.b  a[i]   the whole config; a member; an item. Null if there is none
//   @name             a key that has been made. Inside a layer, an array gives that layer's item
//   layer  index      the layer, or -1; the expert, or the counter of `each`
//
// Operators, from the one that binds tightest:
//
//   !a  -a
//   * / // %          as in Python
//   + -
//   a ?? b            b if a is null
//   == != < <= > >=   and `a in b`, where b is a list or a string
//   a && b            as Python's `and`
//   a || b            as Python's `or`
//   a ? b : c
//   a | b             b, with the tensor a as the subject of its steps
//
// Arithmetic on null gives null. What cannot be evaluated gives null and sets `scope->trouble`.
// A count of layers or experts, and any list that an expression walks, may reach 4096. A list
// literal or a call holds up to MAX_ARGUMENTS items.
#pragma once

#include "convert/families/engine/scope.h"

#define MAX_ARGUMENTS 16

struct arguments {
    struct datum at[MAX_ARGUMENTS]; // null beyond `count`
    size_t count;
};

struct function {
    const char *name;
    // A letter for each argument: whole number, number, string, list, tensor, or any. After '?'
    // they may be left out, and '*' repeats the last. A '|' in front asks for a subject. If the
    // subject, or an argument other than 'a', is null, so is the result, and no call is made.
    const char *signature;
    struct datum (*call)(struct scope *scope, const struct arguments *arguments);
};

struct datum evaluate(struct scope *scope, const char *expression);

// Resets the scope first. A NULL expression holds.
bool evaluate_condition(struct scope *scope, const char *expression);

// Evaluates the number of layers, or experts; sets `trouble` and gives 0 if it is out of range.
int64_t evaluate_count(struct scope *scope, const char *expression);

// Fills in '#' with the layer, '$' with the index, and each {expression} with its value.
const char *fill_in(struct scope *scope, const char *pattern);
// The same with no allocation, for the names of 100,000 experts. Both cut the text to fit.
#define FILLED_BYTES 512
void fill_into(struct scope *scope, const char *pattern, char filled[FILLED_BYTES]);

// Makes sure that an expression parses and that its functions exist, evaluating nothing.
bool expression_is_valid(struct scope *scope, const char *expression);
