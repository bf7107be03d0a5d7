#include "rank/mpi_check/lifetime.h"

#include "rank/mpi_check/comms.h"
#include "rank/mpi_check/handles.h"
#include "rank/mpi_check/messages.h"
#include "rank/mpi_check/requests.h"
#include "rank/mpi_check/sites.h"
#include "rank/mpi_check/trace.h"

#include <stdio.h>

static struct {
    const char *job;
    RkDeleteFunc *note_closed;
    uint32_t init_site, finalize_site; // Each is set when that call has returned.
    bool has_session, has_missed_session;
    int n_inside;         // How many threads are in a call.
    uint32_t inside_site; // Of the last that has entered, under MPI_THREAD_SERIALIZED.
    int n_communicating;  // How many threads have ever communicated.
} life;

static _Thread_local bool is_main_thread, has_communicated;

void rk_lifetime_prepare(const char *job, RkDeleteFunc *note_closed)
{
    life.note_closed = note_closed;
    life.job = job;
}

static void leave_init(RkMpiCall *call, bool succeeded)
{
    if (succeeded) {
        rk_library_start();
        is_main_thread = true;
        life.init_site = rk_site_of(call);
        RkTraceWorld world = {rk_mpi.rank, rk_mpi.size, getpid()};
        snprintf(world.job, sizeof world.job, "%s", life.job);
        rk_trace_add(RK_TRACE_WORLD, 0, &world, sizeof world);
        rk_comms_start();
        if (rk_mpi.level == RK_PROVIDED_MULTIPLE) {
            rk_trace_step(RK_TRACE_NOT_ALONE, 0, 0, 0);
        } else {
            rk_library_call_at_close(life.note_closed);
        }
    }
}

static void leave_finalize(RkMpiCall *call, bool succeeded)
{
    (void)succeeded;
    life.finalize_site = call->site;
    rk_trace_step(RK_TRACE_FINALIZED, 0, 0, call->site);
    rk_requests_report_active(call, false);
    rk_handles_report_leaks(call, false);
}

// The callbacks that MPI_Finalize runs may still complete requests and free handles. But it may
// also never return.
static void enter_finalize(RkMpiCall *call)
{
    rk_trace_step(RK_TRACE_FINALIZING, 0, 0, rk_site_of(call));
    rk_requests_report_active(call, true);
    rk_handles_report_leaks(call, true);
    call->leave = leave_finalize;
}

static void check_thread(RkMpiCall *call)
{
    if (!is_main_thread &&
        (rk_mpi.level <= RK_PROVIDED_FUNNELED || call->row->family == RK_FAMILY_FINALIZE)) {
        rk_report(call, NULL,
                  (RkTraceMistake){RK_PROBLEM_WRONG_THREAD, .other_site = life.init_site,
                                   .numbers = {rk_mpi.level}});
    } else if (rk_mpi.level == RK_PROVIDED_SERIALIZED && !call->outer) {
        if (life.n_inside > 1) {
            rk_report(call, NULL,
                      (RkTraceMistake){RK_PROBLEM_CONCURRENT, .other_site = life.inside_site});
            rk_messages_lose_order();
        }
        life.inside_site = rk_site_of(call);
    }
    // A callback that MPI polls acts while its rank seems to wait.
    if (call->function->communicates && call->outer && !call->outer->runs_callbacks) {
        rk_messages_lose_order();
    }
    // Calls that the program serialises have one order, whichever threads make them.
    if (call->function->communicates && !has_communicated &&
        rk_mpi.level != RK_PROVIDED_SERIALIZED) {
        has_communicated = true;
        if (++life.n_communicating > 1) {
            rk_messages_lose_order();
        }
    }
}

// Another library, such as OpenSHMEM, may have started MPI by a function of its own.
static void check_early_call(RkMpiCall *call)
{
    int is_initialized = 0;
    if (life.finalize_site) {
        rk_report(call, NULL,
                  (RkTraceMistake){RK_PROBLEM_AFTER_FINALIZE, .other_site = life.finalize_site});
    } else if (rk_mpi.initialized(&is_initialized) == 0 && !is_initialized) {
        rk_report(call, NULL, (RkTraceMistake){RK_PROBLEM_BEFORE_INIT});
    }
}

bool rk_lifetime_enter(RkMpiCall *call)
{
    RkFamily family = call->row->family;
    life.n_inside += !call->outer;
    if (family == RK_FAMILY_SESSION_INIT) {
        life.has_session = true;
        rk_trace_step(RK_TRACE_NOT_ALONE, 0, 0, 0);
    }
    if (family == RK_FAMILY_INIT && life.init_site) {
        rk_report(call, NULL,
                  (RkTraceMistake){RK_PROBLEM_INIT_TWICE, .other_site = life.init_site});
    } else if (family == RK_FAMILY_INIT) {
        call->leave = leave_init;
    }
    if (family == RK_FAMILY_INIT || family == RK_FAMILY_ABORT) {
        return false;
    }
    if (!life.init_site || life.finalize_site) {
        if (!life.has_session && !call->outer &&
            !rk_function_is(call->function, "Errhandler_free")) {
            check_early_call(call);
        }
        if (life.has_session && call->function->communicates && !life.has_missed_session) {
            life.has_missed_session = true;
            rk_trace_step(RK_TRACE_SESSION, 0, 0, 0);
        }
        return false;
    }
    // A session has a thread level of its own.
    if (!life.has_session) {
        check_thread(call);
    }
    if (family == RK_FAMILY_FINALIZE) {
        enter_finalize(call);
    }
    return true;
}

void rk_lifetime_leave(const RkMpiCall *call)
{
    life.n_inside -= !call->outer;
}

bool rk_lifetime_is_concurrent(void)
{
    return life.n_inside > 1;
}

void rk_lifetime_exit(void)
{
    if (life.init_site && !life.n_inside) {
        rk_trace_step(RK_TRACE_EXITED, 0, 0, life.init_site);
    }
}
