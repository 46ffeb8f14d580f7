#pragma once

#define INGOT_VERSION "0.1.0"

// Raised when a release gives other tensor bytes for the same plan, so that work which an earlier
// release left half done is not mixed with its own.
#define INGOT_RESULT_REVISION 3
