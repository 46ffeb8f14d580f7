// A model as GGUF sees it, whatever it was read from: metadata, and tensors that say where their
// values come from. Opening a model reads no weights.
#pragma once

#include "core/tensors/factor.h"
#include "core/tensors/metadata.h"
#include "core/tensors/view.h"

#define TENSOR_MAX_RANK 4
#define TENSOR_MAX_NAME_BYTES 63

// The third layer of a tensor: a function of each value, computed in single precision.
struct adjustment {
    enum {
        ADJUST_NONE,
        ADJUST_LINEAR,       // scale * x + shift
        ADJUST_NEGATIVE_EXP, // -exp(x)
    } kind;
    float scale;
    float shift;
};

void adjustment_apply(struct adjustment adjustment, float *values, int64_t count);

struct piece {
    struct view view;
    struct adjustment adjustment;
};

// What would take a walk over all of a tensor's pieces, of which a stack of experts has thousands.
// It holds only while the tensor has these very pieces.
struct piece_index {
    const struct piece *pieces;
    size_t count;
    const struct type *type; // that holds them all exactly, or NULL
    int64_t ends[];          // of each piece, among the tensor's values
};

struct tensor {
    const char *name;
    int rank;
    int64_t shape[TENSOR_MAX_RANK]; // fastest first, as GGUF gives it; 1 beyond `rank`
    // The type that it has unless a recipe changes it: its type in a GGUF source, or the one that
    // an unquantized conversion gives it.
    const struct type *type;
    // The runtime needs `type`: a conversion to F16 or BF16 leaves it alone.
    bool keeps_type;
    // The values of the pieces, one after another, are the tensor's values in row-major order.
    const struct piece *pieces;
    size_t piece_count;
    int split;                       // which file of a split GGUF it came from, from 0
    const struct piece_index *index; // set by `tensor_index_pieces`, or NULL
};

// `model_add_tensor` calls it, and so does whoever gives a tensor other pieces afterwards.
void tensor_index_pieces(struct arena *arena, struct tensor *tensor);
// The piece that holds the value at `*position`, which is then counted from that piece's start.
const struct piece *tensor_find_piece(const struct tensor *tensor, int64_t *position);

int64_t tensor_count(const struct tensor *tensor);
// Rows of shape[0] values, over all matrices.
int64_t tensor_rows(const struct tensor *tensor);

bool tensors_have_one_shape(const struct tensor *a, const struct tensor *b);
// "[576, 1536]".
const char *tensor_shape_text(struct arena *arena, const struct tensor *tensor);

// The type in which its values can be gathered with no loss: the one that all of its pieces are
// stored in, if they are whole blocks and not adjusted; otherwise F32.
const struct type *tensor_exact_type(const struct tensor *tensor);

struct model {
    const char *name; // of the source, for messages
    struct metadata metadata;
    struct tensor *tensors; // grown by `model_add_tensor`
    size_t tensor_count;
    struct map tensor_index;
    struct bytes **sources; // every file that it was read from; none is ever overwritten
    size_t source_count;
    int split_count; // files of a split GGUF; 0 or 1 otherwise
    bool has_tower;  // its checkpoint also holds a vision or audio tower
};

// Fails on a repeated or overlong name, an empty shape, or pieces that do not fill the shape or
// that reach outside their stored tensors.
bool model_add_tensor(struct context *context, struct model *model, struct tensor tensor);
// NULL if absent.
const struct tensor *model_tensor(const struct model *model, const char *name);

// The same model, with further inputs among the files that must not be overwritten.
struct model model_with_sources(struct arena *arena, const struct model *model,
                                struct bytes *const *more, size_t more_count);

// The value of "{general.architecture}.{key}", or NULL.
const struct value *model_architecture_value(const struct model *model, const char *key);

// One output made from a model: all that is needed to lay out the file.
struct planned_tensor {
    const struct tensor *source; // one of the model's tensors
    const char *name;
    const struct type *type;
    const float *importance;      // [matrices][columns], or NULL
    const struct factor *factors; // [matrices], for error feedback; or NULL. Needs `importance`
    const char *reason;           // why it has this type, for people
};

struct plan {
    const char *name; // "Q4_K_M"
    struct metadata metadata;
    struct planned_tensor *tensors; // in file order; a source appears at most once
    size_t tensor_count;
    bool trims_shapes; // trailing dimensions of 1 are left out, as llama-quantize leaves them
};

// A plan that changes nothing.
struct plan plan_copy(struct arena *arena, const struct model *model);
