#include "core/support/text.h"

#include "tests/support/test_context.h"

#define LITERAL(string)                                                                            \
    { string, sizeof(string) - 1 }

static void a_file_reads_the_same_however_it_was_saved(void **state) {
    static const struct text saved[] = {
        LITERAL("\xC3\xA9\n\xF0\x9F\x98\x80"),
        LITERAL("\xEF\xBB\xBF\xC3\xA9\r\n\xF0\x9F\x98\x80"),
        LITERAL("\xFF\xFE\xE9\0\r\0\n\0\x3D\xD8\0\xDE"),
        LITERAL("\xFE\xFF\0\xE9\0\r\0\n\xD8\x3D\xDE\0"),
    };
    for (size_t index = 0; index < COUNT_OF(saved); index++) {
        struct text decoded;
        assert_true(text_decode_file(*state, saved[index], &decoded));
        assert_true(text_equals(decoded, saved[0]));
    }
}

static void a_lone_carriage_return_is_content(void **state) {
    static const struct text saved = LITERAL("{{ '\r' }}");
    struct text decoded;
    assert_true(text_decode_file(*state, saved, &decoded));
    assert_true(text_equals(decoded, saved));
}

static void malformed_characters_are_refused(void **state) {
    (void)state;
    // Overlong, a surrogate, beyond U+10FFFF, cut short, and a continuation byte on its own.
    static const struct text malformed[] = {LITERAL("\xC0\x80"), LITERAL("\xED\xA0\x80"),
                                            LITERAL("\xF4\x90\x80\x80"), LITERAL("\xE2\x82"),
                                            LITERAL("\x80")};
    for (size_t index = 0; index < COUNT_OF(malformed); index++) {
        assert_false(utf8_is_valid(malformed[index]));
    }
}

static void a_prefix_ends_between_characters(void **state) {
    (void)state;
    // Characters of one and three bytes, a malformed byte, and a character of two.
    static const struct text text = LITERAL("a\xE2\x82\xAC\x80\xC3\xA9");
    static const size_t sizes[] = {0, 1, 1, 1, 4, 5, 5, 7, 7};
    for (size_t most = 0; most < COUNT_OF(sizes); most++) {
        assert_int_equal(utf8_prefix_size(text, most), sizes[most]);
    }
}

static void printable_text_is_valid_and_has_no_control_character(void **state) {
    struct context *context = *state;
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        char bytes[24];
        for (size_t index = 0; index < sizeof bytes; index++) {
            bytes[index] = (char)test_random(&seed);
        }
        struct text shown =
            text_of(text_printable(context->arena, (struct text){bytes, sizeof bytes}));
        for (size_t place = 0; place < shown.size;) {
            uint32_t character = 0;
            size_t length = utf8_read(shown.data + place, shown.size - place, &character);
            assert_int_not_equal(length, 0);
            assert_true(character >= 0x20 && (character < 0x7F || character > 0x9F));
            place += length;
        }
    }
}

static void a_slip_of_the_hand_gets_a_suggestion_and_nonsense_does_not(void **state) {
    (void)state;
    static const char *const names[] = {"Q4_0", "Q4_K_M", "Q4_K_S", "IQ4_XS"};
    struct spelling slip = {.wanted = "q4_km"};
    struct spelling nonsense = {.wanted = "banana"};
    for (size_t index = 0; index < COUNT_OF(names); index++) {
        spelling_offer(&slip, names[index]);
        spelling_offer(&nonsense, names[index]);
    }
    assert_string_equal(slip.best, "Q4_K_M");
    assert_null(nonsense.best);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        CONTEXT_TEST(a_file_reads_the_same_however_it_was_saved),
        CONTEXT_TEST(a_lone_carriage_return_is_content),
        CONTEXT_TEST(malformed_characters_are_refused),
        CONTEXT_TEST(a_prefix_ends_between_characters),
        CONTEXT_TEST(printable_text_is_valid_and_has_no_control_character),
        CONTEXT_TEST(a_slip_of_the_hand_gets_a_suggestion_and_nonsense_does_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
