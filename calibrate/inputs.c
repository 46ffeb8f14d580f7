#include "calibrate/inputs.h"

#include "quantize/roles.h"

void inputs_start(struct inputs *inputs, struct arena *arena, const struct model *model,
                  const struct blas *blas) {
    *inputs = (struct inputs){.arena = arena, .model = model, .blas = blas};
    inputs->observer.user = inputs;
    inputs->of_tensor = arena_new(arena, struct input *, model->tensor_count);
}

static struct input *add_input(struct inputs *inputs, const struct tensor *owner,
                               struct product seen) {
    struct arena *arena = inputs->arena;
    int64_t count = owner->shape[2] * owner->shape[3];
    struct input *input = arena_new(arena, struct input, 1);
    *input = (struct input){owner,
                            owner->shape[0],
                            count,
                            arena_new(arena, struct moments, count),
                            arena_new(arena, struct factor, count),
                            seen};
    for (int64_t matrix = 0; matrix < count; matrix++) {
        input->matrices[matrix].squares = arena_new(arena, double, input->columns);
    }
    *arena_push(arena, inputs->items, inputs->count) = input;
    return input;
}

static void *note_product(void *user, const struct product *product) {
    struct inputs *inputs = user;
    const struct tensor *tensor = model_tensor(inputs->model, product->weight);
    if (tensor == NULL || reason_never_quantized(tensor) != NULL) {
        return NULL;
    }
    struct input **own = &inputs->of_tensor[tensor - inputs->model->tensors];
    for (size_t index = 0; index < inputs->count && *own == NULL; index++) {
        struct input *input = inputs->items[index];
        if (input->seen.vectors == product->vectors && input->seen.routes == product->routes &&
            input->matrix_count == tensor->shape[2] * tensor->shape[3]) {
            *own = input;
        }
    }
    *own = *own != NULL ? *own : add_input(inputs, tensor, *product);
    return NULL;
}

bool inputs_discover(struct inputs *inputs, struct runtime *runtime, struct tokens tokens,
                     struct error *error) {
    inputs->observer.wants = note_product;
    bool ok = runtime_run(runtime, tokens, 0, error) != NULL;
    inputs->observer.wants = NULL;
    return ok;
}

static void *want_product(void *user, const struct product *product) {
    const struct inputs *inputs = user;
    const struct tensor *tensor = model_tensor(inputs->model, product->weight);
    struct input *input =
        tensor == NULL ? NULL : inputs->of_tensor[tensor - inputs->model->tensors];
    if (input == NULL || input->owner != tensor) {
        return NULL;
    }
    bool is_wanted = inputs->counts_tokens;
    for (int64_t matrix = 0; matrix < input->matrix_count; matrix++) {
        is_wanted = is_wanted || input->matrices[matrix].hessian != NULL;
    }
    return is_wanted ? input : NULL;
}

static void take_vectors(void *user, void *subject, int64_t matrix, const float *vectors,
                         int64_t count) {
    const struct inputs *inputs = user;
    const struct input *input = subject;
    struct moments *moments = &input->matrices[matrix];
    if (moments->hessian != NULL) {
        blas_add_squares(inputs->blas, moments->hessian, (int)input->columns, vectors, (int)count);
    }
    if (!inputs->counts_tokens) {
        return;
    }
    moments->tokens += count;
    for (const float *vector = vectors; count > 0; count--, vector += input->columns) {
#pragma omp simd
        for (int64_t column = 0; column < input->columns; column++) {
            moments->squares[column] += (double)vector[column] * vector[column];
        }
    }
}

// Asks for every position's logits, since libllama would spare the others the last layer.
bool inputs_gather(struct inputs *inputs, struct runtime *runtime, struct tokens chunk,
                   struct error *error) {
    inputs->observer.wants = want_product;
    inputs->observer.take = take_vectors;
    bool ok = runtime_run(runtime, chunk, 0, error) != NULL;
    inputs->observer.wants = NULL;
    return ok;
}
