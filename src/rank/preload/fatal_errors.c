#include "rank/preload/fatal_errors.h"

#include "rank/preload/call_log.h"
#include "rank/preload/failure_stops.h"
#include "rank/preload/fallback_exits.h"
#include "rank/preload/fallback_state.h"
#include "rank/preload/prints.h"
#include "rank/preload/recorder.h"

#include <stdio.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

enum {
    MAX_FRAMES = 16, // From here to MPICH's error handling.
};

typedef int Flush(FILE *stream);
typedef int Abort(void *comm, int code);

static Flush *next_flush;

void rk_fatal_errors_prepare(void)
{
    next_flush = (Flush *)dlsym(RTLD_NEXT, "fflush");
}

// MPIR_Err_return_comm() and MPIR_Err_return_win() print only an error that is fatal. They can also
// call the program's own error handler, so all frames above them must be MPI's.
__attribute__((noinline)) static bool is_in_mpich_fatal_error(const void *caller)
{
    static const char prefix[] = "MPIR_Err_return_";
    void *frames[MAX_FRAMES];
    int n_frames = backtrace(frames, MAX_FRAMES), i = 0;
    while (i < n_frames && frames[i] != caller) {
        i++;
    }
    for (; i < n_frames && rk_abi_owns(&rk_recorder.abi, frames[i]); i++) {
        Dl_info info;
        if (dladdr(frames[i], &info) && info.dli_sname &&
            strncmp(info.dli_sname, prefix, strlen(prefix)) == 0) {
            return true;
        }
    }
    return false;
}

// MPICH exports no function that is called for fatal errors alone. But it flushes its message to
// stderr just before it tells the launcher.
EXPORTED int fflush(FILE *stream)
{
    rk_prints_note_flush(stream);
    const void *caller = __builtin_return_address(0);
    if (RK_RARELY(!next_flush)) {
        rk_fatal_errors_prepare(); // A library's constructor is calling.
    }
    if (RK_RARELY(stream == stderr) && (rk_fallback_is_installed() || rk_failure_stops_are_on()) &&
        rk_abi_owns(&rk_recorder.abi, caller) && is_in_mpich_fatal_error(caller)) {
        rk_failure_stops_offer_mpi_error();
        rk_fallback_announce_death();
    }
    return next_flush(stream);
}

// Open MPI's fatal error handlers all end here. The symbol's version hides it from dlsym(), as for
// the MPI calls in intercept.c.
EXPORTED Abort ompi_mpi_abort;
__asm__(".symver ompi_mpi_abort,ompi_mpi_abort@RANKLE");

int ompi_mpi_abort(void *comm, int code)
{
    Abort *next = (Abort *)rk_abi_find_next("ompi_mpi_abort", __builtin_return_address(0));
    rk_call_log.fatal_error = code;
    rk_failure_stops_offer_mpi_error();
    rk_fallback_announce_death();
    return next(comm, code);
}
