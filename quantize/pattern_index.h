// Tells which of many regular expressions are worth trying on a name, so that a file with a
// pattern for each tensor costs as much as its length, and not the square of it.
//
// Most patterns begin with plain letters and dots, such as ^blk\.12\.ffn_up. Those beginnings go
// into a trie, which a name then walks from each of its letters. The index never leaves out a
// pattern that matches, in any letter case. One with no plain beginning is offered for every name.
#pragma once

#include "core/support/arena.h"

struct pattern_index;

struct pattern_index *pattern_index_create(struct arena *arena);
// Patterns are in PCRE2's syntax, and are numbered from 0 as they are added.
void pattern_index_add(struct pattern_index *index, const char *pattern);
// Returns how many patterns may match somewhere in `name`. Their numbers, each once and in no
// order, last until the next call.
size_t pattern_index_candidates(struct pattern_index *index, const char *name,
                                const size_t **numbers);
