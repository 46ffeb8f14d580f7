// A site of ordinary matrices. The source runs up to it on every chunk, and beside it each output's
// replica in turn; then the matrices are rounded, and join the replica's graph.
#include "calibrate/full/search.h"
#include "calibrate/layers/segment.h"
#include "core/support/numbers.h"

// Of a role's sites, one in so many searches for the shrinkage.
#define SEARCH_PERIOD 8
// A higher level may suit only the layer that found it, such as the one that makes an attention
// sink. So the next layer searches too.
#define MOST_INHERITED_LEVEL 1
// Of a site's time, about this much goes to measuring.
#define MEASURING_PART 0.7

// The state moves up to the site if there is room for it. Otherwise it stays at a narrow cut, at
// most two sites back, and what lies between is computed again.
static size_t choose_cut(const struct full_pass *pass, const struct site *site) {
    const struct cuts *cuts = pass->sites.cuts;
    size_t cut = pass->source->cut;
    uint64_t now = cuts->state_bytes[cut];
    uint64_t more = MAX(cuts->state_bytes[site->position], now) - now;
    if (store_fits(pass->engine, more * pass->graph.chunk_count * (1 + pass_replica_count(pass)))) {
        return site->position;
    }
    size_t earliest = site - pass->sites.items >= 2 ? MAX(cut, site[-2].position + 1) : cut;
    return cuts_narrowest(cuts, earliest, site->position);
}

static struct vectors results_of(const struct segment *segment, const struct moments *moments) {
    struct vectors vectors = {.inputs = matrix_of_tensor(segment_result(segment, 0))};
    if (moments->shape.residual_rows > 0) {
        vectors.residuals = matrix_of_tensor(segment_result(segment, 1));
    }
    return vectors;
}

// One of a site's readings of the text.
struct reading {
    struct replica *replica; // NULL if the source runs alone
    size_t number;
    size_t count;
    size_t next_cut;
};

static bool run_chunks(struct full_pass *pass, const struct site *site, struct reading reading,
                       struct segment *segments[2], struct moments *moments, struct error *error) {
    int64_t chunks = pass->graph.chunk_count;
    for (int64_t chunk = 0; chunk < chunks; chunk++) {
        double part = MEASURING_PART * (double)(chunk + 1) / (double)chunks;
        if (!segment_run(segments[0], chunk, error) ||
            (reading.replica != NULL && !segment_run(segments[1], chunk, error)) ||
            !pass_show_progress(pass, site, chunk + 1,
                                ((double)reading.number + part) / (double)reading.count, error)) {
            return false;
        }
        moments_add(moments, results_of(segments[1], moments), results_of(segments[0], moments),
                    pass_holds_back(pass, chunk) ? MOST_HELD_VECTORS / pass_held_chunks(pass) : 0);
    }
    return true;
}

static bool measure(struct full_pass *pass, const struct site *site, struct reading reading,
                    struct moments *moments, struct error *error) {
    struct arena *arena = arena_create_scratch(pass->arena);
    struct ggml_tensor *wanted[] = {site->input, site->residual};
    struct segment_request request = {site->position, wanted,
                                      1 + (moments->shape.residual_rows > 0), reading.next_cut};
    struct segment *segments[2] = {0};
    bool ok = reading.replica == NULL ||
              (segments[1] = segment_open(arena, reading.replica, &request, error)) != NULL;
    request.next_cut = reading.number + 1 == reading.count ? reading.next_cut : pass->source->cut;
    ok = ok && (segments[0] = segment_open(arena, pass->source, &request, error)) != NULL;
    segments[1] = reading.replica == NULL ? segments[0] : segments[1];
    ok = ok && run_chunks(pass, site, reading, segments, moments, error);
    if (ok && reading.replica != NULL) {
        segment_finish(segments[1]);
        replica_drop_weights(reading.replica);
    }
    if (ok) {
        segment_finish(segments[0]);
        replica_drop_weights(pass->source);
    }
    arena_destroy(arena);
    return ok && moments_finish(moments, error) &&
           pass_set_importance(site, moments, 0, NULL, error);
}

static bool write_output(const struct rounder *rounder, struct full_output *output,
                         struct error *error) {
    const struct site *site = rounder->site;
    bool searches = site->rank % SEARCH_PERIOD == 0 || site->rank == 1 ||
                    output->levels[site->role] > MOST_INHERITED_LEVEL;
    for (size_t index = 0; index < site->product_count; index++) {
        const struct tensor *weight = site->products[index].weight;
        struct rounding rounding = {output, index, 0, tensor_rows(weight), searches, NULL};
        bool is_run_on = output->replica != NULL && pass_encodes(output, weight) &&
                         replica_weight(rounder->pass->source, weight) != NULL;
        if ((is_run_on && !replica_hold(output->replica, weight, type_of(TYPE_BF16), error)) ||
            (planned_of(rounder, &rounding) != NULL &&
             !search_and_write(rounder, &rounding, error))) {
            return false;
        }
        searches = searches && !pass_encodes(output, weight);
    }
    return true;
}

// Outputs that have no replica are written in the first reading.
static bool read_and_write(struct full_pass *pass, const struct site *site, struct reading reading,
                           struct error *error) {
    struct arena *arena = arena_create_scratch(pass->arena);
    struct moments *moments =
        moments_new(arena, pass->algebra, pass_moments_shape(pass, site, reading.replica != NULL));
    bool ok = algebra_check(pass->algebra, error) && measure(pass, site, reading, moments, error);
    const struct rounder *rounder = ok ? rounder_new(arena, pass, site, moments) : NULL;
    for (size_t index = 0; ok && index < pass->output_count; index++) {
        struct full_output *output = &pass->outputs[index];
        if (output->replica != NULL ? output->replica == reading.replica : reading.number == 0) {
            ok = write_output(rounder, output, error);
        }
    }
    arena_destroy(arena);
    return ok;
}

bool pass_do_matrices(struct full_pass *pass, const struct site *site, struct error *error) {
    struct reading reading = {NULL, 0, pass_replica_count(pass), choose_cut(pass, site)};
    if (reading.count == 0) {
        reading.count = 1;
        return read_and_write(pass, site, reading, error);
    }
    for (size_t index = 0; index < pass->output_count; index++) {
        if ((reading.replica = pass->outputs[index].replica) != NULL) {
            if (!read_and_write(pass, site, reading, error)) {
                return false;
            }
            reading.number++;
        }
    }
    return true;
}
