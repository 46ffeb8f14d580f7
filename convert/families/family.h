// A model family: the tables that map a config to GGUF keys, and a checkpoint's tensors to GGUF's.
//
// Some two hundred kinds of model differ mostly in names, defaults and the order of rows. Written
// as code, each would repeat the others, and none could be checked. So a family is data: rows whose
// strings are small expressions (engine/expression.h), inherited from other families and from the
// shared parts in parts/parts.h. The engine in engine/ chooses the family (choose.c), merges its
// tables (rules.c), evaluates the keys and the limits (keys.c), and builds each tensor as a list of
// views of the checkpoint's (tensors.c). It keeps to these rules:
//
// - It rearranges views and moves no data; only a few small tensors are read (reading_steps.c).
// - Every source tensor is used, or named by a `drop`, and has the shape that the keys imply.
// - Misfits are collected, and reported together before any weight is streamed.
// - `validate` runs the same tables on a finished file (check.c), where there is no config, and
//   passes over whatever needs a setting. So write shapes, and `when` where you can, with keys.
//
// Every table ends with a row of zeros. A row replaces the inherited rows of the same name.
// docs/adding-a-family.md gives an example.
#pragma once

#include "core/tensors/metadata.h"

// Rows give their first few fields in order, and leave the rest out.
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define FAMILY_MAX_BASES 7

struct definition {
    const char *name;
    const char *value; // expression
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order in which rows are read.
struct key_rule {
    // Follows "ARCHITECTURE.", unless it is under general, tokenizer, xielu or diffusion.
    const char *name;
    enum value_type type;
    const char *value;    // expression; a list gives an array, and null leaves the key out
    bool required;        // the runtime cannot load the model without it
    bool needs_tokenizer; // it is made after the tokenizer, as the keys under tokenizer are
};

// Values for `bias`.
#define BIAS_OPTIONAL "'optional'"
#define BIAS_REQUIRED "'required'"

// Rows of one table with the same name are alternatives: the first that finds its source is used.
struct tensor_rule {
    // Without ".weight". A '#' stands for the layer.
    const char *name;
    // Without wrappers such as "model.", and without ".weight"; "a|b" gives two spellings. A '$'
    // stacks one tensor for each expert, and {expression} is filled in. NULL if `steps` makes it.
    const char *source;
    const char *steps;  // expression: what is done to the source, and to its bias
    const char *when;   // expression: whether the tensor exists; NULL for always
    const char *bias;   // expression: 'optional', 'required', or null for none
    const char *shape;  // expressions, slowest axis first; NULL takes it from parts/catalog.c
    const char *layers; // expression: how many values '#' takes; NULL for `layers`
    const char *stack;  // expression: how many values '$' takes; NULL for `experts`
    bool optional;      // the checkpoint and the GGUF file may lack it
    bool bare;          // the name takes no ".weight"; implied if it ends in ".bias"
    const char *type;   // the type that the runtime needs, such as "F32"; NULL for the usual
};

// As `holds`: a base's limit of this name does not apply.
#define LIFTED "true"

// Something that the runtime takes for granted.
struct limit {
    const char *name;     // expression: the setting, whose value the message shows
    const char *holds;    // expression
    const char *reason;   // follows "NAME is VALUE, but "; {expression} is filled in
    bool may_be_accepted; // the file runs, but answers differently: see convert/differences.h
};

// Source tensors that may be left over.
struct drop {
    const char *name;   // '*' matches anything; {expression} is filled in
    const char *when;   // expression; NULL for always
    const char *notice; // told to the user once; NULL for none
    bool is_tower;      // it belongs in a projector, which the run then writes too
};

// A change to the source tensors' names, made before any rule sees them.
struct rename {
    const char *name; // a piece of the name; with '^' in front, its start
    const char *to;   // {expression} is filled in
};

struct function;

// The build registers each `const struct family NAME_family` under convert/families/.
struct family {
    const char *title;        // "Llama 2 and 3"
    const char *architecture; // general.architecture; "clip" for a projector
    const char *classes;      // as in the config's `architectures`, with spaces between
    const char *model_types;  // for a config that names no class, such as a nested one
    const char *when;         // expression: prefers this family to others of the same class

    const struct family *extends[FAMILY_MAX_BASES]; // families or parts; later ones win

    const struct definition *defaults; // for settings that the config does not mention
    const struct definition *terms;    // names for expressions; they hide settings
    const struct key_rule *keys;
    const struct tensor_rule *tensors;
    const struct limit *limits;
    const struct drop *drops;
    const struct rename *renames;
    const struct function *functions; // for what expressions cannot say: engine/expression.h
};

#define PROJECTOR_ARCHITECTURE "clip"
// Of the wrappers, which are converted as the language model that they hold.
#define WRAPPER_ARCHITECTURE "its model's"

// Every family, then NULL.
extern const struct family *const families[];
