/* The exported functions for the MPI calls that the ledger does not record. They only keep the call
 * for the call log. One is defined for every call, but weakly, so that intercept.c's takes its
 * place if there is one. */
#include "common/rank_interface/mpi_signatures.h"
#include "rank/preload/call_log.h"
#include "rank/preload/next_function.h"
#include "rank/preload/parameter_lists.h"

// A function may be given more arguments than it takes, so one type serves for all.
typedef int AnyCall(RkWord, RkWord, RkWord, RkWord, RkWord, RkWord, RkWord, RkWord, RkWord, RkWord,
                    RkWord, RkWord, RkWord);

__attribute__((noinline)) static int pass_on(const RkWord *kept, size_t n_arguments,
                                             AnyCall *function)
{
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
        static void *shared;                                                                       \
        RkNext next = rk_next_get(&shared, #function, __builtin_return_address(0));                \
        if (next.is_stub) {                                                                        \
            return ((__typeof__(function) *)next.address)(LIST_##n(RECEIVED, ));                   \
        }                                                                                          \
        RK_KEEP_CALL(kept, #function, changes_state, LIST_##n(RECEIVED, ))                         \
        return rk_call_log_leave(kept, changes_state, pass_on(kept, n, next.address));             \
    }

#define EXPORT_BOTH(stem, n, changes_state, parameters)                                            \
    EXPORT(MPI_##stem, n, changes_state) EXPORT(PMPI_##stem, n, changes_state)
RK_MPI_SIGNATURES(EXPORT_BOTH)
