#include "cli/help.h"

#include <stdio.h>

#include "quantize/recipes.h"

static void print_option(const struct option *option) {
    enum {
        HELP_COLUMN = 30
    };
    int width = option->letter != 0 ? printf("  -%c, %s", option->letter, option->name)
                                    : printf("  %s", option->name);
    if (option->kind != OPTION_FLAG) {
        width += printf(" %s", option->value_name);
    }
    if (width + 2 > HELP_COLUMN) {
        putchar('\n');
        width = 0;
    }
    printf("%*s%s\n", HELP_COLUMN - width, "", option->help);
}

void print_help(const struct command *command) {
    printf("Usage: %s %s\n\n%s\n", command->name, command->usage, command->summary);
    for (size_t index = 0; index < command->group_count; index++) {
        const struct option_group *group = &command->groups[index];
        printf("\n%s:\n", group->title);
        for (const struct option *option = group->options; option->name != NULL; option++) {
            print_option(option);
        }
    }
    if (command->print_more_help != NULL) {
        putchar('\n');
        command->print_more_help();
    }
}

void print_types(void) {
    puts("Types, in any letter case or by number, with their base type and its bits per weight:");
    for (const struct recipe *recipe = recipe_table; recipe->name != NULL; recipe++) {
        char number[16] = "";
        char base[32] = "";
        if ((int)recipe->id == recipe_file_type(recipe)) {
            snprintf(number, sizeof number, "%d", (int)recipe->id);
        }
        if (recipe_file_type(recipe) >= 0) {
            const struct type *type = type_of(recipe->base);
            snprintf(base, sizeof base, "%-8s %5.2f", type->name, type_bits_per_value(type));
        }
        printf("  %2s  %-10s %14s%s%s\n", number, recipe->name, base,
               *recipe->summary == '\0' ? "" : "  ", recipe->summary);
    }
}
