// llama_tokens FILE.gguf <TEXTS
//
// Prints the ids at which libllama stops generating, then a line of token ids for each text. Each
// text ends with a NUL.
#include <llama.h>
#include <stdio.h>
#include <stdlib.h>

static void print_errors(enum ggml_log_level level, const char *text, void *user) {
    (void)user;
    if (level == GGML_LOG_LEVEL_ERROR) {
        fputs(text, stderr);
    }
}

static void print_tokens(const struct llama_vocab *vocabulary, const char *text, int size) {
    const int room = -llama_tokenize(vocabulary, text, size, NULL, 0, true, true);
    llama_token *tokens = calloc((size_t)room + 1, sizeof(*tokens));
    const int count = llama_tokenize(vocabulary, text, size, tokens, room, true, true);
    for (int index = 0; index < count; index++) {
        printf("%d ", tokens[index]);
    }
    printf("\n");
    free(tokens);
}

int main(int argc, char **argv) {
    llama_log_set(print_errors, NULL);
    struct llama_model_params parameters = llama_model_default_params();
    parameters.vocab_only = true;
    struct llama_model *model = argc == 2 ? llama_model_load_from_file(argv[1], parameters) : NULL;
    if (model == NULL) {
        return 1;
    }
    const struct llama_vocab *vocabulary = llama_model_get_vocab(model);
    for (llama_token id = 0; id < llama_vocab_n_tokens(vocabulary); id++) {
        if (llama_vocab_is_eog(vocabulary, id)) {
            printf("%d ", id);
        }
    }
    printf("\n");
    char *text = NULL;
    size_t capacity = 0;
    for (ssize_t size = 0; (size = getdelim(&text, &capacity, '\0', stdin)) > 0;) {
        print_tokens(vocabulary, text, (int)size - 1);
    }
    free(text);
    return 0;
}
