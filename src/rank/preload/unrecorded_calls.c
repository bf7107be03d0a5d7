/* The exported functions for the MPI calls that the ledger does not record. They only keep the call
 * for the call log. One is defined for every call, but weakly, so that intercept.c's takes its
 * place if there is one. */
#include "common/rank_interface/mpi_signatures.h"
#include "rank/preload/call_log.h"
#include "rank/preload/parameter_lists.h"

#include <errno.h>

enum {
    // Any value but MPI_SUCCESS; this is MPI_ERR_OTHER in the standard interface.
    NO_MPI_ERROR = 16,
};

// A function may be given more arguments than it takes, so one type serves for all.
typedef int AnyCall(RkWord, RkWord, RkWord, RkWord, RkWord, RkWord, RkWord, RkWord, RkWord, RkWord,
                    RkWord, RkWord, RkWord);

__attribute__((noinline)) static int pass_on(const RkWord *kept, size_t n_arguments, AnyCall **next,
                                             const void *caller)
{
    AnyCall *function = __atomic_load_n(next, __ATOMIC_RELAXED);
    if (!function) {
        int saved_errno = errno;
        function = rk_abi_find_next((const char *)kept[RK_KEPT_NAME_WORD], caller);
        __atomic_store_n(next, function, __ATOMIC_RELAXED);
        errno = saved_errno;
    }
    if (!function) {
        return NO_MPI_ERROR; // Reached by a weak reference, in a program that has no MPI.
    }
#define AT(i) ((i) < n_arguments ? kept[RK_KEPT_ARGUMENTS_WORD + (i)] : 0)
    const RkWord *outer = rk_unrecorded_call;
    rk_unrecorded_call = kept;
    int result = function(AT(0), AT(1), AT(2), AT(3), AT(4), AT(5), AT(6), AT(7), AT(8), AT(9),
                          AT(10), AT(11), AT(12));
    rk_unrecorded_call = outer > kept ? outer : NULL;
    return result;
}

// The symbol's version hides it from dlsym(), as in intercept.c.
#define EXPORT(function, n, changes_state)                                                         \
    __attribute__((visibility("default"), weak)) int function(LIST_##n(PARAMETER, void));          \
    __asm__(".symver " #function "," #function "@RANKLE");                                         \
    int function(LIST_##n(PARAMETER, void))                                                        \
    {                                                                                              \
        static AnyCall *next;                                                                      \
        RK_KEEP_CALL(kept, #function, changes_state, LIST_##n(RECEIVED, ))                         \
        return rk_call_log_leave(kept, changes_state,                                              \
                                 pass_on(kept, n, &next, __builtin_return_address(0)));            \
    }

#define EXPORT_BOTH(stem, n, changes_state, parameters)                                            \
    EXPORT(MPI_##stem, n, changes_state) EXPORT(PMPI_##stem, n, changes_state)
RK_MPI_SIGNATURES(EXPORT_BOTH)
