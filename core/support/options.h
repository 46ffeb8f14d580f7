// Command lines. A program's options are tables, which both the parser and --help walk.
#pragma once

#include "core/support/text.h"

struct string_list {
    const char **items;
    size_t count;
};

// What an option stores, and so the type of its field.
enum option_kind {
    OPTION_FLAG,   // bool
    OPTION_STRING, // const char *
    OPTION_LIST,   // struct string_list; the option may repeat
    OPTION_COUNT,  // int64_t, at least 1
    OPTION_SIZE,   // uint64_t: bytes, or a number with K, M, G or T (powers of 1000) or KiB etc.
    OPTION_NUMBER, // double, finite and not negative
};

struct option {
    const char *name; // "--outfile"
    char letter;      // 'o' for -o, or 0
    enum option_kind kind;
    size_t field;           // offsetof, in the group's struct
    const char *value_name; // "FILE"
    const char *help;       // one short sentence
};

// A table, which ends with a row without a name, and the struct that it fills.
struct option_group {
    const char *title;
    const struct option *options;
    void *values;
};

struct command {
    const char *name;    // "quantize", "gguf show"
    const char *usage;   // what follows the name
    const char *summary; // what it does
    const struct option_group *groups;
    size_t group_count;
    void (*print_more_help)(void); // optional, such as a list of types
    bool copies_source;            // so it is run again if a download proves damaged
};

// Options may come anywhere, as `--name value` or `--name=value`; `--` ends them. The rest goes to
// `arguments`. `argv` starts after the command's name. Sets `*wants_help` for --help or -h.
bool options_parse(struct context *context, const struct command *command, int argc,
                   const char *const *argv, struct string_list *arguments, bool *wants_help);

bool parse_count(const char *text, int64_t *count);
bool parse_size(const char *text, uint64_t *size);
