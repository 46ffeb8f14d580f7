// The qsort_r of macOS is older than POSIX's, and takes its arguments in another order.
#include "core/system/system.h"

#include <stdlib.h>

struct order {
    int (*compare)(const void *left, const void *right, void *user);
    void *user;
};

static int compare_in_order(void *user, const void *left, const void *right) {
    const struct order *order = user;
    return order->compare(left, right, order->user);
}

void system_sort(void *items, size_t count, size_t size,
                 int (*compare)(const void *left, const void *right, void *user), void *user) {
    qsort_r(items, count, size, &(struct order){compare, user}, compare_in_order);
}
