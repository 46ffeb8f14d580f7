#include "validate/ranking.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "gguf/format.h"
#include "quantize/recipes.h"
#include "validate/checks.h"

// The recommended file is the smallest within this divergence, or without measurements, the
// smallest whose recipe has this many bits a weight.
#define GOOD_DIVERGENCE 0.05
#define GOOD_BITS 4.5

static const struct {
    double below;
    const char *words;
} grades[] = {
    {0.005, "Practically the original."},
    {0.02, "Very close to the original."},
    {GOOD_DIVERGENCE, "A small loss."},
    {0.2, "A noticeable loss; for when memory is short."},
    {INFINITY, "A large loss; only if nothing else fits."},
};

const struct behaviour *quant_behaviour(const struct quant *quant) {
    return quant->report == NULL ? NULL : quant->report->behaviour;
}

bool ranking_has_behaviour(const struct ranking *ranking) {
    for (size_t index = 0; index < ranking->count; index++) {
        if (quant_behaviour(&ranking->quants[index]) != NULL) {
            return true;
        }
    }
    return false;
}

static double divergence(const struct quant *quant) {
    return quant_behaviour(quant) == NULL ? NAN : quant_behaviour(quant)->mean_divergence.value;
}

static bool is_good(const struct quant *quant) {
    if (quant_behaviour(quant) != NULL) {
        return divergence(quant) < GOOD_DIVERGENCE;
    }
    int64_t file_type = metadata_integer(quant->metadata, "general.file_type", RECIPE_F32);
    for (const struct recipe *recipe = recipe_table; recipe->name != NULL; recipe++) {
        if (recipe_file_type(recipe) == file_type) {
            return type_bits_per_value(type_of(recipe->base)) >= GOOD_BITS;
        }
    }
    return false;
}

static const char *grade(const struct quant *quant) {
    for (size_t index = 0; index < COUNT_OF(grades); index++) {
        if (divergence(quant) < grades[index].below) {
            return grades[index].words;
        }
    }
    return "";
}

static int compare_sizes(const void *left, const void *right) {
    const struct quant *a = left;
    const struct quant *b = right;
    return a->bytes == b->bytes ? strcmp(a->path, b->path) : (a->bytes > b->bytes ? 1 : -1);
}

void ranking_advise(struct arena *arena, struct ranking *ranking) {
    qsort(ranking->quants, ranking->count, sizeof *ranking->quants, compare_sizes);
    const struct quant *closest = NULL; // of those so far
    const struct quant *good = NULL;
    for (struct quant *each = ranking->quants; each < ranking->quants + ranking->count; each++) {
        each->advice = "";
        if (each->metadata == NULL || (each->report != NULL && !report_passed(each->report))) {
            continue;
        }
        if (closest != NULL && divergence(closest) < divergence(each)) {
            each->advice =
                arena_format(arena, "Take %s, which is closer and no larger.", closest->label);
        } else {
            each->advice = grade(each);
            closest = each;
        }
        good = good == NULL && is_good(each) ? each : good;
    }
    ranking->recommended = good != NULL ? good : closest;
}

const char *ranking_reason(struct arena *arena, const struct ranking *ranking) {
    if (quant_behaviour(ranking->recommended) == NULL) {
        return is_good(ranking->recommended)
                   ? arena_format(arena,
                                  "the smallest of a type with at least %g bits; no "
                                  "divergence was measured",
                                  GOOD_BITS)
                   : "the largest; no divergence was measured";
    }
    return is_good(ranking->recommended)
               ? arena_format(arena, "the smallest with a KL divergence under %g", GOOD_DIVERGENCE)
               : "the closest to the source";
}

// The length of the whole words with which every label begins. A dot in a number divides none.
static size_t common_prefix(const struct quant *quants, size_t count) {
    const char *first = quants->label;
    size_t prefix = 0;
    for (size_t length = 1; length < strlen(first); length++) {
        for (size_t index = 1; index < count; index++) {
            if (strncmp(quants[index].label, first, length) != 0 ||
                quants[index].label[length] == '\0') {
                return prefix;
            }
        }
        char last = first[length - 1];
        if (last == '-' || last == '/' || (last == '.' && !isdigit((unsigned char)first[length]))) {
            prefix = length;
        }
    }
    return prefix;
}

const char *quant_stem(struct arena *arena, const char *path) {
    const char *whole = NULL;
    size_t unused[2];
    gguf_split_name_parse(arena, path, &whole, &unused[0], &unused[1]);
    return arena_copy(arena, whole,
                      strlen(whole) - (ends_with(whole, ".gguf") ? strlen(".gguf") : 0));
}

static struct quant quant_of_report(const struct report *report, bool is_comparable) {
    const struct model *model = report->model;
    return (struct quant){
        .path = report->name,
        .label = quant_stem(report->arena, report->name),
        .file_count = model == NULL ? 1 : model->source_count,
        .bytes = report->bytes,
        .metadata =
            is_comparable && model != NULL && is_text_model(model) ? &model->metadata : NULL,
        .report = report,
    };
}

struct ranking ranking_of_reports(const struct report *reports, size_t count) {
    struct ranking ranking = {arena_new(reports->arena, struct quant, count), count, NULL};
    for (size_t index = 0; index < count; index++) {
        ranking.quants[index] =
            quant_of_report(&reports[index], count > 1 && reports->source_name != NULL);
    }
    size_t prefix = count > 1 ? common_prefix(ranking.quants, count) : 0;
    for (size_t index = 0; index < count; index++) {
        ranking.quants[index].label += prefix;
    }
    ranking_advise(reports->arena, &ranking);
    return ranking;
}
