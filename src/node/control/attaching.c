#include "node/control/attaching.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/rank_interface/link.h"
#include "node/backend/inspect_ops.h"
#include "node/backend/run_ops.h"
#include "node/control/breakpoints.h"
#include "node/control/python_link.h"
#include "node/control/python_orders.h"
#include "node/control/workers.h"
#include "node/target/obstacle.h"

#include <signal.h>
#include <sys/socket.h>

typedef struct {
    // Rankle launched the rank and has yet to arrange its first stop; stays set if no start
    // breakpoint could be placed.
    bool is_starting;
    RkStop *reason; // Or NULL.
    pid_t first_tid;
} Attaching;

static void attaching_clear(void *attaching)
{
    rk_schema_free(&rk_stop_schema, ((Attaching *)attaching)->reason);
}

static Attaching *attaching_of(const RkInferior *inferior)
{
    static const RkInferiorPart part = {sizeof(Attaching), attaching_clear};
    return rk_inferior_part(inferior, &part);
}

void rk_attaching_set_launched(RkInferior *inferior, uint64_t python_hook)
{
    attaching_of(inferior)->is_starting = inferior->is_launched = true;
    rk_python_state(inferior)->hook = python_hook;
}

void rk_attaching_set_reason(RkInferior *inferior, const RkStop *reason, pid_t tid)
{
    Attaching *attaching = attaching_of(inferior);
    attaching_clear(attaching);
    attaching->reason = rk_schema_copy(&rk_stop_schema, reason);
    attaching->first_tid = tid;
}

bool rk_attaching_is_over(const RkInferior *inferior)
{
    return inferior->state == RK_ATTACHING &&
           inferior->backend->run->attach_status(inferior, NULL) != RK_ATTACH_PENDING;
}

// Returns false if the start has no symbol.
static bool prepare_start(RkInferior *inferior)
{
    if (rk_text_matches(rk_text_basename(inferior->instance->program), "python*") &&
        rk_python_request(inferior, 0, (RkPythonRequest){"start"})) {
        return true;
    }
    bool has_breakpoint = rk_breakpoint_add_start(inferior);
    attaching_of(inferior)->is_starting = !has_breakpoint;
    return has_breakpoint;
}

static void stop_here(RkInferior *inferior, int first_thread, RkStopDecision *decision)
{
    Attaching *attaching = attaching_of(inferior);
    int thread =
        inferior->backend->inspect->find_thread(inferior, attaching->first_tid, first_thread);
    *decision = (RkStopDecision){true, thread};
    if (attaching->reason) {
        g_autofree RkStop *reason = g_steal_pointer(&attaching->reason);
        decision->stop = *reason;
    } else {
        decision->stop.reason = attaching->is_starting ? RK_STOP_BEFORE_START : RK_STOP_ATTACH;
    }
}

void rk_attaching_decide(RkInferior *inferior, RkStopDecision *decision)
{
    const char *error = NULL;
    RkAttachStatus status = inferior->backend->run->attach_status(inferior, &error);
    inferior->backend->run->accept_attach(inferior);
    if (status != RK_ATTACH_DONE) {
        error = status == RK_ATTACH_DENIED ? rk_obstacle_from_refusal(inferior->pid).reason : error;
        rk_inferior_set_ended(inferior, &(RkEnd){RK_END_CANNOT_ATTACH, .detail = (char *)error});
        return;
    }
    int first_thread = g_array_index(inferior->threads, RkInferiorThread, 0).id;
    rk_python_connect(inferior, rk_python_state(inferior)->hook);
    if (rk_inferior_is_worker(inferior)) {
        rk_workers_prepare(inferior);
    } else if (attaching_of(inferior)->is_starting ? !prepare_start(inferior)
                                                   : !rk_python_awaits_debugger(inferior)) {
        stop_here(inferior, first_thread, decision);
        return;
    }
    // No state change is sent until the rank first stops. The rank may have ended while we waited
    // for gdb, so only ATTACHING is overwritten.
    if (inferior->state == RK_ATTACHING) {
        rk_inferior_set_state_unreported(inferior, RK_RUNNING);
    }
}

void rk_attaching_end(RkInferior *inferior)
{
    // The run handed this process over under SIGSTOP. Without SIGCONT it would stop again when gdb
    // detaches.
    if (attaching_of(inferior)->first_tid && !inferior->instance->has_cores &&
        inferior->state != RK_LOST) {
        rk_inferior_kill(inferior, SIGCONT);
        inferior->was_stopped = false;
    }
    if (inferior->held_call >= 0) {
        send(inferior->held_call, &(char){RK_LINK_DEBUG}, 1, MSG_DONTWAIT | MSG_NOSIGNAL);
        rk_close(&inferior->held_call);
    }
    inferior->backend->run->end_attach(inferior);
}

void rk_attaching_take_new_program(RkInferior *inferior, uint64_t python_hook)
{
    rk_python_connect(inferior, python_hook);
    rk_python_send_orders(inferior);
    if (attaching_of(inferior)->is_starting) {
        rk_python_request(inferior, 0, (RkPythonRequest){"start"});
    }
}

bool rk_attaching_reach_start(RkInferior *inferior)
{
    Attaching *attaching = attaching_of(inferior);
    bool was_starting = attaching->is_starting;
    attaching->is_starting = false;
    return was_starting;
}
