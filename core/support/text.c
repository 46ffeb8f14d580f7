#include "core/support/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "core/support/numbers.h"

struct text text_of(const char *string) {
    return (struct text){string, strlen(string)};
}

bool text_equals(struct text a, struct text b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

bool equals(const char *a, const char *b) {
    return a != NULL && b != NULL && strcmp(a, b) == 0;
}

bool starts_with(const char *string, const char *prefix) {
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool ends_with(const char *string, const char *suffix) {
    size_t length = strlen(string);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && equals(string + length - suffix_length, suffix);
}

char *text_replace(struct arena *arena, const char *string, const char *pattern,
                   const char *replacement) {
    size_t pattern_length = strlen(pattern);
    size_t matches = 0;
    for (const char *at = string; pattern_length > 0 && (at = strstr(at, pattern)) != NULL;
         at += pattern_length) {
        matches++;
    }
    char *result = arena_new(arena, char, strlen(string) + matches * strlen(replacement) + 1);
    char *end = result;
    for (; matches > 0; matches--) {
        const char *match = strstr(string, pattern);
        memcpy(end, string, (size_t)(match - string));
        end = stpcpy(end + (match - string), replacement);
        string = match + pattern_length;
    }
    memcpy(end, string, strlen(string) + 1);
    return result;
}

#define LONGEST_SPELLING 127

// Levenshtein's distance, by rows.
static size_t edit_distance(const char *a, const char *b) {
    size_t length = strlen(b);
    size_t row[LONGEST_SPELLING + 1];
    for (size_t column = 0; column <= length; column++) {
        row[column] = column;
    }
    for (; *a != '\0'; a++) {
        size_t diagonal = row[0]++;
        for (size_t column = 1; column <= length; column++) {
            bool differs = tolower((unsigned char)*a) != tolower((unsigned char)b[column - 1]);
            size_t shorter = MIN(row[column], row[column - 1]);
            size_t best = MIN(diagonal + differs, shorter + 1);
            diagonal = row[column];
            row[column] = best;
        }
    }
    return row[length];
}

void spelling_offer(struct spelling *spelling, const char *candidate) {
    size_t length = strlen(spelling->wanted);
    if (length > LONGEST_SPELLING || strlen(candidate) > LONGEST_SPELLING) {
        return;
    }
    size_t distance = edit_distance(spelling->wanted, candidate);
    if (distance <= 1 + length / 4 && (spelling->best == NULL || distance < spelling->distance)) {
        spelling->best = candidate;
        spelling->distance = distance;
    }
}

struct size_text size_text(uint64_t bytes) {
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    struct size_text result;
    if (bytes < 1024) {
        snprintf(result.text, sizeof result.text, "%u B", (unsigned)bytes);
        return result;
    }
    double amount = (double)bytes / 1024;
    size_t unit = 0;
    for (; amount >= 1024; unit++) {
        amount /= 1024;
    }
    snprintf(result.text, sizeof result.text, "%.*f %s", amount < 10 ? 2 : 1, amount, units[unit]);
    return result;
}
