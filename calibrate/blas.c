#include "calibrate/blas.h"

#include <stdlib.h>

#include "core/backends/cpu/cpu.h"
#include "core/support/text.h"
#include "core/system/system.h"

// Fortran's interface, which every implementation has. The length of each string comes last.
struct blas {
    void (*ssyrk)(const char *triangle, const char *transposed, const int *size, const int *depth,
                  const float *alpha, const float *a, const int *a_stride, const float *beta,
                  float *c, const int *c_stride, size_t, size_t);
    void (*sgemm)(const char *a_transposed, const char *b_transposed, const int *rows,
                  const int *columns, const int *depth, const float *alpha, const float *a,
                  const int *a_stride, const float *b, const int *b_stride, const float *beta,
                  float *c, const int *c_stride, size_t, size_t);
    void (*spotrf)(const char *triangle, const int *size, float *a, const int *stride, int *status,
                   size_t);
};

#define WAY_OUT                                                                                    \
    "install OpenBLAS (libopenblas0 on Debian and Ubuntu), or set INGOT_LAPACK to the path of a "  \
    "LAPACK"

static const float one = 1;
static const float zero = 0;

// OpenBLAS takes a processor that is newer than itself for the oldest that it knows.
static void advise_on_kernels(void *library, const struct listener *listener) {
    const char *(*core_name)(void) = system_find_function(library, "openblas_get_corename");
    const char *set = instruction_set_best()->name;
    if (core_name != NULL && equals(core_name(), "Prescott") && starts_with(set, "avx")) {
        note(listener, NOTE_NOTICE,
             "OpenBLAS does not know this processor, and is several times slower for it; update "
             "it, or set OPENBLAS_CORETYPE=%s",
             equals(set, "avx512") ? "SkylakeX" : "Haswell");
    }
}

const struct blas *blas_open(struct context *context, int threads) {
    const char *chosen = getenv("INGOT_LAPACK");
    void *library =
        system_open_library(chosen != NULL && *chosen != '\0' ? chosen : LAPACK_LIBRARY);
    if (library == NULL) {
        error_set(context->error, FAULT_SYSTEM, "%s; calibrating on a text needs it: " WAY_OUT,
                  system_library_failure());
        return NULL;
    }
    struct blas *blas = arena_new(context->arena, struct blas, 1);
    *blas = (struct blas){system_find_function(library, "ssyrk_"),
                          system_find_function(library, "sgemm_"),
                          system_find_function(library, "spotrf_")};
    if (blas->ssyrk == NULL || blas->sgemm == NULL || blas->spotrf == NULL) {
        error_set(context->error, FAULT_SYSTEM,
                  "the library that was found is not LAPACK; " WAY_OUT);
        return NULL;
    }
    static const char *const setters[] = {"openblas_set_num_threads", "MKL_Set_Num_Threads"};
    for (size_t index = 0; index < COUNT_OF(setters); index++) {
        void (*set_threads)(int) = system_find_function(library, setters[index]);
        if (set_threads != NULL) {
            set_threads(threads);
        }
    }
    advise_on_kernels(library, context->listener);
    return blas;
}

void blas_add_squares(const struct blas *blas, float *sums, int size, const float *vectors,
                      int count) {
    blas->ssyrk("L", "N", &size, &count, &one, vectors, &size, &one, sums, &size, 1, 1);
}

bool blas_cholesky(const struct blas *blas, float *matrix, int size) {
    int status = 0;
    blas->spotrf("L", &size, matrix, &size, &status, 1);
    return status == 0;
}

void blas_multiply(const struct blas *blas, float *product, int rows, int columns, int depth,
                   const float *left, const float *right, int stride) {
    blas->sgemm("N", "N", &rows, &columns, &depth, &one, left, &rows, right, &stride, &zero,
                product, &rows, 1, 1);
}
