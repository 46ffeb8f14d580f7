// One type's part in error feedback, for one instruction set; the build names the type in KERNEL
// and KERNEL_FILE.
#include "core/backends/cpu/rounder.h"

#include KERNEL_FILE

#if defined(HIGHEST_LEVEL)
#include "core/backends/cpu/rounders/levels.h"
#elif defined(GRID_WIDTH)
#include "core/backends/cpu/rounders/codebooks.h"
#else
#define ROUNDER 0
#endif

const struct rounder IN_THIS_SET(JOIN(rounder, KERNEL)) = {ROUNDER};
