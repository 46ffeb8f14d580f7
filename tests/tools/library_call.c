// Calls the public library as a host program would, and prints the JSON report that it is given.
// Usage: library_call write|calibrate|validate SOURCE OUTPUT TYPE [OPTION...]
#include <stdio.h>
#include <string.h>

#include "run/ingot.h"

static void print_report(void *user, const char *json) {
    (void)user;
    puts(json);
}

int main(int argc, char **argv) {
    if (argc < 5) {
        return INGOT_BAD_USAGE;
    }
    struct ingot_request request = {
        .size = sizeof request,
        .source = argv[2],
        .output = argv[3],
        .type = argv[4],
        .options = (const char *const *)argv + 5,
        .report = print_report,
    };
    // "released" passes the request as a program built against 0.1.0's header does.
    if (strcmp(argv[1], "released") == 0) {
        request.size = offsetof(struct ingot_request, options);
    }
    char message[1024];
    enum ingot_status status =
        (strcmp(argv[1], "calibrate") == 0  ? ingot_calibrate
         : strcmp(argv[1], "validate") == 0 ? ingot_validate
                                            : ingot_write)(&request, message, sizeof message);
    fputs(message, stderr);
    return (int)status;
}
