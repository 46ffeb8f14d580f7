// An adapter's config, a NUL, and its safetensors file, for a base with two small matrices.
#include "tests/fuzz/checkpoint_fuzzing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char base[8 + 256 + 64] =
        "\0\1\0\0\0\0\0\0"
        "{\"layer.weight\":{\"dtype\":\"F16\",\"shape\":[4,4],\"data_offsets\":[0,32]},"
        "\"embed_tokens.weight\":{\"dtype\":\"F16\",\"shape\":[4,4],\"data_offsets\":[32,64]}}";
    char padded[sizeof base];
    memcpy(padded, base, sizeof base);
    const size_t length = strlen(base + 8);
    memset(padded + 8 + length, ' ', 256 - length);
    const struct memory_file config = take_text("adapter_config.json", &data, &size);
    const struct memory_file files[] = {config,
                                        {"adapter_model.safetensors", data, size},
                                        {"model.safetensors", padded, sizeof padded}};
    fuzz_checkpoint(files, COUNT_OF(files));
    return 0;
}
