#include "core/system/system.h"

#include <stdlib.h>

void system_sort(void *items, size_t count, size_t size,
                 int (*compare)(const void *left, const void *right, void *user), void *user) {
    qsort_r(items, count, size, compare, user);
}
