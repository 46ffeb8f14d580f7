// A tensor of many pieces, such as a stack of experts.
#include "core/tensors/model.h"
#include "tests/support/test_context.h"

#define PIECES 3840

static struct tensor stack_of(struct context *context, const struct stored *stored) {
    struct piece *pieces = arena_new(context->arena, struct piece, PIECES);
    struct tensor tensor = {.name = "stack", .rank = 1, .pieces = pieces, .piece_count = PIECES};
    for (int64_t index = 0; index < PIECES; index++) {
        pieces[index].view = view_slice(view_of(stored), 0, 0, 1 + index % 7);
        tensor.shape[0] += 1 + index % 7;
    }
    struct model model = {0};
    assert_true(model_add_tensor(context, &model, tensor));
    return model.tensors[0];
}

static void every_value_is_found_in_its_piece(void **state) {
    struct stored stored = {.rank = 1, .shape = {7}, .type = type_of(TYPE_F16)};
    struct tensor tensor = stack_of(*state, &stored);
    int64_t value = 0;
    for (int64_t index = 0; index < PIECES; index++) {
        for (int64_t inner = 0; inner <= index % 7; inner++) {
            int64_t position = value++;
            assert_ptr_equal(tensor_find_piece(&tensor, &position), &tensor.pieces[index]);
            assert_int_equal(position, inner);
        }
    }
}

static void the_pieces_are_walked_only_once_unless_they_are_replaced(void **state) {
    struct context *context = *state;
    struct stored stored = {.rank = 1, .shape = {7}, .type = type_of(TYPE_F16)};
    struct tensor tensor = stack_of(context, &stored);
    stored.type = type_of(TYPE_BF16);
    assert_ptr_equal(tensor_exact_type(&tensor), type_of(TYPE_F16));
    tensor.pieces = arena_copy(context->arena, tensor.pieces, PIECES * sizeof *tensor.pieces);
    assert_ptr_equal(tensor_exact_type(&tensor), type_of(TYPE_BF16));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(every_value_is_found_in_its_piece),
        CONTEXT_TEST(the_pieces_are_walked_only_once_unless_they_are_replaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
