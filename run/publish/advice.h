// Which file to take, in plain words.
#pragma once

#include "run/publish/publish.h"

// Sorts the editions by size, gives each its advice, and recommends one.
void advise(struct arena *arena, struct publication *publication);
