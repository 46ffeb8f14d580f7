// The commands of `gguf`. Each is a `main` whose argv[0] is its own name.
#pragma once

#include "cli/program.h"

int show_main(int argc, char **argv);
int get_main(int argc, char **argv);
int diff_main(int argc, char **argv);
int hash_main(int argc, char **argv);
int split_main(int argc, char **argv);
int merge_main(int argc, char **argv);
int set_main(int argc, char **argv);
int unset_main(int argc, char **argv);
