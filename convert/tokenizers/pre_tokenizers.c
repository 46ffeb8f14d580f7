#include "convert/tokenizers/pre_tokenizers.h"

#include <string.h>

#include "convert/differences.h"
#include "convert/tokenizers/whole_words.h"

// Fractions of a vocabulary's tokens, as whole_words.h counts them. Below the first, a name that
// b9222 knows is kept. Above the second, a tokenizer that no name fits is refused.
#define FEW_UNMERGED_WORDS 1e-4
#define MANY_UNMERGED_WORDS 1e-2

// The patterns as tokenizers' own files spell them. The runtime's are rewritten for its engine.
#define CONTRACTION "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
#define SHORT_CONTRACTION "'(?i:[sdmt]|ll|ve|re)"
#define LEAD "[^\\r\\n\\p{L}\\p{N}]?"
#define WORD CONTRACTION "|" LEAD "\\p{L}+"
#define THREE_DIGITS "\\p{N}{1,3}"
#define SYMBOLS " ?[^\\s\\p{L}\\p{N}]+"
#define LAST_SPACES "|\\s+(?!\\S)|\\s+"
#define SPACES "|\\s*[\\r\\n]+" LAST_SPACES
#define LLAMA3 WORD "|" THREE_DIGITS "|" SYMBOLS "[\\r\\n]*" SPACES
#define QWEN2 WORD "|\\p{N}|" SYMBOLS "[\\r\\n]*" SPACES
#define POSSESSIVE(digits)                                                                         \
    SHORT_CONTRACTION "|" LEAD "+\\p{L}+|" digits "|" SYMBOLS "+[\\r\\n]*|\\s*["                   \
                      "\\r\\n]" LAST_SPACES
#define UPPER(except) "[\\p{Lu}\\p{Lt}\\p{Lm}\\p{Lo}\\p{M}" except "]"
#define LOWER(except) "[\\p{Ll}\\p{Lm}\\p{Lo}\\p{M}" except "]"
#define CASED_WORD(except, ending)                                                                 \
    LEAD UPPER(except) "*" LOWER(except) "+" ending "|" LEAD UPPER(except) "+" LOWER(              \
        except) "*" ending
#define CASED(ending, digits) CASED_WORD("", ending) "|" digits "|" SYMBOLS "[\\r\\n/]*" SPACES
#define GPT4O CASED(CONTRACTION "?", THREE_DIGITS)
#define KIMI                                                                                       \
    "[\\p{Han}]+|" CASED_WORD("&&[^\\p{Han}]", CONTRACTION "?") "|" THREE_DIGITS "|" SYMBOLS       \
                                                                "[\\r\\n]*" SPACES
#define JAIS_SPACES                                                                                \
    "|\\s*[\\r\\n]+|\\s{512}(?!\\S)|\\s{256}(?!\\S)|\\s{128}(?!\\S)|\\s{64}(?!\\S)|\\s{32}(?!\\S)" \
    "|\\s{16}(?!\\S)|\\s{8}(?!\\S)|\\s{4}(?!\\S)|\\s{1,2}(?!\\S)|\\s{1}"
#define BLOOM " ?[^(\\s|[.,!?\u2026\u3002\uFF0C\u3001\u0964\u06D4\u060C])]+"
#define HAN_AND_KANA "[\u4E00-\u9FA5\u3040-\u309F\u30A0-\u30FF]+"
#define DEEPSEEK_SCRIPTS "[\u4E00-\u9FA5\u0800-\u4E00\uAC00-\uD7FF]+"
#define DEEPSEEK3_WORD                                                                             \
    "[!\"#$%&'()*+,\\-./:;<=>?@\\[\\\\\\]^_`{|}~][A-Za-z]+"                                        \
    "|[^\\r\\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+"
#define PUNCTUATION " ?[\\p{P}\\p{S}]+"
#define DEEPSEEK3 DEEPSEEK3_WORD "|" PUNCTUATION "[\\r\\n]*" SPACES
#define DEEPSEEK_LETTERS                                                                           \
    "\\s?[A-Za-z\u00B5\u00C0-\u00D6\u00D8-\u00F6\u00F8-\u01BA\u01BC-\u01BF\u01C4-\u0293\u0295-"    \
    "\u02AF\u0370-\u0373\u0376\u0377\u037B-\u037D\u037F\u0386\u0388-\u038A\u038C\u038E-\u03A1"     \
    "\u03A3-\u03F5\u03F7-\u0481\u048A-\u052F\u0531-\u0556\u10A0-\u10C5\u13A0-\u13F5\u13F8-"        \
    "\u13FD\u1C90-\u1CBA\u1CBD-\u1CBF\u1D00-\u1D2B\u1D6B-\u1D77\u1D79-\u1D9A\u1E00-\u1F15\u1F18"   \
    "-\u1F1D\u1F20-\u1F45\u1F48-\u1F4D\u1F50-\u1F57\u1F59\u1F5B\u1F5D\u1F5F-\u1F7D\u1F80-\u1FB4"   \
    "\u1FB6-\u1FBC\u1FBE\u1FC2-\u1FC4\u1FC6-\u1FCC\u1FD0-\u1FD3\u1FD6-\u1FDB\u1FE0-\u1FEC\u1FF2"   \
    "-\u1FF4\u1FF6-\u1FFC\u2102\u2107\u210A-\u2113\u2115\u2119-\u211D\u2124\u2126\u2128\u212A-"    \
    "\u212D\u212F-\u2134\u2139\u213C-\u213F\u2145-\u2149\u214E\u2183\u2184\u2C00-\u2C7B\u2C7E-"    \
    "\u2CE4\u2CEB-\u2CEE\u2CF2\u2CF3\uA640-\uA66D\uA680-\uA69B\uA722-\uA76F\uA771-\uA787\uA78B-"   \
    "\uA78E\uAB70-\uABBF\uFB00-\uFB06\uFB13-\uFB17\uFF21-\uFF3A\uFF41-\uFF5A\U00010400-"           \
    "\U0001044F\U000104B0-\U000104D3\U000104D8-\U000104FB\U00010C80-\U00010CB2\U00010CC0-"         \
    "\U00010CF2\U000118A0-\U000118DF\U0001E900-\U0001E943]+"
#define DEEPSEEK_PUNCTUATION "\\s?[!-/:-~\uFF01-\uFF0F\uFF1A-\uFF5E\u2018-\u201F\u3000-\u3002]+"
#define YOUTU_SCRIPTS                                                                              \
    "[\uAC00-\uD7A3\u3131-\u318E]+|[\uFF01\u2026\u201C\u201D\u2018\u2019\u2014\uFF1A\uFF1B"        \
    "\uFF0C\u3001-\u303F\uFE30-\uFE4F]+|[\u3105-\u312F]+|[\u4E00-\u9FA5\u3040-\u309F\u30A0-"       \
    "\u30FF]+"
#define AFMOE_SCRIPTS                                                                              \
    "[\u4E00-\u9FFF\u3400-\u4DBF\u8C48-\uFAFF\u3040-\u309F\u30A0-\u30FF\uFF65-\uFF9F\u2F00-"       \
    "\u2FDF\u0E40-\u0E7F\u0E80-\u0EFF\u1780-\u17FF\u1000-\u109F\uAA60-\uAA7F\uA9E0-\uA9FF\uAC00"   \
    "-\uD7AF\u1100-\u11FF]+"
// Three steps that together cut digits into threes from the right.
#define AFMOE_DIGITS                                                                               \
    "\\p{Nd}{1,510}(?=(?>\\p{Nd}{510})*(?:\\P{Nd}|$))|\\G\\p{Nd}{510}",                            \
        "\\A\\p{Nd}{1,2}(?=\\p{Nd}{3}+\\z)", "\\A\\p{Nd}{3}|\\G\\p{Nd}{3}"

const struct pre_tokenizer pre_tokenizers[] = {
    {"roberta-bpe", {STEP_GPT2}, IF_SEPARATOR_ADDED},
    {"gpt-2", {STEP_GPT2}, ALWAYS},
    {"starcoder", {STEP_EACH_DIGIT, STEP_GPT2}, IF_SPACES_CLEANED},
    {"smollm", {STEP_EACH_DIGIT, STEP_GPT2}, ALWAYS},
    {"llama-bpe", {LLAMA3}, IF_MERGES_IGNORED},
    {"dbrx", {LLAMA3}, ALWAYS},
    {"llama-bpe", {POSSESSIVE(THREE_DIGITS)}, IF_MERGES_IGNORED},
    {"dbrx", {POSSESSIVE(THREE_DIGITS)}, ALWAYS},
    {"stablelm2", {QWEN2}, IF_SPACES_CLEANED},
    {"qwen2", {QWEN2}, ALWAYS},
    {"qwen35",
     {CONTRACTION "|" LEAD "[\\p{L}\\p{M}]+|\\p{N}| ?[^\\s\\p{L}\\p{M}\\p{N}]+[\\r\\n]*" SPACES},
     ALWAYS},
    {"bailingmoe", {POSSESSIVE("\\p{N}")}, ALWAYS},
    {"seed-coder", {WORD "|\\p{N}| ?[^\\s\\p{L}\\p{N}\\r\\n]+" SPACES}, ALWAYS},
    {"jais-2", {WORD "|" THREE_DIGITS "|" SYMBOLS "[\\r\\n]*" JAIS_SPACES}, ALWAYS},
    {"exaone-moe",
     {CONTRACTION "|" LEAD "(?:\\p{L}\\p{M}*(?: \\p{L}\\p{M}*)*)+|\\p{N}|" SYMBOLS
                  "[\\r\\n/]?|\\s*[\\r\\n]" LAST_SPACES},
     ALWAYS},
    {"inkling2", {GPT4O}, IF_WORDS_UNMERGED},
    {"gpt-4o", {GPT4O}, ALWAYS},
    {"tekken", {CASED("", "\\p{N}")}, ALWAYS},
    {"tiny_aya", {"\\d{1,3}(?=(?:\\d{3})*\\b)", GPT4O}, ALWAYS},
    {"youtu", {YOUTU_SCRIPTS, CASED(CONTRACTION "?", "\\p{N}")}, ALWAYS},
    {"kimi-k2", {KIMI}, ALWAYS},
    {"deepseek-llm",
     {"[\\r\\n]", DEEPSEEK_LETTERS, DEEPSEEK_PUNCTUATION, "\\s+$", DEEPSEEK_SCRIPTS,
      STEP_EACH_DIGIT},
     ALWAYS},
    {"deepseek-llm",
     {"[\\r\\n]", DEEPSEEK_LETTERS, DEEPSEEK_PUNCTUATION, "\\s+$", DEEPSEEK_SCRIPTS, STEP_DIGITS},
     ALWAYS},
    {"deepseek-coder",
     {"[\\r\\n]", "\\s?\\p{L}+", "\\s?\\p{P}+", DEEPSEEK_SCRIPTS, STEP_EACH_DIGIT},
     ALWAYS},
    {"deepseek-v3", {THREE_DIGITS, HAN_AND_KANA, DEEPSEEK3}, ALWAYS},
    {"afmoe", {AFMOE_DIGITS, AFMOE_SCRIPTS, DEEPSEEK3}, ALWAYS},
    {"afmoe", {STEP_DIGITS, AFMOE_DIGITS, HAN_AND_KANA, (DEEPSEEK3)}, ALWAYS},
    {"falcon", {STEP_PUNCTUATION, STEP_GPT2, "[0-9][0-9][0-9]"}, ALWAYS},
    {"falcon", {STEP_PUNCTUATION, STEP_GPT2, STEP_DIGITS, "[0-9][0-9][0-9]"}, ALWAYS},
    {"bloom", {BLOOM}, IF_SPACES_CLEANED},
    {"poro-chat", {BLOOM}, ALWAYS},
    {"viking", {BLOOM, STEP_EACH_DIGIT}, ALWAYS},
    {"superbpe", {STEP_DIGITS, "(?=(\\d{3})+(?!\\d))"}, ALWAYS},
    {"chameleon",
     {"<sentinel:[0-9]+>", "(IMGIMG)((A|B|C|D|E|F|G|H|I){1,4})Z", "([\\t\\n]|    |  )",
      STEP_EACH_DIGIT, STEP_EACH_PUNCTUATION, STEP_GPT2},
     ALWAYS},
    // Since llama.cpp 1.0.
    {"flint",
     {THREE_DIGITS, HAN_AND_KANA,
      CASED_WORD("", CONTRACTION "?") "|" PUNCTUATION "[\\r\\n]*" SPACES},
     ALWAYS},
    {"k2-horizon",
     {CONTRACTION "|" LEAD "(?:\\p{L}|\\p{M}|\\u200C|\\u200D)+|" THREE_DIGITS "|" SYMBOLS
                  "[\\r\\n]*" SPACES},
     ALWAYS},
    {"laguna", {"Split '(?:\\r?\\n)+(?!\\r?\\n)' MergedWithNext", QWEN2}, ALWAYS},
    {"minicpm5", {THREE_DIGITS, WORD "|\\p{N}+|" SYMBOLS "[\\r\\n]*" SPACES}, ALWAYS},
    {"spark2_5",
     {THREE_DIGITS, HAN_AND_KANA, DEEPSEEK3_WORD "|" PUNCTUATION "|[\\r\\n]" LAST_SPACES,
      STEP_EACH_DIGIT},
     ALWAYS},
    {"tekken-num3", {CASED("", "\\p{N}{1,3}(?=(?:\\p{N}{3})*(?!\\p{N}))|\\p{N}{1,2}")}, ALWAYS},
    {"ufakzeka", {LEAD "\\p{L}+|\\p{N}|" SYMBOLS "[\\r\\n]*" SPACES}, ALWAYS},
    {"zonos3", {THREE_DIGITS "| ?[^\\s\\p{L}\\p{N}]{2,}[\\r\\n/]*| +(?!\\S)"}, ALWAYS},
};
const size_t pre_tokenizer_count = COUNT_OF(pre_tokenizers);

// Other spellings of the same thing.
static const struct {
    const char *from;
    const char *to;
} respellings[] = {
    {"\r", "\\r"},
    {"\n", "\\n"},
    {"\t", "\\t"},
    {"\\p{N}{1}", "\\p{N}"},
    {"(?:'[sS]|'[tT]|'[rR][eE]|'[vV][eE]|'[mM]|'[lL][lL]|'[dD])", CONTRACTION},
};

// Every name that llama.cpp 1.0 loads, each with a space after it.
static const char runtime_names[] =
    "a.x-4.0 afmoe bailingmoe bailingmoe2 bloom chameleon chatglm-bpe codeshell cohere2moe "
    "command-r dbrx deepseek-coder deepseek-llm deepseek-r1-qwen deepseek-v3 default domyn-edge "
    "domyn-small exaone exaone-moe exaone4 f2llmv2 falcon falcon-h1 falcon3 flint gemma4 gigachat "
    "glm4 glm5 gpt-2 gpt-4o gpt3-finnish granite-docling granite-embed-multi-311m "
    "granite-embed-multi-97m grok-2 hunyuan hunyuan-dense hy_v4 inkling2 jais jais-2 jina-de "
    "jina-es jina-v1-en jina-v2-code jina-v2-de jina-v2-es jina-v5-nano joyai-llm k2-horizon "
    "kanana2 kimi-k2 kormo laguna lfm2 llada-moe llama-bpe llama-v3 llama3 llama4 megrez mellum "
    "mellum2 midm-2.0 minerva-7b minicpm5 minimax-m2 mmbert modern-bert mpt nemotron-3.5-embed "
    "olmo phi-2 pixtral poro-chat qwen2 qwen35 refact roberta-bpe sarvam-moe seed-coder smaug-bpe "
    "smollm solar-open soprano spark2_5 stablelm2 starcoder superbpe talkie tekken tekken-num3 "
    "tiny_aya trillion ufakzeka viking whitespace youtu zonos3 ";

// Whether the runtime takes a word whole, if it is a token, under this row's name.
static bool ignores_merges(const struct pre_tokenizer *row) {
    static const char *const names[] = {"inkling2", "llama-bpe",   "minicpm5",
                                        "tekken",   "tekken-num3", "youtu"};
    for (size_t index = 0; index < COUNT_OF(names); index++) {
        if (equals(row->name, names[index])) {
            return true;
        }
    }
    return false;
}

static const char *respell(struct arena *arena, const char *pattern) {
    for (size_t index = 0; index < COUNT_OF(respellings); index++) {
        pattern = text_replace(arena, pattern, respellings[index].from, respellings[index].to);
    }
    return pattern;
}

static bool has_steps(const struct pre_tokenizer *row, const char *const *steps, size_t count) {
    size_t index = 0;
    for (; index < COUNT_OF(row->steps) && row->steps[index] != NULL; index++) {
        if (index == count || !equals(row->steps[index], steps[index])) {
            return false;
        }
    }
    return index == count;
}

static bool condition_holds(struct arena *arena, const struct pre_tokenizer *row,
                            const struct tokenizer_files *files, const struct splitting *splitting,
                            const struct vocabulary *vocabulary) {
    switch (row->condition) {
    case IF_MERGES_IGNORED:
        return splitting->ignores_merges;
    case IF_WORDS_UNMERGED:
        return splitting->ignores_merges &&
               fraction_of_unmerged_words(arena, vocabulary) > FEW_UNMERGED_WORDS;
    case IF_SPACES_CLEANED:
        return choice_in(files->config, "clean_up_tokenization_spaces") == STATED_YES;
    case IF_SEPARATOR_ADDED:
        return splitting->adds_separator;
    default:
        return true;
    }
}

static bool check_whole_words(struct context *context, const struct pre_tokenizer *row,
                              const struct tokenizer_files *files,
                              const struct splitting *splitting,
                              const struct vocabulary *vocabulary) {
    // The row before gpt-4o has counted them already.
    if (splitting->ignores_merges == ignores_merges(row) || equals(row->name, "gpt-4o")) {
        return true;
    }
    const double fraction = fraction_of_unmerged_words(context->arena, vocabulary);
    return fraction <= MANY_UNMERGED_WORDS ||
           difference_accept(
               context, files->request->accepts_differences,
               "ignore_merges is %s, which llama.cpp's pre-tokenizer %s cannot follow; "
               "that changes the words that make up %.0f%% of the vocabulary",
               splitting->ignores_merges ? "true" : "false", row->name, 100 * fraction);
}

bool pre_tokenizer_from_splitting(struct context *context, const struct tokenizer_files *files,
                                  const struct splitting *splitting,
                                  struct vocabulary *vocabulary) {
    vocabulary->pre_tokenizer = files->request->pre_tokenizer;
    if (vocabulary->pre_tokenizer != NULL) {
        return true;
    }
    const char *steps[MOST_STEPS] = {0};
    for (size_t index = 0; index < splitting->count; index++) {
        steps[index] = respell(context->arena, splitting->steps[index]);
    }
    for (size_t index = 0; index < pre_tokenizer_count; index++) {
        const struct pre_tokenizer *row = &pre_tokenizers[index];
        if (has_steps(row, steps, splitting->count) &&
            condition_holds(context->arena, row, files, splitting, vocabulary)) {
            vocabulary->pre_tokenizer = row->name;
            return check_whole_words(context, row, files, splitting, vocabulary);
        }
    }
    error_set(context->error, FAULT_INPUT,
              "no pre-tokenizer of llama.cpp splits text in these %zu steps:", splitting->count);
    for (size_t index = 0; index < splitting->count; index++) {
        error_append(context->error, "\n  %.400s", steps[index]);
    }
    error_append(context->error,
                 "\nname the nearest with --pre-tokenizer, such as gpt-2, llama-bpe "
                 "or qwen2; some text may then get other tokens than in training");
    return false;
}

bool pre_tokenizer_from_class(struct context *context, const struct tokenizer_files *files,
                              struct vocabulary *vocabulary) {
    const char *chosen = files->request->pre_tokenizer;
    vocabulary->pre_tokenizer = chosen != NULL ? chosen : files->class->pre_tokenizer;
    return vocabulary->pre_tokenizer != NULL ||
           fail(context->error, FAULT_INPUT,
                "neither this file nor the tokenizer's class says how text is split into words; "
                "add the model's tokenizer.json, or name the way with --pre-tokenizer, such as "
                "gpt-2, llama-bpe or qwen2");
}

bool pre_tokenizer_check_name(struct context *context, const char *name) {
    if (name[0] == '\0' || name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789._-")] != '\0') {
        return fail(context->error, FAULT_USAGE,
                    "--pre-tokenizer: '%s' is no name; names are in lower case, such as llama-bpe",
                    name);
    }
    struct spelling spelling = {.wanted = name};
    for (const char *at = runtime_names; *at != '\0'; at += strcspn(at, " ") + 1) {
        const char *known = arena_copy(context->arena, at, strcspn(at, " "));
        if (equals(known, name)) {
            return true;
        }
        spelling_offer(&spelling, known);
    }
    // It may be the name of a later release.
    note(context->listener, NOTE_WARNING,
         "--pre-tokenizer: llama.cpp 1.0 does not know '%s' and will not load the file%s", name,
         spelling.best == NULL ? ""
                               : arena_format(context->arena, "; did you mean %s?", spelling.best));
    return true;
}
