#include "calibrate/full/setup.h"

#include <inttypes.h>

#include "calibrate/full/record.h"
#include "calibrate/full/rounding.h"
#include "core/support/numbers.h"

#define USUAL_CPU_BYTES (4096 * MEBIBYTE)
#define USUAL_GPU_BYTES (12288 * MEBIBYTE)
// The stream, the tokenizer, and the threads' own memory; on a GPU, the drivers' and the queues'.
#define CPU_OVERHEAD_BYTES (384 * MEBIBYTE)
#define GPU_OVERHEAD_BYTES (2304 * MEBIBYTE)

static void release(void *resource) {
    struct full_pass *pass = resource;
    for (struct worker *worker = pass->workers; worker < pass->workers + pass->engine->threads;
         worker++) {
        worker_close(worker);
    }
    pass_close_weights(pass);
}

static bool open_workers(struct context *context, struct full_pass *pass, struct device *device) {
    int threads = pass->engine->threads;
    pass->workers = arena_new(context->arena, struct worker, threads);
    pass->weights = arena_new(context->arena, struct store, pass->model->tensor_count + 1);
    arena_defer(context->arena, release, pass);
    for (int index = 0; index < threads; index++) {
        pass->workers[index] = (struct worker){index,
                                               queue_open(device, context->error),
                                               arena_new(context->arena, struct error, 1),
                                               {{0}}};
        if (pass->workers[index].queue == NULL) {
            return false;
        }
    }
    return true;
}

// An output needs a replica of its own only if it can aim at some site.
static bool can_aim(const struct full_pass *pass, const struct full_output *output) {
    bool can = false;
    for (size_t index = 0; !can && index < pass->sites.count; index++) {
        const struct site *site = &pass->sites.items[index];
        can = pass_encodes(output, site->products->weight) &&
              pass_moments_shape(pass, site, true).has_drift;
    }
    return can;
}

static void add_outputs(struct arena *arena, struct full_pass *pass,
                        const struct calibration_run *run) {
    const struct model *model = pass->model;
    pass->output_count = pass->record != NULL ? 1 : run->output_count;
    pass->outputs = arena_new(arena, struct full_output, pass->output_count);
    for (size_t number = 0; number < pass->output_count; number++) {
        const struct plan *plan = pass->record != NULL ? record_trial_plan(arena, pass)
                                                       : run->outputs[number].layout.plan;
        struct full_output *output = &pass->outputs[number];
        *output = (struct full_output){
            .model = model,
            .number = number,
            .planned = arena_new(arena, const struct planned_tensor *, model->tensor_count),
            .levels = arena_new(arena, int32_t, pass->sites.count),
        };
        for (size_t index = 0; index < plan->tensor_count; index++) {
            output->planned[plan->tensors[index].source - model->tensors] = &plan->tensors[index];
        }
        output->replica = pass->record == NULL && can_aim(pass, output)
                              ? replica_new(arena, pass->sites.cuts, pass->engine, pass->source)
                              : NULL;
    }
}

// Of the site's weights, as a replica holds them.
static uint64_t weight_bytes(const struct site *site) {
    return site->routes != NULL ? 0 : site_values(site) * sizeof(uint16_t);
}

// Of the largest tensor of one chunk, from one position to another.
static uint64_t largest_node(const struct full_pass *pass, size_t first, size_t end) {
    uint64_t largest = 0;
    for (size_t index = first; index < end; index++) {
        if (pass->sites.cuts->lives[index].is_run) {
            largest = MAX(largest, (uint64_t)ggml_nbytes(&pass->graph.tensors[index]));
        }
    }
    return largest;
}

// What the costliest site takes where the engine computes, apart from stores. Measuring needs the
// weights of the two sites before it and a few large tensors; rounding needs the factor.
static uint64_t working_bytes(const struct full_pass *pass, const struct site **costliest) {
    const struct sites *sites = &pass->sites;
    size_t replicas = 1 + pass_replica_count(pass);
    uint64_t most = 0;
    for (size_t index = 0; index < sites->count; index++) {
        const struct site *site = &sites->items[index];
        const struct site *earliest = site - MIN(index, (size_t)2);
        uint64_t weights = index + 1 < sites->count ? weight_bytes(site) : 0;
        for (const struct site *other = earliest; other < site; other++) {
            weights += weight_bytes(other);
        }
        struct moments_shape shape = pass_moments_shape(pass, site, replicas > 1);
        uint64_t nodes =
            4 * MIN(replicas, (size_t)2) * largest_node(pass, earliest->position, site->position);
        uint64_t bytes = replicas * weights + moments_bytes(shape, pass->engine->is_gpu) +
                         MAX(nodes, rounder_bytes(pass, site, shape));
        *costliest = bytes > most ? site : *costliest;
        most = MAX(most, bytes);
    }
    return most + (pass->engine->is_gpu ? GPU_OVERHEAD_BYTES : CPU_OVERHEAD_BYTES);
}

// Stores get what is left. Beside a GPU, they may take as much of the host's memory again.
static bool divide_memory(struct full_pass *pass, uint64_t memory, struct error *error) {
    struct engine *engine = pass->engine;
    const struct site *costliest = pass->sites.items;
    uint64_t working = working_bytes(pass, &costliest);
    // For a calibration file, the amount limits only what is kept between layers.
    if (memory > 0 && memory < working && pass->record == NULL) {
        return fail(error, FAULT_USAGE, "calibrating %s needs --memory %" PRIu64 "MiB or more",
                    costliest->products->weight->name, working / MEBIBYTE + 1);
    }
    uint64_t host = memory > 0 ? memory : USUAL_CPU_BYTES;
    uint64_t all = engine->is_gpu
                       ? MIN(memory > 0 ? memory : USUAL_GPU_BYTES, engine_gpu_bytes(engine))
                       : host;
    uint64_t left = MAX(all, working) - working;
    engine->gpu_room = engine->is_gpu ? left : 0;
    engine->host_room = engine->is_gpu ? host : left;
    note(pass->listener, NOTE_DETAIL, "a layer takes %s, and %s is left for activations",
         size_text(working).text, size_text(left).text);
    return true;
}

bool pass_set_up(struct context *context, struct full_pass *pass,
                 const struct calibration_run *run) {
    struct arena *arena = context->arena;
    pass->arena = arena;
    pass->listener = context->listener;
    pass->effort = run->effort;
    pass->engine = engine_open(context, run->device_name, run->device, run->threads);
    pass->engine->spill_path = run->path;
    if (!pass->engine->is_gpu && !starts_with(device_description(run->device), "cpu")) {
        note(context->listener, NOTE_NOTICE,
             "the model runs on the CPU, and slowly, since ggml has no module for that GPU here: "
             "`make ggml-cuda` or `make ggml-vulkan` builds one");
    }
    pass->algebra = algebra_open(arena, pass->engine);
    pass->source = replica_new(arena, pass->sites.cuts, pass->engine, NULL);
    add_outputs(arena, pass, run);
    for (size_t index = 0; index < pass->sites.count; index++) {
        pass->all_values += site_values(&pass->sites.items[index]);
    }
    return open_workers(context, pass, run->device) &&
           divide_memory(pass, run->memory, context->error);
}
