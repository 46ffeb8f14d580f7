#include "core/system/system.h"

#include <fcntl.h>
#include <limits.h>

#include "core/support/numbers.h"

void system_will_read(int descriptor, uint64_t offset, uint64_t size) {
    struct radvisory advice = {(off_t)offset, (int)MIN(size, (uint64_t)INT_MAX)};
    fcntl(descriptor, F_RDADVISE, &advice);
}

void system_never_read_ahead(int descriptor) {
    fcntl(descriptor, F_RDAHEAD, 0);
}

void system_drop_cached_pages(int descriptor) {
    (void)descriptor;
}
