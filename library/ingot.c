#include "library/ingot.h"

#include <stdlib.h>

#include "convert/convert.h"
#include "core/version.h"
#include "library/open.h"
#include "quantize/choose.h"
#include "validate/output.h"

struct call {
    const struct ingot_request *request;
    atomic_bool stop;
};

const char *ingot_version(void) {
    return INGOT_VERSION;
}

static void pass_on_note(void *user, enum note_level level, const char *message) {
    const struct ingot_request *request = ((struct call *)user)->request;
    if (request->notice != NULL && level != NOTE_DETAIL) {
        char printable[sizeof((struct error *)NULL)->message];
        text_make_printable(text_of(message), true, printable, sizeof printable);
        request->notice(request->user, printable);
    }
}

static void pass_on_progress(void *user, uint64_t done, uint64_t total) {
    struct call *call = user;
    if (call->request->progress != NULL &&
        call->request->progress(call->request->user, done, total) != 0) {
        call->stop = true;
    }
}

static bool open_model(struct context *context, const char *name, const struct recipe *recipe,
                       struct model *model) {
    if (names_gguf(name)) {
        return recipe->id != RECIPE_AUTO
                   ? open_gguf(context, name, model)
                   : fail(context->error, FAULT_USAGE, "the type auto is for checkpoints");
    }
    struct folder *folder = open_folder(context, name, false);
    struct convert_options options = {.keeps_types = recipe->id == RECIPE_AUTO};
    return folder != NULL && convert_model(context, folder, &options, model);
}

static bool read_importance(struct context *context, const char *name, struct model *model,
                            struct importance_request *request) {
    struct importance_file *file = arena_new(context->arena, struct importance_file, 1);
    struct bytes *bytes = open_bytes(context, name);
    request->file = file;
    *model = model_with_sources(context->arena, model, &bytes, 1);
    return bytes != NULL && importance_file_read(context, bytes, file);
}

static bool write_model(struct context *context, struct call *call) {
    const struct ingot_request *request = call->request;
    if (request == NULL || request->size != sizeof *request || request->source == NULL ||
        request->output == NULL || request->type == NULL || request->threads < 0 ||
        request->threads > MOST_THREADS) {
        return fail(context->error, FAULT_USAGE,
                    "a request needs its size, a source, an output, a type and 0 to %d threads",
                    MOST_THREADS);
    }
    const struct recipe *recipe = recipe_parse(request->type, context->error);
    struct quantize_request wishes = {.is_conversion = !names_gguf(request->source)};
    struct model model = {0};
    struct draft draft;
    struct plan plan;
    struct output output = {0};
    if (recipe == NULL || !open_model(context, request->source, recipe, &model) ||
        (request->importance != NULL &&
         !read_importance(context, request->importance, &model, &wishes.importance)) ||
        !draft_make(context, &model, &wishes, &draft) ||
        !choose_types(context, &draft, recipe, &plan) ||
        !gguf_lay_out(context, &plan, request->output, &(struct layout_options){0},
                      &output.layout)) {
        return false;
    }
    int threads = request->threads > 0 ? request->threads : stream_default_threads();
    struct workload workload = outputs_workload(&output, 1, threads);
    struct write_options options = {
        .device =
            device_open(context, request->device != NULL ? request->device : "auto", &workload),
        .threads = threads,
        .effort = EFFORT_DEFAULT,
        .measure_all_rows = request->validate != 0,
        .accept = request->validate != 0 ? validate_output : NULL,
        .progress = pass_on_progress,
        .progress_user = call,
    };
    return options.device != NULL && gguf_write(context, &model, &output, 1, &options);
}

enum ingot_status ingot_write(const struct ingot_request *request, char *message,
                              size_t message_size) {
    struct call call = {.request = request};
    struct error error = {0};
    struct listener listener = {pass_on_note, &call, &call.stop};
    struct context context = {arena_create(abort), &error, &listener};
    bool ok = write_model(&context, &call);
    arena_destroy(context.arena);
    if (message != NULL && message_size > 0) {
        text_make_printable(text_of(ok ? "" : error.message), true, message, message_size);
    }
    return ok ? INGOT_OK : (enum ingot_status)error.fault;
}
