// libingot: writes a GGUF file from a Hugging Face checkpoint or from another GGUF file.
//
//   cc program.c $(pkg-config --cflags --libs ingot)
//
// The bytes are those that `convert` and `quantize` write. Calls on different outputs may run side
// by side. The library prints nothing, sets no handler or hook, and keeps its llama.cpp to itself.
// A call works on threads of its own. To run a model, it briefly forks a child, and waits for it.
//
// If memory runs out, or llama.cpp aborts or throws, the call fails and the host goes on. What that
// call held, the lock on its output too, may then stay held until the process ends, and calls
// beside it may fail with it.
#ifndef INGOT_H
#define INGOT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// The first four are the programs' exit codes.
enum ingot_status {
    INGOT_OK = 0,
    INGOT_BAD_INPUT = 1,
    INGOT_BAD_USAGE = 2,
    INGOT_SYSTEM_FAILED = 3, // the network, disk or device; the same call will resume
    INGOT_STOPPED = 4        // by a callback; the same call will resume
};

// Zero it, and set `size`. Later releases add fields only at the end.
struct ingot_request {
    size_t size; // sizeof(struct ingot_request)

    const char *source;     // a path, hf://org/model[@revision][/file], or a URL
    const char *output;     // a path, in which {ftype} stands for the type; NULL for the usual
    const char *type;       // such as "Q4_K_M" or "bf16,q8_0"; "auto" beside a size target
    const char *importance; // optional: an importance or calibration file
    const char *device;     // optional: as --device
    int threads;            // optional
    int validate;           // not zero: as --validate

    // Callbacks are optional. They are called from any thread, one at a time.
    // How much of the present task is done, mostly in source bytes; not zero stops the run.
    int (*progress)(void *user, uint64_t done, uint64_t total);
    // A notice or warning, safe to show on a terminal.
    void (*notice)(void *user, const char *message);
    void *user;

    // Optional: any of the program's flags, a word each and then NULL. For example,
    // {"--split-max-size", "2G", "--tensor-type", "attn_v=q8_0", NULL}.
    const char *const *options;
    // Is given what the program's --json prints.
    void (*report)(void *user, const char *json);
    // Takes the warnings, in place of `notice`.
    void (*warning)(void *user, const char *message);
    // A long task begins, such as "Q4_K_M" or "Checking"; NULL ends it.
    void (*task)(void *user, const char *label);
    // Is asked ten times a second, even while the network stalls; not zero stops the run.
    int (*should_stop)(void *user);
};

// "0.1.0".
const char *ingot_version(void);

// The output appears whole or not at all. On failure, `message` gets the reason, cut to fit and
// safe to show on a terminal; it may be NULL.
enum ingot_status ingot_write(const struct ingot_request *request, char *message,
                              size_t message_size);

// Measures `source` and writes `output`, as `calibrate` does. The request's `type`, `importance`
// and `validate` play no part.
enum ingot_status ingot_calibrate(const struct ingot_request *request, char *message,
                                  size_t message_size);

// Checks the GGUF file `source`, as `validate` does. A file that fails is INGOT_BAD_INPUT. The
// request's `output`, `type`, `importance` and `validate` play no part.
enum ingot_status ingot_validate(const struct ingot_request *request, char *message,
                                 size_t message_size);

// Makes the folder `output`, as `publish` does. A NULL `type` asks for the usual ones. `validate`
// plays no part.
enum ingot_status ingot_publish(const struct ingot_request *request, char *message,
                                size_t message_size);

#ifdef __cplusplus
}
#endif

#endif
