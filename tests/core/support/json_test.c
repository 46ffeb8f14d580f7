#include "core/support/json.h"

#include <math.h>
#include <string.h>

#include "tests/support/test_context.h"

static const cJSON *parse(struct context *context, const char *text) {
    return json_parse(context, "config.json", text_of(text));
}

static void infinity_and_nan_parse_as_python_writes_them(void **state) {
    const cJSON *tree = parse(*state, "{\"a\": Infinity, \"b\": -Infinity, \"c\": NaN, "
                                      "\"d\": {\"__float__\": \"Infinity\"}, \"e\": \"NaN\"}");
    double number = 0;
    assert_true(json_number(json_get(tree, "a"), &number) && number == INFINITY);
    assert_true(json_number(json_get(tree, "b"), &number) && number == -INFINITY);
    assert_true(json_number(json_get(tree, "c"), &number) && isnan(number));
    assert_true(json_number(json_get(tree, "d"), &number) && number == INFINITY);
    assert_string_equal(json_get_string(tree, "e"), "NaN");
}

static void the_last_of_equal_keys_wins_and_case_matters(void **state) {
    const cJSON *tree = parse(*state, "{\"size\": 1, \"size\": 5000000000, \"SIZE\": 3}");
    int64_t size = 0;
    assert_true(json_integer(json_get(tree, "size"), &size));
    assert_int_equal(size, 5000000000);
}

static void a_string_keeps_its_nul(void **state) {
    struct context *context = *state;
    const cJSON *tree = parse(context, "{\"token\": \"a\\u0000b\"}");
    struct text text = json_text(context->arena, json_get_string(tree, "token"));
    assert_true(text_equals(text, (struct text){"a\0b", 3}));
}

static void malformed_text_is_refused_by_the_name_of_its_file(void **state) {
    struct context *context = *state;
    char *deep = arena_new(context->arena, char, 100001);
    memset(deep, '[', 100000);
    const char *texts[] = {"", "{\"a\": 1", "{\"a\": 1} {}", "{'a': 1}", deep};
    for (size_t index = 0; index < COUNT_OF(texts); index++) {
        assert_null(parse(context, texts[index]));
        assert_int_equal(context->error->fault, FAULT_INPUT);
        assert_true(starts_with(context->error->message, "config.json"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(infinity_and_nan_parse_as_python_writes_them),
        CONTEXT_TEST(the_last_of_equal_keys_wins_and_case_matters),
        CONTEXT_TEST(a_string_keeps_its_nul),
        CONTEXT_TEST(malformed_text_is_refused_by_the_name_of_its_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
