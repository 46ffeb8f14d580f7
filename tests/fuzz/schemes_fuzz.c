// A config with quantization settings, a NUL, and a safetensors file.
#include "tests/fuzz/checkpoint_fuzzing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const struct memory_file config = take_text("config.json", &data, &size);
    const struct memory_file files[] = {config, {"model.safetensors", data, size}};
    fuzz_checkpoint(files, COUNT_OF(files));
    return 0;
}
