// Prints what validate_kernels finds: a line for each device and type. It and the kernels need few
// libraries, so it is also built for other processors. Usage: kernel_check DEVICE|all [TYPE...]
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/support/text.h"
#include "validate/kernels.h"

static bool check(struct context *context, const char *device, const struct type *type) {
    struct kernel_report report;
    if (!validate_kernels(context, equals(device, "all") ? NULL : device, type, &report)) {
        fprintf(stderr, "%s\n", context->error->message);
        return false;
    }
    for (size_t i = 0; i < report.result_count; i++) {
        const struct kernel_result *result = &report.results[i];
        printf("%s\t%s\t%016" PRIx64 "\t%s\n", result->device, result->type->name, result->hash,
               result->problem != NULL ? result->problem : "ok");
    }
    return report.failed_count == 0;
}

int main(int argc, char **argv) {
    struct error error;
    struct context context = {arena_create(abort), &error, NULL};
    bool ok = argc > 2 || check(&context, argc > 1 ? argv[1] : "all", NULL);
    for (int i = 2; i < argc; i++) {
        ok = type_named(argv[i]) != NULL && check(&context, argv[1], type_named(argv[i])) && ok;
    }
    arena_destroy(context.arena);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
