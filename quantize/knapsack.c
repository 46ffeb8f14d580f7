// From the smallest offers, the step that saves the most for each byte is taken until none fits.
// That goes wrong where one step is a large part of the budget, as a small model's head is, so each
// offer of the largest item is tried.
#include "quantize/knapsack.h"

struct step {
    size_t offer;
    uint64_t bytes;
    double saving_per_byte; // 0 if there is no step to take
};

static size_t smallest_offer(const struct item *item) {
    size_t best = 0;
    for (size_t index = 1; index < item->offer_count; index++) {
        const struct offer *offer = &item->offers[index];
        if (offer->bytes < item->offers[best].bytes ||
            (offer->bytes == item->offers[best].bytes && offer->cost < item->offers[best].cost)) {
            best = index;
        }
    }
    return best;
}

uint64_t knapsack_least_bytes(const struct item *items, size_t count) {
    uint64_t bytes = 0;
    for (const struct item *item = items; item < items + count; item++) {
        bytes += item->offers[smallest_offer(item)].bytes;
    }
    return bytes;
}

static struct step best_step(const struct item *item, uint64_t room) {
    const struct offer *now = &item->offers[item->picked];
    struct step best = {0};
    for (size_t index = 0; index < item->offer_count; index++) {
        const struct offer *offer = &item->offers[index];
        if (offer->bytes > now->bytes && offer->bytes - now->bytes <= room) {
            uint64_t bytes = offer->bytes - now->bytes;
            struct step step = {index, bytes, (now->cost - offer->cost) / (double)bytes};
            best = step.saving_per_byte > best.saving_per_byte ? step : best;
        }
    }
    return best;
}

// Spends `room` on all items but `held`, and returns what is left.
static uint64_t climb(struct item *items, size_t count, const struct item *held, uint64_t room,
                      struct step *steps) {
    for (size_t index = 0; index < count; index++) {
        steps[index] = &items[index] == held ? (struct step){0} : best_step(&items[index], room);
    }
    for (;;) {
        size_t best = 0;
        for (size_t index = 0; index < count; index++) {
            if (steps[index].bytes > room) {
                steps[index] = best_step(&items[index], room);
            }
            best = steps[index].saving_per_byte > steps[best].saving_per_byte ? index : best;
        }
        if (steps[best].saving_per_byte == 0) {
            return room;
        }
        room -= steps[best].bytes;
        items[best].picked = steps[best].offer;
        steps[best] = best_step(&items[best], room);
    }
}

// Returns the total cost, or a negative number if the offer does not fit.
static double pick_around(struct item *items, size_t count, struct item *held, size_t offer,
                          uint64_t budget, struct step *steps) {
    uint64_t bytes = 0;
    for (struct item *item = items; item < items + count; item++) {
        item->picked = item == held ? offer : smallest_offer(item);
        bytes += item->offers[item->picked].bytes;
    }
    if (bytes > budget) {
        return -1;
    }
    climb(items, count, NULL, climb(items, count, held, budget - bytes, steps), steps);
    double cost = 0;
    for (const struct item *item = items; item < items + count; item++) {
        cost += item->offers[item->picked].cost;
    }
    return cost;
}

void knapsack_pick(struct arena *like, struct item *items, size_t count, uint64_t budget) {
    if (count == 0) {
        return;
    }
    struct item *largest = items;
    for (struct item *item = items; item < items + count; item++) {
        largest = knapsack_least_bytes(item, 1) > knapsack_least_bytes(largest, 1) ? item : largest;
    }
    struct arena *scratch = arena_create_scratch(like);
    struct step *steps = arena_new(scratch, struct step, count);
    size_t best = 0;
    double least_cost = -1;
    for (size_t offer = 0; offer < largest->offer_count; offer++) {
        double cost = pick_around(items, count, largest, offer, budget, steps);
        if (cost >= 0 && (least_cost < 0 || cost < least_cost)) {
            best = offer;
            least_cost = cost;
        }
    }
    pick_around(items, count, largest, best, budget, steps);
    arena_destroy(scratch);
}
