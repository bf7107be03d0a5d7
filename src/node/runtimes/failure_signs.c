#include "node/runtimes/failure_signs.h"

#include "common/base/text.h"

#define SEE_OUTPUT(whose) whose " message is in the job's output."

// The most specific come first.
static const RkFailureSign signs[] = {
    {"MPI_Abort PMPI_Abort", "exit SIGABRT", "mpi-abort", "called MPI_Abort", NULL, true},
    {"MPIR_Err_return_* MPIR_Handle_fatal_error ompi_mpi_errors_are_fatal_* ompi_mpi_abort",
     "exit mpi-abort SIGABRT", "mpi-error", "had a fatal MPI error", SEE_OUTPUT("MPI's"), true},
    {"__assert_fail* __GI___assert_fail* __assert_perror_fail std::__glibcxx_assert_fail*",
     "SIGABRT", "assertion", "failed an assertion"},
    {"__cxa_throw __cxa_rethrow __cxxabiv1::__cxa_throw* std::rethrow_exception*", "SIGABRT",
     "exception", "threw a C++ exception that nothing caught", SEE_OUTPUT("The exception's")},
    {"std::terminate*", "SIGABRT", "exception", "called std::terminate",
     "That follows an exception in a noexcept function, or a thread that was never joined."},
    {"__stack_chk_fail __fortify_fail __chk_fail", "SIGABRT", "signal", "overran a buffer",
     "Build with -fsanitize=address to find the write."},
    {"malloc_printerr", "SIGABRT", "signal", "found its heap damaged",
     "The damage came earlier. Build with -fsanitize=address to find it."},
    {"__asan_report_* __asan::Report* __asan::ScopedInErrorReport* __ubsan_handle_*",
     "exit SIGABRT", "exit", "was stopped by a sanitizer", SEE_OUTPUT("The sanitizer's")},
    {"_gfortran_error_stop_*", "exit", "exit", "executed ERROR STOP"},
    {"_gfortran_stop_*", "exit", "exit", "executed STOP"},
    {"_gfortran_runtime_error* _gfortran_os_error* _gfortran_generate_error _gfortran_st_*", "exit",
     "exit", "had a Fortran runtime error", SEE_OUTPUT("The runtime's")},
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
