// Random arrangements, streamed, against one value at a time by the definition of a view.
#include "core/stream/stream.h"

#include <string.h>

#include "core/stream/jobs.h"
#include "core/support/numbers.h"
#include "tests/support/test_context.h"

// A source whose values are their own indexes, and which counts what is read of it.
struct counted {
    struct bytes bytes;
    _Atomic uint64_t read_bytes;
    uint64_t failing_offset;
};

static bool read_counted(struct bytes *bytes, uint64_t offset, size_t size, void *out,
                         struct error *error) {
    struct counted *counted = (struct counted *)bytes;
    if (offset <= counted->failing_offset && counted->failing_offset < offset + size) {
        error_set(error, FAULT_SYSTEM, "the disk is on fire");
        return false;
    }
    counted->read_bytes += size;
    for (size_t index = 0; index < size / sizeof(float); index++) {
        ((float *)out)[index] = (float)(int64_t)(offset / sizeof(float) + index);
    }
    return true;
}

struct trial {
    struct context *context;
    struct counted source;
    struct stored stored;
    struct model model;
    _Atomic int64_t right_values;
    _Atomic int64_t wrong_values;
};

static struct view start_trial(struct trial *trial, struct context *context, bool is_remote,
                               const int64_t shape[3]) {
    static const struct bytes_methods methods = {.read = read_counted};
    *trial = (struct trial){.context = context, .model = {.name = "model"}};
    trial->stored = (struct stored){.name = "stored",
                                    .rank = 3,
                                    .encoding = &plain_encoding,
                                    .type = type_of(TYPE_F32),
                                    .bytes = &trial->source.bytes};
    memcpy(trial->stored.shape, shape, 3 * sizeof *shape);
    trial->source.bytes =
        (struct bytes){.methods = &methods, .name = "source", .is_remote = is_remote};
    trial->source.bytes.size = (uint64_t)stored_count(&trial->stored) * sizeof(float);
    trial->source.failing_offset = UINT64_MAX;
    *arena_push(context->arena, trial->model.sources, trial->model.source_count) =
        &trial->source.bytes;
    return view_of(&trial->stored);
}

static void add_tensor(struct trial *trial, const struct piece *pieces, size_t count,
                       int64_t columns) {
    struct arena *arena = trial->context->arena;
    struct tensor tensor = {
        .rank = 2, .shape = {columns}, .type = type_of(TYPE_F32), .piece_count = count};
    tensor.name = arena_format(arena, "tensor%zu", trial->model.tensor_count);
    tensor.pieces = arena_copy(arena, pieces, count * sizeof *pieces);
    for (size_t index = 0; index < count; index++) {
        tensor.shape[1] += view_count(&pieces[index].view);
    }
    tensor.shape[1] /= columns;
    assert_true(model_add_tensor(trial->context, &trial->model, tensor));
}

static float defined_value(const struct tensor *tensor, int64_t index) {
    const struct piece *piece = tensor->pieces;
    for (; index >= view_count(&piece->view); piece++) {
        index -= view_count(&piece->view);
    }
    int64_t element = piece->view.offset;
    for (int axis = piece->view.rank - 1; axis >= 0; axis--) {
        element += index % piece->view.size[axis] * piece->view.stride[axis];
        index /= piece->view.size[axis];
    }
    float value = piece->view.stored == NULL ? 0 : (float)element;
    const struct adjustment *adjustment = &piece->adjustment;
    return adjustment->kind == ADJUST_LINEAR ? adjustment->scale * value + adjustment->shift
                                             : value;
}

static bool compare_chunk(void *user, struct worker *worker, const struct chunk *chunk) {
    (void)worker;
    struct trial *trial = user;
    int64_t columns = chunk->tensor->shape[0];
    int64_t right = 0;
    for (int64_t index = 0; index < chunk->rows * columns; index++) {
        right += ((const float *)chunk->data)[index] ==
                 defined_value(chunk->tensor, chunk->first_row * columns + index);
    }
    trial->right_values += right;
    trial->wrong_values += chunk->rows * columns - right;
    return true;
}

static struct stream stream_of(struct trial *trial, int64_t chunk_values) {
    return (struct stream){.model = &trial->model,
                           .device = device_open(trial->context, "cpu", NULL),
                           .threads = 3,
                           .chunk_values = chunk_values,
                           .user = trial,
                           .consume = compare_chunk};
}

static void assert_streams_rightly(struct trial *trial, int64_t chunk_values) {
    struct stream stream = stream_of(trial, chunk_values);
    assert_true(stream_run(trial->context, &stream));
    int64_t count = 0;
    for (size_t index = 0; index < trial->model.tensor_count; index++) {
        count += tensor_count(&trial->model.tensors[index]);
    }
    assert_int_equal(trial->wrong_values, 0);
    assert_int_equal(trial->right_values, count);
    assert_int_equal(trial->source.read_bytes, jobs_plan(trial->context->arena, &stream, 0).bytes);
}

static uint64_t largest_job_bytes(struct trial *trial, int64_t chunk_values) {
    struct stream stream = stream_of(trial, chunk_values);
    struct job_list list = jobs_plan(trial->context->arena, &stream, 0);
    uint64_t largest = 0;
    for (size_t index = 0; index < list.count; index++) {
        largest = MAX(largest, list.jobs[index].bytes);
    }
    return largest;
}

static int64_t below(uint64_t *seed, int64_t limit) {
    return (int64_t)(test_random(seed) % (uint64_t)limit);
}

static struct view rearrange(struct view view, uint64_t *seed) {
    for (int step = (int)below(seed, 5); step > 0; step--) {
        int axis = (int)below(seed, view.rank);
        int64_t size = view.size[axis];
        int64_t kind = below(seed, 3);
        if (kind == 0 && size % 2 == 0) {
            view = view_split(view, axis, below(seed, 2) == 0 ? 2 : size / 2);
        } else if (kind == 1) {
            int64_t first = below(seed, size);
            view = view_slice(view, axis, first, 1 + below(seed, size - first));
        } else {
            view = view_swap(view, axis, (int)below(seed, view.rank));
        }
    }
    return view;
}

static void any_arrangement_gives_the_values_that_it_defines(void **state) {
    uint64_t seed = 1;
    for (int round = 0; round < 300; round++) {
        int64_t shape[] = {1 + below(&seed, 4), 1 + below(&seed, 70), 1 + below(&seed, 300)};
        struct trial trial;
        struct view whole = start_trial(&trial, *state, round % 8 == 0, shape);
        struct piece pieces[] = {
            {.view = rearrange(whole, &seed)},
            {.view = rearrange(whole, &seed), .adjustment = {ADJUST_LINEAR, 0.5F, 1}},
            {.view = view_of_zeros(1)},
        };
        add_tensor(&trial, pieces, 1, pieces[0].view.size[pieces[0].view.rank - 1]);
        // Pieces that end in the middle of rows.
        int64_t columns = 1 + below(&seed, 50);
        int64_t count = view_count(&pieces[0].view) + view_count(&pieces[1].view);
        pieces[2].view = view_of_zeros(columns - count % columns);
        add_tensor(&trial, pieces, COUNT_OF(pieces), columns);
        assert_streams_rightly(&trial, 1 + below(&seed, 5000));
    }
}

static void fused_and_transposed_experts_are_fetched_once(void **state) {
    for (int is_interleaved = 0; is_interleaved < 2; is_interleaved++) {
        struct trial trial;
        struct view whole = start_trial(&trial, *state, true, (int64_t[]){4, 512, 1024});
        struct view transposed = view_swap(whole, 1, 2);
        for (int half = 0; half < 2; half++) {
            struct piece piece = {
                .view = is_interleaved ? view_slice(view_split(transposed, 1, 512), 2, half, 1)
                                       : view_slice(transposed, 1, half * 512, 512)};
            add_tensor(&trial, &piece, 1, 512);
        }
        assert_streams_rightly(&trial, 10000);
        assert_int_equal(trial.source.read_bytes, trial.source.bytes.size);
        assert_true(largest_job_bytes(&trial, 10000) <= trial.source.bytes.size / 2);
    }
}

static void a_rotary_permutation_is_fetched_once_head_by_head(void **state) {
    struct trial trial;
    struct view whole = start_trial(&trial, *state, false, (int64_t[]){8, 64, 256});
    struct piece piece = {.view = view_swap(view_split(whole, 1, 2), 1, 2)};
    add_tensor(&trial, &piece, 1, 256);
    assert_streams_rightly(&trial, 5000);
    assert_int_equal(trial.source.read_bytes, trial.source.bytes.size);
    assert_int_equal(largest_job_bytes(&trial, 5000), trial.source.bytes.size / 8);
}

static void a_failed_read_ends_the_stream_with_its_error(void **state) {
    struct context *context = *state;
    for (int is_remote = 0; is_remote < 2; is_remote++) {
        struct trial trial;
        struct piece piece = {
            .view = start_trial(&trial, context, is_remote, (int64_t[]){4, 512, 1024})};
        add_tensor(&trial, &piece, 1, 1024);
        trial.source.failing_offset = trial.source.bytes.size / 2;
        struct stream stream = stream_of(&trial, 4096);
        assert_false(stream_run(context, &stream));
        assert_int_equal(context->error->fault, FAULT_SYSTEM);
        assert_string_equal(context->error->message, "the disk is on fire");
    }
}

// Stage N observes tensor N, and tensor N may be consumed from stage N on.
struct staged_trial {
    struct trial trial;
    size_t first_stage;
    _Atomic size_t begun_count;
    _Atomic int64_t observed_rows[8];
    _Atomic int early_count; // of calls that came before their time
};

static size_t resume_trial(void *user) {
    struct staged_trial *staged = user;
    staged->begun_count = staged->first_stage;
    return staged->first_stage;
}

static bool begin_trial_stage(void *user, size_t stage, struct error *error) {
    (void)error;
    struct staged_trial *staged = user;
    staged->early_count +=
        stage != staged->begun_count ||
        (stage > staged->first_stage &&
         staged->observed_rows[stage - 1] != tensor_rows(&staged->trial.model.tensors[stage - 1]));
    staged->begun_count++;
    return true;
}

static bool observe_in_turn(const void *subject, struct worker *worker, const struct chunk *chunk) {
    (void)worker;
    struct staged_trial *staged = (struct staged_trial *)subject;
    size_t stage = (size_t)(chunk->tensor - staged->trial.model.tensors);
    staged->early_count += staged->begun_count != stage + 1;
    staged->observed_rows[stage] += chunk->rows;
    return true;
}

static bool consume_in_turn(void *user, struct worker *worker, const struct chunk *chunk) {
    struct staged_trial *staged = user;
    staged->early_count +=
        staged->begun_count <= (size_t)(chunk->tensor - staged->trial.model.tensors);
    return compare_chunk(&staged->trial, worker, chunk);
}

static void stages_go_against_the_sources_order_and_read_once(void **state) {
    enum {
        STAGES = 8
    };
    uint64_t seed = 7;
    for (int round = 0; round < 20; round++) {
        struct staged_trial staged = {.first_stage = test_random(&seed) % 3};
        int64_t rows = 1 + (int64_t)(test_random(&seed) % 300);
        struct view all =
            start_trial(&staged.trial, *state, round % 2 == 1, (int64_t[]){STAGES, rows, 64});
        struct observation observations[STAGES];
        size_t stage_of_tensor[STAGES];
        for (int stage = 0; stage < STAGES; stage++) {
            add_tensor(&staged.trial,
                       &(struct piece){.view = view_slice(all, 0, STAGES - 1 - stage, 1)}, 1, 64);
        }
        for (size_t stage = 0; stage < STAGES; stage++) {
            observations[stage] =
                (struct observation){&staged.trial.model.tensors[stage], 0, rows, stage, &staged};
            stage_of_tensor[stage] = stage;
        }
        struct stages stages = {STAGES,
                                observations,
                                STAGES,
                                stage_of_tensor,
                                &staged,
                                resume_trial,
                                begin_trial_stage,
                                .observe = observe_in_turn};
        struct stream stream =
            stream_of(&staged.trial, 64 * (1 + (int64_t)(test_random(&seed) % 50)));
        stream.threads = 1 + round % 5;
        stream.stages = &stages;
        stream.consume = consume_in_turn;
        assert_true(stream_run(*state, &stream));
        assert_int_equal(staged.early_count, 0);
        assert_int_equal(staged.begun_count, STAGES);
        assert_int_equal(staged.observed_rows[0], staged.first_stage == 0 ? rows : 0);
        assert_int_equal(staged.trial.right_values, STAGES * rows * 64);
        assert_int_equal(staged.trial.source.read_bytes, staged.trial.source.bytes.size);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(any_arrangement_gives_the_values_that_it_defines),
        CONTEXT_TEST(fused_and_transposed_experts_are_fetched_once),
        CONTEXT_TEST(a_rotary_permutation_is_fetched_once_head_by_head),
        CONTEXT_TEST(stages_go_against_the_sources_order_and_read_once),
        CONTEXT_TEST(a_failed_read_ends_the_stream_with_its_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
