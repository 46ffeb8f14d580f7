// One type's part in error feedback, for one instruction set; the build names the type in KERNEL
// and KERNEL_FILE.
#include "core/backends/cpu/batch.h"
