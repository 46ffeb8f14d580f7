#include "core/support/pattern.h"

#include <fnmatch.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>

#define LONGEST_PATTERN 512

// The first of `stops` that lies in no inner pair of brackets.
static const char *skip_to(const char *text, const char *stops) {
    for (int depth = 0; *text != '\0' && (depth > 0 || strchr(stops, *text) == NULL); text++) {
        depth += (*text == '(') - (*text == ')');
    }
    return text;
}

// Only glibc's fnmatch knows alternatives, so each is put in its group's place and tried.
bool wildcard_matches(const char *pattern, const char *name) {
    const char *group = strstr(pattern, "@(");
    if (group == NULL) {
        return fnmatch(pattern, name, 0) == 0;
    }
    const char *end = skip_to(group + 2, ")");
    for (const char *choice = group + 2; *end == ')' && choice <= end;) {
        const char *choice_end = skip_to(choice, "|)");
        char chosen[LONGEST_PATTERN];
        snprintf(chosen, sizeof chosen, "%.*s%.*s%s", (int)(group - pattern), pattern,
                 (int)(choice_end - choice), choice, end + 1);
        if (wildcard_matches(chosen, name)) {
            return true;
        }
        choice = choice_end + 1;
    }
    return false;
}

bool regex_matches(const char *expression, const char *name) {
    regex_t compiled;
    if (regcomp(&compiled, expression, REG_EXTENDED | REG_NOSUB) != 0) {
        return false;
    }
    bool matches = regexec(&compiled, name, 0, NULL, 0) == 0;
    regfree(&compiled);
    return matches;
}
