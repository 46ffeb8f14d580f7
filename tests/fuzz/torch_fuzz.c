// A PyTorch file: the ZIP directory, the pickle and the legacy layout.
#include "tests/fuzz/checkpoint_fuzzing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const struct memory_file files[] = {{"pytorch_model.bin", data, size}};
    fuzz_checkpoint(files, COUNT_OF(files));
    return 0;
}
