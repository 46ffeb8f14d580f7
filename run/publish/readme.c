#include "run/publish/readme.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "core/support/numbers.h"
#include "core/version.h"
#include "run/provenance.h"

// A double-quoted YAML scalar, in ASCII, since YAML takes some other characters for line ends.
static void write_yaml(FILE *out, const char *lead, const char *value) {
    if (value == NULL) {
        return;
    }
    fprintf(out, "%s \"", lead);
    for (const char *end = value + strlen(value); value < end;) {
        uint32_t character = 0;
        size_t length = utf8_read(value, (size_t)(end - value), &character);
        character = length > 0 ? character : 0xFFFD;
        bool is_plain = character >= ' ' && character <= '~' && !strchr("\"\\<`", (int)character);
        fprintf(out, is_plain ? "%c" : "\\U%08X", character);
        value += length > 0 ? length : 1;
    }
    fputs("\"\n", out);
}

static void write_front_matter(FILE *out, const struct publication *publication) {
    const struct metadata *keys = publication->metadata;
    fputs("---\n", out);
    write_yaml(out, "base_model:", publication->base_model);
    if (publication->base_model != NULL) {
        write_yaml(out,
                   "base_model_relation:", publication->is_finetune ? "finetune" : "quantized");
    }
    write_yaml(out, "license:", metadata_string(keys, "general.license", NULL));
    write_yaml(out, "license_name:", metadata_string(keys, "general.license.name", NULL));
    // A relative link leads to a file of the source's repo.
    const char *link = metadata_string(keys, "general.license.link", "");
    write_yaml(out, "license_link:", starts_with(link, "https://") ? link : NULL);
    struct text language;
    for (size_t index = 0; value_text(metadata_get(keys, "general.languages"), index, &language);
         index++) {
        write_yaml(out, index == 0 ? "language:\n-" : "-", language.data);
    }
    fputs("tags:\n- gguf\n---\n\n", out);
}

// Markdown acts on no punctuation that follows a backslash.
static const char *markdown_text(struct arena *arena, const char *text) {
    text = text_printable(arena, text_of(text));
    char *escaped = arena_new(arena, char, 2 * strlen(text) + 1);
    for (char *end = escaped; *text != '\0'; text++) {
        if (ispunct((unsigned char)*text) && *text != '-') {
            *end++ = '\\';
        }
        *end++ = *text;
    }
    return escaped;
}

static void write_introduction(FILE *out, struct arena *arena,
                               const struct publication *publication) {
    const char *name = markdown_text(arena, publication->name);
    const char *base = publication->base_model;
    fprintf(out, "# %s, in GGUF\n\nQuantized with Ingot " INGOT_VERSION " from ", name);
    if (base != NULL) {
        fprintf(out, "[%s](https://huggingface.co/%s)", markdown_text(arena, base), base);
        const char *commit = metadata_string(publication->metadata, SOURCE_COMMIT_KEY, NULL);
        if (commit != NULL) {
            fprintf(out, " at commit %s", markdown_text(arena, commit));
        }
    } else {
        fputs(name, out);
    }
    fprintf(out, "%s, for llama.cpp and the programs that are built on it.\n",
            publication->is_finetune ? " with an adapter merged in" : "");
    const char *licence =
        metadata_string(publication->metadata, "general.license.name",
                        metadata_string(publication->metadata, "general.license", NULL));
    if (licence != NULL) {
        fprintf(out, "The original's licence applies: %s.\n", markdown_text(arena, licence));
    }
}

static void write_table(FILE *out, const struct ranking *ranking) {
    fputs("\n## Files\n\n| File | Size | KL divergence | Same top token | Advice |\n"
          "|-|-:|-:|-:|-|\n",
          out);
    for (size_t index = 0; index < ranking->count; index++) {
        const struct quant *quant = &ranking->quants[index];
        const struct behaviour *found = quant_behaviour(quant);
        fprintf(out, "| [%s](%s)", quant->label, quant->path);
        if (quant->file_count > 1) {
            fprintf(out, ", in %zu parts", quant->file_count);
        }
        fprintf(out, " | %s | ", size_text(quant->bytes).text);
        if (found != NULL) {
            fprintf(out, "%.4f ± %.4f | %.1f%%", found->mean_divergence.value,
                    found->mean_divergence.error, 100 * found->top_agreement.value);
        } else {
            fputs("not measured | -", out);
        }
        fprintf(out, " | %s%s |\n", quant == ranking->recommended ? "**Recommended.** " : "",
                quant->advice);
    }
}

static void write_files(FILE *out, const struct publication *publication) {
    write_table(out, &publication->ranking);
    if (publication->is_measured) {
        fprintf(out,
                "\n![KL divergence against file size](" PLOT_NAME ")\n\n"
                "KL divergence says how far a file's predictions are from those of the source; 0 "
                "is no difference. It was measured on %" PRId64 " tokens of %s.\n",
                publication->reports->behaviour->tokens,
                publication->has_own_text ? "[a model-written text](" TEXT_NAME
                                            ") of prose, code and several languages"
                                          : "a text that the publisher chose");
    }
    if (publication->projector != NULL) {
        fprintf(out, "\nImages or audio also need [the projector](%s).\n", publication->projector);
    }
    if (publication->importance != NULL) {
        fprintf(out, "\n[The importance file](%s) holds what calibration measured.\n",
                publication->importance);
    }
    fputs("\n[report.html](report.html) has every check. To verify a download, run "
          "`sha256sum --check --ignore-missing SHA256SUMS`.\n",
          out);
}

static void write_usage(FILE *out, const struct publication *publication) {
    fprintf(out, "\n## Running it\n\n```sh\nllama-server -m ./%s",
            publication->ranking.recommended->path);
    if (publication->projector != NULL) {
        fprintf(out, " --mmproj ./%s", publication->projector);
    }
    if (publication->ranking.recommended->file_count == 1) {
        fputs("\n# or\nollama create my-model -f Modelfile", out);
    }
    fputs("\n```\n", out);
}

// The fence is longer than any run of backticks inside it.
static void write_prompt(FILE *out, struct arena *arena, const struct prompt_format *format) {
    struct text prompt = text_of(arena_format(
        arena, "%s{system}%s{prompt}%s", format->before_system, format->after_system, format->cue));
    size_t room = 6 * prompt.size + 1;
    char *shown = arena_new(arena, char, room);
    text_make_printable(prompt, true, shown, room);
    size_t length = 3;
    for (const char *run = shown; (run = strchr(run, '`')) != NULL; run += strspn(run, "`")) {
        length = MAX(length, strspn(run, "`") + 1);
    }
    const char *fence = memset(arena_new(arena, char, length + 1), '`', length);
    fprintf(out, "\n## Prompt format\n\n%stext\n%s%s%s\n", fence, shown,
            ends_with(shown, "\n") ? "" : "\n", fence);
}

void readme_write(FILE *out, struct arena *arena, const struct publication *publication,
                  const struct prompt_format *format) {
    write_front_matter(out, publication);
    write_introduction(out, arena, publication);
    write_files(out, publication);
    write_usage(out, publication);
    if (format != NULL) {
        write_prompt(out, arena, format);
    }
}
