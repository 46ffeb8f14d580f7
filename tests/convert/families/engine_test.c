#include "convert/families/engine/expression.h"
#include "convert/families/engine/slots.h"
#include "convert/families/parts/parts.h"
#include "tests/support/test_context.h"

static struct scope scope_for(struct context *context, const struct family *family,
                              const char *config) {
    return (struct scope){
        .context = context,
        .rules = rules_of(context->arena, family),
        .model = arena_new(context->arena, struct model, 1),
        .root = json_parse(context, "config", text_of(config)),
        .layer = -1,
    };
}

// A tensor is shown as its shape and its values.
static const char *result_of(struct scope *scope, const char *expression) {
    struct arena *arena = scope->context->arena;
    scope_reset(scope);
    struct datum datum = evaluate(scope, expression);
    if (scope->trouble != NULL || datum.kind != DATUM_TENSOR) {
        return scope->trouble != NULL ? scope->trouble : datum_text(arena, datum);
    }
    const struct shape *shape = &datum.tensor->shape;
    const float *values = lazy_read(scope->context, datum.tensor);
    const char *text = shape_as_text(arena, shape);
    for (int64_t index = 0; index < shape_count(shape, 0, shape->rank); index++) {
        text = arena_format(arena, "%s %g", text, values[index]);
    }
    return text;
}

#define EIGHT "tensor(each(8, index)) | "

static void expressions_mean_what_the_manual_says(void **state) {
    static const char *const examples[][2] = {
        {"1 + 2 * 3 - 7 // 2 % 2", "6"},
        {"-7 // 2", "-4"},
        {"[1 < 2, 2 < 2, 2 <= 2, 3 > 2, 2 > 2, 2 >= 2, 1 != 2, -7 % 4]",
         "[1, 0, 1, 1, 0, 1, 1, 1]"},
        {"['il' in name, 6 in inner.list, null in inner, inner == inner]", "[1, 0, 0, 1]"},
        {"absent ?? size // 2 == 32", "1"},
        {"absent + 1", "null"},
        {"off ?? 1", "false"},
        {"off || name", "\"silu\""},
        {"name in ['gelu', 'silu'] && !absent ? inner.list[1] : 0", "5"},
        {"inner.list[2] ?? inner.other.deeper", "null"},
        {"off && size / 0", "false"},
        {"size / 0", "size must not be 0"},
        {"name * 2", "the config has \"silu\" where a number belongs"},
        {"each(3, index * index)", "[0, 1, 4]"},
        {"find(inner.list, 5)", "1"},
        {"1 +", "a family's table lacks a value before \"\""},
        {EIGHT "rotary(2)", "[8] 0 2 1 3 4 6 5 7"},
        {EIGHT "rotary(1, 4, 2)", "[8] 0 1 2 4 3 5 6 7"},
        {EIGHT "split(0, 2) | transpose() | merge(0) | slice(0, 1, 5)", "[5] 4 1 5 2 6"},
        {EIGHT "split(0, 2) | join(1, part(1, 1, 3, 1), part(1, 0, 3, 1) | add(10))",
         "[2, 4] 3 10 11 12 7 14 15 16"},
        {EIGHT "slice(0, 6, 2) | reshape(1, 2) | join(0, same(), scale(2)) | pad(3)",
         "[3, 2] 6 7 12 14 0 0"},
        {EIGHT "part(0, 0, 3, 3)",
         "the shape [8] does not have an axis of 6 as the config implies"},
    };
    struct scope scope = scope_for(
        *state, &model_part,
        "{\"size\": 64, \"off\": false, \"name\": \"silu\", \"inner\": {\"list\": [4, 5]}}");
    for (size_t index = 0; index < COUNT_OF(examples); index++) {
        assert_string_equal(result_of(&scope, examples[index][0]), examples[index][1]);
    }
}

// Whatever a draft is made of, slicing it and joining the slices gives it back.
static void slices_join_to_the_whole(void **state) {
    static const char *const wholes[] = {"reshape(4, 6, 5)", "reshape(5, 6, 4) | swap(0, 2)",
                                         "rotary(3, 6, 7) | reshape(4, 6, 5)",
                                         "reshape(8, 15) | transpose() | reshape(4, 6, 5)"};
    static const int sizes[] = {4, 6, 5};
    struct context *context = *state;
    struct scope scope = scope_for(context, &model_part, "{}");
    uint64_t seed = 1;
    for (int round = 0; round < 100; round++) {
        const char *whole = arena_format(context->arena, "tensor(each(120, index)) | %s",
                                         wholes[test_random(&seed) % COUNT_OF(wholes)]);
        int axis = (int)(test_random(&seed) % COUNT_OF(sizes));
        int cut = 1 + (int)(test_random(&seed) % (uint64_t)(sizes[axis] - 1));
        const char *joined =
            arena_format(context->arena, "%s | join(%d, slice(%d, 0, %d), slice(%d, %d, %d))",
                         whole, axis, axis, cut, axis, cut, sizes[axis] - cut);
        assert_true(starts_with(result_of(&scope, whole), "[4, 6, 5] 0 "));
        assert_string_equal(result_of(&scope, joined), result_of(&scope, whole));
    }
}

static void a_term_that_refers_to_itself_stops_the_conversion(void **state) {
    static const struct definition terms[] = {
        {"size", "size ?? 64"}, {"twice", "again + again"}, {"again", "twice + twice"}, {0}};
    static const struct family family = {.title = "Circular", .terms = terms};
    struct context *context = *state;
    for (const struct definition *term = terms; term->name != NULL; term++) {
        struct scope scope = scope_for(context, &family, "{\"size\": 32}");
        evaluate_condition(&scope, term->name);
        assert_false(scope_report_problems(&scope));
        assert_true(starts_with(context->error->message, "the tables of Circular define"));
    }
}

static void assert_valid(struct scope *scope, const char *expression) {
    if (expression != NULL && !expression_is_valid(scope, expression)) {
        fail_msg("%s: %s: %s", scope->rules->family->title, expression, scope->trouble);
    }
}

static void assert_valid_tensors(struct scope *scope, const struct rule_group *group) {
    const struct tensor_rule *rules = group->rows;
    for (const struct tensor_rule *rule = rules; rule < rules + group->count; rule++) {
        const char *expressions[] = {rule->steps, rule->when, rule->bias, rule->layers,
                                     rule->stack};
        for (size_t index = 0; index < COUNT_OF(expressions); index++) {
            assert_valid(scope, expressions[index]);
        }
        if (rule->source != NULL || rule->steps != NULL) {
            assert_non_null(slot_shape_expression(rule));
            assert_valid(scope,
                         arena_format(scope->context->arena, "[%s]", slot_shape_expression(rule)));
        }
        assert_true(rule->type == NULL || type_named(rule->type) != NULL);
    }
}

// Branches that no tiny model takes are parsed here.
static void every_table_parses(void **state) {
    for (const struct family *const *family = families; *family != NULL; family++) {
        struct scope scope = scope_for(*state, *family, "{}");
        const struct rules *rules = scope.rules;
        assert_valid(&scope, (*family)->when);
        for (size_t index = 0; index < rules->defaults.count; index++) {
            assert_valid(&scope,
                         ((const struct definition *)rules->defaults.groups[index].rows)->value);
        }
        for (size_t index = 0; index < rules->terms.count; index++) {
            assert_valid(&scope,
                         ((const struct definition *)rules->terms.groups[index].rows)->value);
        }
        for (size_t index = 0; index < rules->keys.count; index++) {
            assert_valid(&scope, ((const struct key_rule *)rules->keys.groups[index].rows)->value);
        }
        for (size_t index = 0; index < rules->limits.count; index++) {
            const struct limit *limit = rules->limits.groups[index].rows;
            assert_valid(&scope, limit->name);
            assert_valid(&scope, limit->holds);
            assert_true(limit->reason != NULL || equals(limit->holds, "true"));
        }
        for (size_t index = 0; index < rules->drops.count; index++) {
            assert_valid(&scope, ((const struct drop *)rules->drops.groups[index].rows)->when);
        }
        for (size_t index = 0; index < rules->tensors.count; index++) {
            assert_valid_tensors(&scope, &rules->tensors.groups[index]);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(expressions_mean_what_the_manual_says),
        CONTEXT_TEST(slices_join_to_the_whole),
        CONTEXT_TEST(a_term_that_refers_to_itself_stops_the_conversion),
        CONTEXT_TEST(every_table_parses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
