// llama.mk compiles ggml's CPU back end twice, and renames what this file uses of each.
#include "calibrate/runtime/backends.h"

#include <ggml-cpu.h>
#include <ggml-impl.h>
#include <llama.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>

#include "core/backends/cpu/cpu.h"
#include "core/support/guard.h"
#include "core/support/path.h"

__typeof__(ggml_backend_cpu_reg) fast_ggml_backend_cpu_reg, portable_ggml_backend_cpu_reg;
__typeof__(ggml_graph_plan) portable_ggml_graph_plan;
__typeof__(ggml_graph_compute) portable_ggml_graph_compute;

// The C library computes these four in single precision, and rounds them differently from one
// processor and release to the next. The portable back end calls these in their place.
#define IN_DOUBLE_PRECISION(name)                                                                  \
    float portable_##name##f(float value);                                                         \
    float portable_##name##f(float value) {                                                        \
        return (float)name((double)value);                                                         \
    }
IN_DOUBLE_PRECISION(tanh)
IN_DOUBLE_PRECISION(erf)
IN_DOUBLE_PRECISION(expm1)
IN_DOUBLE_PRECISION(log1p)

// The fast back end's static constructors may use instructions that this processor lacks, so they
// do not run at start-up. The linker names the two ends of their list.
typedef void constructor(void);
extern constructor *const first_constructor[] __asm__("__start_fast_constructors")
    __attribute__((weak));
extern constructor *const constructors_end[] __asm__("__stop_fast_constructors")
    __attribute__((weak));

// Where this thread goes on if ggml aborts.
static _Thread_local struct escape {
    jmp_buf place;
    struct error *error;
} * escape;

static void escape_abort(const char *message) {
    if (escape == NULL) {
        char reason[1024];
        snprintf(reason, sizeof reason, "ggml cannot compute it (%s)", path_file_name(message));
        guard_give_up(FAULT_INPUT, reason);
        fprintf(stderr, "ggml: %s\n", message);
        return;
    }
    error_set(escape->error, FAULT_INPUT, "ggml cannot compute it (%s)", path_file_name(message));
    longjmp(escape->place, 1);
}

static void ignore_log(enum ggml_log_level level, const char *text, void *user) {
    (void)level;
    (void)text;
    (void)user;
}

static void start(void) {
    llama_log_set(ignore_log, NULL);
    ggml_set_abort_callback(escape_abort);
    if (equals(instruction_set_best()->name, "sse2")) {
        ggml_backend_register(portable_ggml_backend_cpu_reg());
    } else {
        for (constructor *const *next = first_constructor; next < constructors_end; next++) {
            (*next)();
        }
        ggml_backend_register(fast_ggml_backend_cpu_reg());
    }
    llama_backend_init();
}

void backends_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
}

ggml_backend_reg_t backends_start_gpu(const char *interface) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    char file_name[64];
    snprintf(file_name, sizeof file_name, "libingot-ggml-%s.so", interface);
    backends_start();
    pthread_mutex_lock(&lock);
    ggml_backend_reg_t module = ggml_backend_reg_by_name(interface);
    module = module != NULL ? module : ggml_backend_load(file_name);
    pthread_mutex_unlock(&lock);
    return module;
}

static bool compute(struct ggml_tensor *node, struct scratch *work, struct error *error) {
    struct ggml_cgraph graph = {.size = 1, .n_nodes = 1, .nodes = &node};
    struct ggml_cplan plan = portable_ggml_graph_plan(&graph, 1, NULL);
    plan.work_data = scratch_reserve(work, plan.work_size, error);
    return plan.work_data != NULL &&
           (portable_ggml_graph_compute(&graph, &plan) == GGML_STATUS_SUCCESS ||
            fail(error, FAULT_INPUT, "ggml cannot compute it"));
}

bool backends_compute(struct ggml_tensor *node, struct scratch *work, struct error *error) {
    struct escape here = {.error = error};
    escape = &here;
    if (setjmp(here.place) != 0) {
        escape = NULL;
        return false;
    }
    bool ok = compute(node, work, error);
    escape = NULL;
    return ok;
}
