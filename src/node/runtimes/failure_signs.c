#include "node/runtimes/failure_signs.h"

#include "common/base/text.h"

// The most specific come first.
static const RkFailureSign signs[] = {
    {RK_SIGN_GPU_FAULT, "rk_abort_after_gpu_fault", RK_EXPLAINS_SIGABRT, RK_VERDICT_GPU_FAULT},
    {RK_SIGN_MPI_ABORT, "MPI_Abort PMPI_Abort", RK_EXPLAINS_EXIT | RK_EXPLAINS_SIGABRT,
     RK_VERDICT_MPI_ABORT, true},
    {RK_SIGN_MPI_ERROR,
     "MPIR_Err_return_* MPIR_Handle_fatal_error ompi_mpi_errors_are_fatal_* ompi_mpi_abort",
     RK_EXPLAINS_EXIT | RK_EXPLAINS_MPI_ABORT | RK_EXPLAINS_SIGABRT, RK_VERDICT_MPI_ERROR, true},
    {RK_SIGN_ASSERTION,
     "__assert_fail* __GI___assert_fail* __assert_perror_fail std::__glibcxx_assert_fail*",
     RK_EXPLAINS_SIGABRT, RK_VERDICT_ASSERTION},
    {RK_SIGN_THROW, "__cxa_throw __cxa_rethrow __cxxabiv1::__cxa_throw* std::rethrow_exception*",
     RK_EXPLAINS_SIGABRT, RK_VERDICT_EXCEPTION},
    {RK_SIGN_TERMINATE, "std::terminate*", RK_EXPLAINS_SIGABRT, RK_VERDICT_EXCEPTION},
    {RK_SIGN_OVERRUN, "__stack_chk_fail __fortify_fail __chk_fail", RK_EXPLAINS_SIGABRT,
     RK_VERDICT_SIGNAL},
    {RK_SIGN_HEAP_DAMAGE, "malloc_printerr", RK_EXPLAINS_SIGABRT, RK_VERDICT_SIGNAL},
    {RK_SIGN_SANITIZER,
     "__asan_report_* __asan::Report* __asan::ScopedInErrorReport* __ubsan_handle_*",
     RK_EXPLAINS_EXIT | RK_EXPLAINS_SIGABRT, RK_VERDICT_EXIT},
    {RK_SIGN_ERROR_STOP, "_gfortran_error_stop_*", RK_EXPLAINS_EXIT, RK_VERDICT_EXIT},
    {RK_SIGN_STOP, "_gfortran_stop_*", RK_EXPLAINS_EXIT, RK_VERDICT_EXIT},
    {RK_SIGN_FORTRAN_ERROR,
     "_gfortran_runtime_error* _gfortran_os_error* _gfortran_generate_error _gfortran_st_* "
     "_gfortran_transfer_*",
     RK_EXPLAINS_EXIT, RK_VERDICT_EXIT},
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

// Once MPICH 4.3 and MVAPICH 4 have asked the launcher to end the job, they go on to call an error
// handler that is not there.
static bool calls_missing_handler(const RkStack *stack, const RkFailure *failure)
{
    const RkFrame *innermost = rk_frames_at(stack->frames, stack->frames->len - 1);
    return g_strcmp0(failure->signal, "SIGSEGV") == 0 &&
           g_strcmp0(innermost->function, "MPIR_call_errhandler") == 0;
}

bool rk_failure_sign_explains(const RkFailureSign *sign, const RkStack *stack,
                              const RkFailure *failure)
{
    return (sign->id == RK_SIGN_MPI_ERROR && calls_missing_handler(stack, failure)) ||
           ((sign->explains & RK_EXPLAINS_EXIT) && failure->kind == RK_VERDICT_EXIT) ||
           ((sign->explains & RK_EXPLAINS_MPI_ABORT) && failure->kind == RK_VERDICT_MPI_ABORT) ||
           ((sign->explains & RK_EXPLAINS_SIGABRT) && g_strcmp0(failure->signal, "SIGABRT") == 0);
}
