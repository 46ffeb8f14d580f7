// cc quantize.c $(pkg-config --cflags --libs ingot) && ./a.out hf://org/model out.gguf Q4_K_M
#include <ingot.h>
#include <stdio.h>

static int show_progress(void *user, uint64_t done, uint64_t total) {
    (void)user;
    fprintf(stderr, "\r%3.0f%%", total > 0 ? 100.0 * (double)done / (double)total : 100.0);
    return 0;
}

int main(int argc, char **argv) {
    if (argc != 4) {
        fprintf(stderr, "usage: %s SOURCE OUT.gguf TYPE (libingot %s)\n", argv[0], ingot_version());
        return INGOT_BAD_USAGE;
    }
    struct ingot_request request = {
        .size = sizeof request,
        .source = argv[1],
        .output = argv[2],
        .type = argv[3],
        .validate = 1,
        .progress = show_progress,
    };
    char message[1024];
    enum ingot_status status = ingot_write(&request, message, sizeof message);
    fprintf(stderr, "\r%s\n", status == INGOT_OK ? "done" : message);
    return (int)status;
}
