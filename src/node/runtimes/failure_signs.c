#include "node/runtimes/failure_signs.h"

#include "common/base/text.h"

#define SEE_OUTPUT(whose) whose " message is in the job's output."

// The most specific come first.
static const RkFailureSign signs[] = {
    {"MPI_Abort PMPI_Abort", RK_EXPLAINS_EXIT | RK_EXPLAINS_SIGABRT, RK_VERDICT_MPI_ABORT,
     "called MPI_Abort", NULL, true},
    {"MPIR_Err_return_* MPIR_Handle_fatal_error ompi_mpi_errors_are_fatal_* ompi_mpi_abort",
     RK_EXPLAINS_EXIT | RK_EXPLAINS_MPI_ABORT | RK_EXPLAINS_SIGABRT, RK_VERDICT_MPI_ERROR,
     "had a fatal MPI error", SEE_OUTPUT("MPI's"), true},
    {"__assert_fail* __GI___assert_fail* __assert_perror_fail std::__glibcxx_assert_fail*",
     RK_EXPLAINS_SIGABRT, RK_VERDICT_ASSERTION, "failed an assertion"},
    {"__cxa_throw __cxa_rethrow __cxxabiv1::__cxa_throw* std::rethrow_exception*",
     RK_EXPLAINS_SIGABRT, RK_VERDICT_EXCEPTION, "threw a C++ exception that nothing caught",
     SEE_OUTPUT("The exception's")},
    {"std::terminate*", RK_EXPLAINS_SIGABRT, RK_VERDICT_EXCEPTION, "called std::terminate",
     "That follows an exception in a noexcept function, or a thread that was never joined."},
    {"__stack_chk_fail __fortify_fail __chk_fail", RK_EXPLAINS_SIGABRT, RK_VERDICT_SIGNAL,
     "overran a buffer", "Build with -fsanitize=address to find the write."},
    {"malloc_printerr", RK_EXPLAINS_SIGABRT, RK_VERDICT_SIGNAL, "found its heap damaged",
     "The damage came earlier. Build with -fsanitize=address to find it."},
    {"__asan_report_* __asan::Report* __asan::ScopedInErrorReport* __ubsan_handle_*",
     RK_EXPLAINS_EXIT | RK_EXPLAINS_SIGABRT, RK_VERDICT_EXIT, "was stopped by a sanitizer",
     SEE_OUTPUT("The sanitizer's")},
    {"_gfortran_error_stop_*", RK_EXPLAINS_EXIT, RK_VERDICT_EXIT, "executed ERROR STOP"},
    {"_gfortran_stop_*", RK_EXPLAINS_EXIT, RK_VERDICT_EXIT, "executed STOP"},
    {"_gfortran_runtime_error* _gfortran_os_error* _gfortran_generate_error _gfortran_st_*",
     RK_EXPLAINS_EXIT, RK_VERDICT_EXIT, "had a Fortran runtime error", SEE_OUTPUT("The runtime's")},
};

const RkFailureSign *rk_stack_find_failure_sign(const RkStack *stack)
{
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++) {
        for (size_t j = 0; j < stack->frames->len; j++) {
            if (rk_text_matches(rk_frames_at(stack->frames, j)->function, signs[i].functions)) {
                return &signs[i];
            }
        }
    }
    return NULL;
}

bool rk_failure_sign_explains(const RkFailureSign *sign, const RkFailure *failure)
{
    return ((sign->explains & RK_EXPLAINS_EXIT) && failure->kind == RK_VERDICT_EXIT) ||
           ((sign->explains & RK_EXPLAINS_MPI_ABORT) && failure->kind == RK_VERDICT_MPI_ABORT) ||
           ((sign->explains & RK_EXPLAINS_SIGABRT) && g_strcmp0(failure->signal, "SIGABRT") == 0);
}
