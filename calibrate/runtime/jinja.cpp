#include "calibrate/runtime/jinja.h"

#include <ctime>

#include <jinja/parser.h>
#include <jinja/runtime.h>
#include <json.h>

// Templates may print the date, and a file must not depend on when or where it is made.
static std::time_t fixed_local_time() {
    std::tm noon = {};
    noon.tm_year = 2026 - 1900;
    noon.tm_mday = 15;
    noon.tm_hour = 12;
    noon.tm_isdst = -1;
    return std::mktime(&noon);
}

bool jinja_render(const char *source, const char *variables, FILE *out, char *complaint,
                  size_t complaint_size) {
    try {
        jinja::lexer_result words = jinja::lexer().tokenize(source);
        jinja::program program = jinja::parse_from_tokens(words);
        if (variables != nullptr) {
            jinja::context scope(words.source);
            scope.current_time = fixed_local_time();
            jinja::global_from_json(scope, common_json::parse(variables), false);
            jinja::value parts = jinja::runtime(scope).execute(program);
            fputs(jinja::runtime::gather_string_parts(parts)->as_string().str().c_str(), out);
        }
        return true;
    } catch (const std::exception &failure) {
        snprintf(complaint, complaint_size, "%s", failure.what());
        return false;
    }
}
