// The functions that every family's expressions can call.
//
//   min(a, b)  max(a, b)  pow(a, b)  log(a)
//   near(a, b)                 whether they agree to six digits
//   each_layer(e)  each(n, e)  a list of e for each `layer`, or for each `index` below n
//   count(l)                   the length of a list, object or string
//   sum(l, n)  all(l)          a sum, of the first n if that is given; whether all are true
//   find(l, item)              a position, or null
//   setting('name')            a setting that a term hides, or whose name is no identifier
//   listed(l)  numbers('3,4')  a list of the config's, fit to be a key; the numbers in a string
//   whole_key('ple.layers')    a key's whole array, even inside a layer
//   file(name)  exists(name)   another JSON file of the model, or null; whether there is one
//   option('no_prediction')    a flag: also prediction_only, vocabulary_only or dense_modules
//   has(name)  size(name, axis)  whether the checkpoint has a tensor; its size, or null
//   is_rotated(name)           whether hadamard_packing.json lists the tensor
//   is_bias()                  whether the steps are at work on a bias
//   token_count()              the number of tokens, once there is a tokenizer
//
// Steps describe a rearrangement. Axes count from the slowest, as in PyTorch. The first subject is
// the row's source; with '$' in the source, the steps apply to each expert's tensor.
//
//   same()                     the subject
//   from('layers.#.k_proj')    another source tensor (its bias, when the bias is being made)
//   zeros(sizes...)  tensor(l) a new tensor
//   transpose()  swap(a, b)    the last two axes (not of a bias), or any two, exchanged
//   split(axis, n)  merge(axis)  an axis as n groups; an axis joined with the next
//   reshape(sizes...)  squeeze()  another shape; no axes of size 1
//   part(axis, i, sizes...)    part i of an axis that consists of exactly those sizes
//   slice(axis, first, count)  a range
//   pad(rows)                  zero rows added, up to `rows`, which may at most double them
//   join(axis, a, b...)  join_all(axis, l)  tensors joined along an axis
//   rotary(heads, size, first) each head's rotated rows interleaved; by default, all of its rows
//   add(b)  scale(a)  scale(a, b)  negative_exp()
//                              x + b, a x, a x + b, -exp(x); only one of these may change a value
//
// These read weights while the conversion is planned, up to 4 million values:
//
//   values()  integers(name)   the subject's values; a source's integers, with all 64 bits
//   times(t)  plus(t)          elementwise products or sums
//   indices(name, n)           a source's integers, checked to be below n, as I32
//   relative_indices(name, n)  the same, each added to its place, as I64
#pragma once

#include "convert/families/engine/expression.h"

extern const struct function value_functions[];
extern const struct function step_functions[];
extern const struct function reading_functions[];

// Checks the arguments against the signature, then calls.
struct datum function_call(struct scope *scope, const struct function *function,
                           const struct arguments *arguments);
