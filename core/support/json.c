#include "core/support/json.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/support/guard.h"

#define STORED_NUL "\xC0\x80"
#define LARGEST_EXACT_INTEGER 9007199254740992.0

// cJSON spends 64 bytes on a value, so a file of "0,0,0..." could take 32 times its size.
#define MOST_VALUES 8000000

static void delete_tree(void *tree) {
    cJSON_Delete(tree);
}

// A large tokenizer has millions of values, and malloc would double their cost in time. So in our
// own programs, cJSON takes them from the arena while this thread parses. Its hooks are the whole
// process's, so under a host they are left alone.
static _Thread_local struct arena *parsing_arena;

static void *allocate(size_t size) {
    return parsing_arena != NULL ? arena_array(parsing_arena, size, 1) : malloc(size);
}

static void release(void *memory) {
    if (parsing_arena == NULL) {
        free(memory);
    }
}

static void install_allocator(void) {
    cJSON_InitHooks(&(cJSON_Hooks){allocate, release});
}

static cJSON *parse_into(struct arena *arena, struct text text, const char **end) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!guard_has_host()) {
        pthread_once(&once, install_allocator);
        parsing_arena = arena;
    }
    cJSON *tree = cJSON_ParseWithLengthOpts(text.data, text.size + 1, end, true);
    if (parsing_arena == NULL && tree != NULL) {
        arena_defer(arena, delete_tree, tree);
    }
    parsing_arena = NULL;
    return tree;
}

// What Python writes and cJSON cannot read, and what stands in for it.
static const struct rewrite {
    bool in_string;
    const char *from;
    const char *to;
} rewrites[] = {
    {true, "\\u0000", STORED_NUL},
    {false, "Infinity", "1e999"},
    {false, "NaN", "{\"__float__\":\"NaN\"}"},
};

struct prepared {
    bool writes; // rather than only measuring
    char *out;
    size_t size;
    size_t values;
    bool is_rewritten;
    const char *malformed; // an escape or a byte that cJSON would let through
};

static const struct rewrite *rewrite_at(const char *at, bool in_string) {
    for (size_t index = 0; index < COUNT_OF(rewrites); index++) {
        if (rewrites[index].in_string == in_string && starts_with(at, rewrites[index].from)) {
            return &rewrites[index];
        }
    }
    return NULL;
}

static bool is_malformed(const char *at) {
    if (at[0] == '\\' && at[1] == 'u') {
        return !isxdigit((uint8_t)at[2]) || !isxdigit((uint8_t)at[3]) ||
               !isxdigit((uint8_t)at[4]) || !isxdigit((uint8_t)at[5]);
    }
    return at[0] == '\0' || at[0] == STORED_NUL[0];
}

static void emit(struct prepared *prepared, const char *data, size_t size) {
    if (prepared->writes) {
        memcpy(prepared->out + prepared->size, data, size);
    }
    prepared->size += size;
}

// `text` ends with a NUL.
static void prepare(struct text text, struct prepared *prepared) {
    bool in_string = false;
    for (const char *at = text.data, *end = at + text.size; at < end;) {
        size_t plain = strcspn(at, in_string ? "\"\\\xC0" : "\",[{IN");
        emit(prepared, at, plain);
        at += plain;
        if (at == end) {
            break;
        }
        if (is_malformed(at)) {
            prepared->malformed = at;
            return;
        }
        const struct rewrite *rewrite = *at == '"' ? NULL : rewrite_at(at, in_string);
        if (rewrite != NULL) {
            emit(prepared, rewrite->to, strlen(rewrite->to));
            at += strlen(rewrite->from);
            prepared->is_rewritten = true;
            prepared->values++;
            continue;
        }
        size_t length = *at == '\\' && at + 1 < end ? 2 : 1;
        in_string ^= *at == '"';
        prepared->values += *at == ',' || *at == '[' || *at == '{';
        emit(prepared, at, length);
        at += length;
    }
}

// cJSON stops at such a bracket in an array, and just after it in an object.
static bool is_after_last_comma(const char *start, const char *at) {
    at -= *at != ']' && at > start && at[-1] == '}';
    if (*at != ']' && *at != '}') {
        return false;
    }
    while (at > start && isspace((uint8_t)at[-1])) {
        at--;
    }
    return at > start && at[-1] == ',';
}

static void set_syntax_error(struct error *error, const char *name, const char *start,
                             size_t offset) {
    const char *at = start + offset;
    size_t line = 1;
    int64_t depth = 0; // brackets in strings count too, which at worst changes the wording
    for (size_t index = 0; index < offset; index++) {
        const char letter = start[index];
        line += letter == '\n';
        depth += (letter == '[' || letter == '{') - (letter == ']' || letter == '}');
    }
    if (depth == CJSON_NESTING_LIMIT) {
        error_set(error, FAULT_INPUT, "%s: the JSON nests deeper than the limit of %d, at line %zu",
                  name, CJSON_NESTING_LIMIT, line);
    } else if (is_after_last_comma(start, at)) {
        error_set(error, FAULT_INPUT,
                  "%s: not valid JSON: a comma comes before the closing bracket at line %zu", name,
                  line);
    } else if (*at == '\0') {
        error_set(error, FAULT_INPUT, "%s: the JSON ends too soon, at line %zu", name, line);
    } else {
        int shown = (int)strcspn(at, "\n");
        error_set(error, FAULT_INPUT, "%s: not valid JSON at line %zu, near '%.*s'", name, line,
                  shown < 30 ? shown : 30, at);
    }
    error_append(error, "; mend the file or download it again");
}

static cJSON *parse(struct context *context, struct arena *scratch, const char *name,
                    struct text text) {
    // A caller's range of a larger file may not end with a NUL.
    if (text.data[text.size] != '\0') {
        text.data = arena_copy(scratch, text.data, text.size);
    }
    struct prepared measured = {0};
    prepare(text, &measured);
    if (measured.malformed != NULL) {
        set_syntax_error(context->error, name, text.data, (size_t)(measured.malformed - text.data));
        return NULL;
    }
    if (measured.values > MOST_VALUES) {
        error_set(context->error, FAULT_INPUT, "%s: holds more than the limit of %d JSON values",
                  name, MOST_VALUES);
        return NULL;
    }
    if (measured.is_rewritten) {
        char *rewritten = arena_new(scratch, char, measured.size + 1);
        prepare(text, &(struct prepared){.writes = true, .out = rewritten});
        text = (struct text){rewritten, measured.size};
    }
    const char *end = text.data;
    errno = 0;
    cJSON *tree = parse_into(context->arena, text, &end);
    if (tree == NULL && errno == ENOMEM) {
        error_set(context->error, FAULT_SYSTEM, "%s: out of memory", name);
    } else if (tree == NULL) {
        set_syntax_error(context->error, name, text.data, (size_t)(end - text.data));
    }
    return tree;
}

cJSON *json_parse(struct context *context, const char *name, struct text text) {
    struct arena *scratch = arena_create_scratch(context->arena);
    cJSON *tree = parse(context, scratch, name, text);
    arena_destroy(scratch);
    return tree;
}

const cJSON *json_get(const cJSON *object, const char *key) {
    const cJSON *last = NULL;
    if (object != NULL && cJSON_IsObject(object)) {
        for (const cJSON *member = object->child; member != NULL; member = member->next) {
            if (equals(member->string, key)) {
                last = member;
            }
        }
    }
    return cJSON_IsNull(last) ? NULL : last;
}

const char *json_get_string(const cJSON *object, const char *key) {
    const cJSON *member = json_get(object, key);
    return cJSON_IsString(member) ? member->valuestring : NULL;
}

bool json_integer(const cJSON *item, int64_t *value) {
    if (item == NULL || !cJSON_IsNumber(item) ||
        !(fabs(item->valuedouble) < LARGEST_EXACT_INTEGER) ||
        item->valuedouble != floor(item->valuedouble)) {
        return false;
    }
    *value = (int64_t)item->valuedouble;
    return true;
}

bool json_number(const cJSON *item, double *value) {
    if (item != NULL && cJSON_IsNumber(item)) {
        *value = item->valuedouble;
        return true;
    }
    const char *special = json_get_string(item, "__float__");
    if (equals(special, "Infinity") || equals(special, "-Infinity") || equals(special, "NaN")) {
        *value = strtod(special, NULL);
        return true;
    }
    return false;
}

struct text json_text(struct arena *arena, const char *stored) {
    if (strstr(stored, STORED_NUL) == NULL) {
        return text_of(stored);
    }
    char *out = arena_string(arena, stored);
    size_t size = 0;
    while (*stored != '\0') {
        bool is_nul = starts_with(stored, STORED_NUL);
        out[size++] = is_nul ? '\0' : *stored;
        stored += is_nul ? 2 : 1;
    }
    out[size] = '\0';
    return (struct text){out, size};
}

cJSON *json_new_object(struct arena *arena) {
    cJSON *object = cJSON_CreateObject();
    arena_defer(arena, delete_tree, object);
    return object;
}

cJSON *json_new_text(struct arena *arena, struct text text) {
    char *stored = arena_new(arena, char, 3 * text.size + 1);
    char *end = stored;
    for (size_t at = 0; at < text.size;) {
        uint32_t code_point = 0xFFFD;
        size_t length = utf8_read(text.data + at, text.size - at, &code_point);
        end = code_point == 0 ? stpcpy(end, STORED_NUL) : end + utf8_write(code_point, end);
        at += length == 0 ? 1 : length;
    }
    return cJSON_CreateString(stored);
}

cJSON *json_new_integer(int64_t value) {
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, value);
    return cJSON_CreateRaw(digits);
}

char *json_print(struct arena *arena, const cJSON *tree) {
    char *printed = cJSON_Print(tree);
    struct text text = text_of(printed == NULL ? "null" : printed);
    // Inside strings cJSON has escaped the ASCII controls but DEL, so raw tabs are its indentation.
    char *result = arena_new(arena, char, 6 * text.size + 1);
    char *end = result;
    for (size_t at = 0; at < text.size;) {
        uint32_t code_point = 0xFFFD;
        size_t length = utf8_read(text.data + at, text.size - at, &code_point);
        if (starts_with(text.data + at, STORED_NUL)) {
            end = stpcpy(end, "\\u0000");
            length = 2;
        } else if (code_point == '\t') {
            end = stpcpy(end, text.data[at - 1] == ':' ? " " : "  ");
        } else if (code_point >= 0x7F && unicode_is_control(code_point)) {
            end += sprintf(end, "\\u%04x", code_point);
        } else {
            end += utf8_write(code_point, end);
        }
        at += length == 0 ? 1 : length;
    }
    cJSON_free(printed);
    return result;
}

cJSON *json_add_object(cJSON *array) {
    cJSON *item = cJSON_CreateObject();
    cJSON_AddItemToArray(array, item);
    return item;
}

void json_add_text(struct arena *arena, cJSON *object, const char *key, const char *string) {
    cJSON_AddItemToObject(
        object, key, string == NULL ? cJSON_CreateNull() : json_new_text(arena, text_of(string)));
}

void json_add_integer(cJSON *object, const char *key, int64_t value) {
    cJSON_AddItemToObject(object, key, json_new_integer(value));
}
