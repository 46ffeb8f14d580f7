#include "convert/card/model_id.h"

#include <ctype.h>
#include <math.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define SIZE_UNITS "KMBT"
#define MOST_WORDS (MODEL_ID_MOST_BYTES / 2)

enum meaning {
    PLAIN,
    VERSION,
    TYPE,
    SIZE,
    SIZE_WORD,
    FINE_TUNE,
    BASE_NAME
};

// What a word between hyphens means. The first row that fits decides.
static const struct {
    const char *pattern;
    enum meaning meaning;
    bool may_come_first;
} shapes[] = {
    {"^(v|iter)?[0-9]+(\\.[0-9]+)*$", VERSION, true},
    {"^(i?q[0-9](_[a-z0-9_])*|b?fp?(16|32))$", TYPE, true},
    {"^(a|[0-9]+x)?[0-9]+([._][0-9]+)?[kmbt][0-9]?$", SIZE, false},
    {"^(small|mini|medium|large|x?xl)$", SIZE_WORD, false},
    {"^(chat|instruct|vision|lora)$", FINE_TUNE, false},
};

struct word {
    char *text;
    enum meaning meaning;
};

// Cuts a name into words, each with the meaning of its shape. Returns how many there are.
static size_t split(struct arena *arena, const char *name, const char *separators,
                    struct word words[MOST_WORDS]) {
    size_t count = 0;
    char *rest = arena_string(arena, name);
    for (char *text = NULL; (text = strtok_r(rest, separators, &rest)) != NULL;) {
        words[count++] = (struct word){text, PLAIN};
    }
    // Compiling is slow, so each shape is tried on all of the words at once.
    for (size_t row = 0; row < COUNT_OF(shapes); row++) {
        regex_t regex;
        if (regcomp(&regex, shapes[row].pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0) {
            continue;
        }
        for (size_t index = shapes[row].may_come_first ? 0 : 1; index < count; index++) {
            struct word *word = &words[index];
            if (word->meaning == PLAIN && regexec(&regex, word->text, 0, NULL, 0) == 0) {
                word->meaning = shapes[row].meaning;
            }
        }
        regfree(&regex);
    }
    return count;
}

// "1_8b" and "1b8" both become "1.8B". A number far from the model's size is something else.
static struct word read_size(struct arena *arena, const char *written, int64_t weights) {
    char *text = text_replace(arena, written, "_", ".");
    int length = (int)strlen(text);
    if (isdigit((uint8_t)text[length - 1])) {
        text =
            arena_format(arena, "%.*s.%c%c", length - 2, text, text[length - 1], text[length - 2]);
        length++;
    }
    char *unit = &text[length - 1];
    *unit = (char)toupper((uint8_t)*unit);
    const bool is_number = strspn(text, DIGITS ".") == (size_t)length - 1;
    const double size =
        strtod(text, NULL) * pow(1000, (double)(strchr(SIZE_UNITS, *unit) - SIZE_UNITS + 1));
    if (is_number && weights > 0 && fabs(size - (double)weights) > 0.875 * (double)weights) {
        *unit = (char)tolower((uint8_t)*unit);
        return (struct word){text, FINE_TUNE};
    }
    return (struct word){text, SIZE};
}

// The base name is the plain words at the start, and the versions among them.
static void settle_meanings(struct word *words, size_t count) {
    bool has_number = false;
    for (size_t index = 0; index < count; index++) {
        has_number |= words[index].meaning == SIZE;
    }
    size_t base_end = 0;
    bool is_in_base = true;
    for (size_t index = 0; index < count; index++) {
        struct word *word = &words[index];
        if (word->meaning == SIZE_WORD) {
            word->meaning = has_number ? PLAIN : SIZE;
        }
        const bool is_name = !isascii(word->text[0]) || isalpha((uint8_t)word->text[0]);
        is_in_base &= word->meaning == VERSION || (word->meaning == PLAIN && is_name);
        base_end += is_in_base;
        if (!is_in_base && word->meaning == PLAIN) {
            word->meaning = FINE_TUNE;
        }
    }
    // Versions that end the whole name are the model's own.
    const bool is_all_base = base_end == count;
    while (is_all_base && base_end > 0 && words[base_end - 1].meaning == VERSION) {
        base_end--;
    }
    for (size_t index = 0; index < base_end; index++) {
        words[index].meaning = BASE_NAME;
    }
}

// NULL if no word has that meaning. A size is given once.
static const char *join(struct arena *arena, const struct word *words, size_t count,
                        enum meaning meaning, const char *separator) {
    char joined[MODEL_ID_MOST_BYTES + MOST_WORDS + 1]; // a size may have gained a point
    char *end = joined;
    for (size_t index = 0; index < count; index++) {
        bool is_wanted = words[index].meaning == meaning;
        for (size_t earlier = 0; is_wanted && meaning == SIZE && earlier < index; earlier++) {
            is_wanted =
                words[earlier].meaning != SIZE || !equals(words[earlier].text, words[index].text);
        }
        if (is_wanted) {
            end = stpcpy(stpcpy(end, end == joined ? "" : separator), words[index].text);
        }
    }
    return end == joined ? NULL : arena_string(arena, joined);
}

// Acronyms, numbers and versions keep their case.
static void capitalize(char *word, enum meaning meaning) {
    const bool is_version = word[0] == 'v' && meaning == VERSION;
    if (is_version || isdigit((uint8_t)word[0]) || strpbrk(word, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")) {
        return;
    }
    for (char *at = word; *at != '\0'; at++) {
        if (isascii(*at) && (at == word || (isascii(at[-1]) && !isalpha((uint8_t)at[-1])))) {
            *at = (char)toupper((uint8_t)*at);
        }
    }
}

static const char *title_of(struct arena *arena, const char *name) {
    struct word words[MOST_WORDS];
    const size_t count = split(arena, name, "- \t\n", words);
    for (size_t index = 0; index < count; index++) {
        capitalize(words[index].text, words[index].meaning);
        words[index].meaning = PLAIN;
    }
    return join(arena, words, count, PLAIN, " ");
}

static void read_words(struct arena *arena, const char *name, int64_t weights,
                       struct model_id *id) {
    struct word words[MOST_WORDS];
    const size_t count = split(arena, name, "-", words);
    for (size_t index = 0; index < count; index++) {
        if (words[index].meaning == SIZE) {
            words[index] = read_size(arena, words[index].text, weights);
        }
    }
    settle_meanings(words, count);
    id->size_label = join(arena, words, count, SIZE, "-");
    id->fine_tune = join(arena, words, count, FINE_TUNE, "-");
    id->version = join(arena, words, count, VERSION, "-");
    if (id->size_label != NULL || id->fine_tune != NULL || id->version != NULL) {
        id->base_name = join(arena, words, count, BASE_NAME, "-");
    }
}

struct model_id model_id_read(struct arena *arena, const char *name, int64_t weights) {
    struct model_id id = {0};
    if (strlen(name) > MODEL_ID_MOST_BYTES) {
        return id;
    }
    // A name with spaces is for people, and follows no convention.
    if (strchr(name, ' ') == NULL) {
        const char *slash = strchr(name, '/');
        if (slash != NULL && name[0] != '.') {
            id.organization = title_of(arena, arena_copy(arena, name, (size_t)(slash - name)));
        }
        name = slash != NULL ? slash + 1 : name;
        read_words(arena, name, weights, &id);
    }
    id.title = title_of(arena, name);
    return id;
}
