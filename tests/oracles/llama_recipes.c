// llama_recipes MODEL with|without FILE_TYPE...
// llama-quantize's dry run for many recipes in one process, with or without importance. Prints
// "recipe N" and then libllama's log for each.
#include <llama.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_log(enum ggml_log_level level, const char *text, void *user) {
    (void)user;
    if (level == GGML_LOG_LEVEL_INFO || level == GGML_LOG_LEVEL_ERROR) {
        fputs(text, stdout);
    }
}

int main(int argc, char **argv) {
    // A dry run asks only whether there is any importance.
    static const float one = 1;
    static const struct llama_model_imatrix_data importance[] = {{"any", &one, 1}, {0}};
    llama_log_set(print_log, NULL);
    for (int index = 3; index < argc; index++) {
        struct llama_model_quantize_params parameters = llama_model_quantize_default_params();
        parameters.dry_run = true;
        parameters.ftype = (enum llama_ftype)strtol(argv[index], NULL, 10);
        parameters.imatrix = strcmp(argv[2], "with") == 0 ? importance : NULL;
        printf("\nrecipe %s\n", argv[index]);
        if (llama_model_quantize(argv[1], "", &parameters) != 0) {
            return 1;
        }
    }
    return 0;
}
