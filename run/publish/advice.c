#include "run/publish/advice.h"

#include <math.h>
#include <stdlib.h>

#include "quantize/recipes.h"

// The recommended file is the smallest within this divergence, or without measurements, the
// smallest of this many bits a weight.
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

static double divergence(const struct edition *edition) {
    return edition->behaviour == NULL ? NAN : edition->behaviour->mean_divergence.value;
}

static int compare_sizes(const void *left, const void *right) {
    uint64_t a = ((const struct edition *)left)->bytes;
    uint64_t b = ((const struct edition *)right)->bytes;
    return (a > b) - (a < b);
}

static bool is_good(const struct edition *edition) {
    const struct recipe *recipe = recipe_find(edition->type);
    return edition->behaviour != NULL
               ? divergence(edition) < GOOD_DIVERGENCE
               : recipe != NULL && type_bits_per_value(type_of(recipe->base)) >= GOOD_BITS;
}

static const char *grade(const struct edition *edition) {
    for (size_t index = 0; index < COUNT_OF(grades); index++) {
        if (divergence(edition) < grades[index].below) {
            return grades[index].words;
        }
    }
    return "Not measured.";
}

void advise(struct arena *arena, struct publication *publication) {
    struct edition *editions = publication->editions;
    qsort(editions, publication->edition_count, sizeof *editions, compare_sizes);
    const struct edition *closest = editions; // of those so far
    const struct edition *good = NULL;
    for (struct edition *each = editions; each < editions + publication->edition_count; each++) {
        if (divergence(closest) < divergence(each)) {
            each->advice =
                arena_format(arena, "Take %s, which is closer and no larger.", closest->type);
        } else {
            each->advice = grade(each);
            closest = each;
        }
        good = good == NULL && is_good(each) ? each : good;
    }
    publication->recommended = good != NULL ? good : closest;
}
