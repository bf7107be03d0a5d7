#include "node/control/reversing.h"

#include "common/base/scoped.h"
#include "node/backend/breakpoint_ops.h"
#include "node/backend/inspect_ops.h"
#include "node/control/frame_selection.h"
#include "node/control/rank_breakpoints.h"
#include "node/control/stepping.h"
#include "node/reverse/stub.h"
#include "node/runtimes/replayed.h"

typedef struct {
    bool is_under_way;
    RkResumeVerb verb;
    uint32_t steps_left; // After the present one.
    uint64_t sp;         // Of the frame in which the present one began.

    // While it leaves a function: the breakpoint at the call, and the caller's stack pointer.
    int breakpoint;
    uint64_t call, caller_sp;
} Reversing;

static Reversing *reversing_of(const RkInferior *inferior)
{
    static const RkInferiorPart part = {sizeof(Reversing)};
    return rk_inferior_part(inferior, &part);
}

// Returns the expression of a watchpoint for which gdb runs one instruction at a time, or NULL.
static char *find_software_watch(const RkInferior *inferior)
{
    RK_FOREACH_VALUE (const RkRankBreakpoint, breakpoint, rk_rank_breakpoints(inferior)) {
        if (rk_breakpoint_kind_is_watchpoint(breakpoint->spec.kind) && !breakpoint->is_disabled &&
            inferior->backend->breakpoint->is_software_watchpoint(inferior,
                                                                  breakpoint->backend_number)) {
            return breakpoint->spec.location;
        }
    }
    return NULL;
}

bool rk_reversing_find_refusal(const RkInferior *inferior, RkResumeVerb verb, RkRunRefusal *refusal)
{
    if (!inferior->backend->traits.has_stub) {
        refusal->kind =
            rk_process_is_replay(inferior->pid) ? RK_RUN_REFUSAL_NO_STUB : RK_RUN_REFUSAL_NO_REPLAY;
        return true;
    }
    if (inferior->history_limit == RK_HISTORY_THREADS) {
        refusal->kind = RK_RUN_REFUSAL_THREADS;
        return true;
    }
    refusal->kind = RK_RUN_REFUSAL_SOFTWARE_WATCH;
    refusal->detail = verb == RK_RESUME_REVERSE_CONTINUE ? find_software_watch(inferior) : NULL;
    return refusal->detail != NULL;
}

static uint64_t read_sp(RkInferior *inferior, int level)
{
    return inferior->backend->inspect->read_stack_pointer(inferior, level);
}

static void forget_call(RkInferior *inferior)
{
    Reversing *reversing = reversing_of(inferior);
    if (reversing->breakpoint) {
        inferior->backend->run->remove_internal_breakpoint(inferior, reversing->breakpoint);
    }
    reversing->breakpoint = 0;
}

// Aims at the call that the frame @level is making. Returns false if there is none, as when the
// function has been inlined.
static bool aim_at_call(RkInferior *inferior, int level)
{
    Reversing *reversing = reversing_of(inferior);
    const RkRunOps *run = inferior->backend->run;
    g_autoptr(RkNativeStack) stack = rk_native_stack_new(inferior, inferior->thread);
    g_autoptr(GPtrArray) only = RK_LIST(stack);
    inferior->backend->inspect->read_frame(only, &level);
    uint64_t address = rk_native_stack_at(stack, 0)->address;
    reversing->caller_sp = address ? read_sp(inferior, level) : 0;
    reversing->call =
        reversing->caller_sp > read_sp(inferior, 0) ? run->find_call(inferior, address) : 0;
    reversing->breakpoint =
        reversing->call
            ? run->insert_stack_breakpoint(inferior, reversing->call, reversing->caller_sp)
            : 0;
    return reversing->breakpoint != 0;
}

// If @level is not 0, the step is from that frame.
static RkResumeOrder make_order(RkInferior *inferior, int level)
{
    Reversing *reversing = reversing_of(inferior);
    RkResumeVerb verb = reversing->verb;
    reversing->sp = verb == RK_RESUME_REVERSE_CONTINUE ? 0 : read_sp(inferior, level);
    if (verb == RK_RESUME_REVERSE_FINISH) {
        bool is_inlined = read_sp(inferior, level + 1) == reversing->sp;
        return !is_inlined && aim_at_call(inferior, level + 1)
                   ? (RkResumeOrder){inferior, RK_RESUME_REVERSE_CONTINUE}
                   : (RkResumeOrder){inferior, verb, level};
    }
    bool leaves = level > 0 && aim_at_call(inferior, level);
    return (RkResumeOrder){inferior, leaves ? RK_RESUME_REVERSE_CONTINUE : verb};
}

static bool is_by_line(RkResumeVerb verb)
{
    return verb == RK_RESUME_REVERSE_NEXT || verb == RK_RESUME_REVERSE_STEP;
}

RkResumeOrder rk_reversing_begin(RkInferior *inferior, const RkResume *request)
{
    RkResumeVerb verb = request->verb;
    *reversing_of(inferior) = (Reversing){true, verb, MAX(request->count, 1) - 1};
    RkInferiorThread *thread = rk_inferior_find_thread(inferior, inferior->thread);
    if (thread) {
        rk_stop_event_free(rk_thread_take_event(thread));
    }
    // A step back enters each function at its end, and needs the symbol to find its beginning.
    if (verb != RK_RESUME_REVERSE_CONTINUE) {
        g_autoptr(GPtrArray) only = RK_LIST(inferior);
        inferior->backend->inspect->read_all_symbols(only);
    }
    bool is_from_frame =
        verb == RK_RESUME_REVERSE_FINISH || (is_by_line(verb) && inferior->is_frame_chosen);
    RkResumeOrder order = make_order(inferior, is_from_frame ? inferior->frame : 0);
    bool has_steps = is_by_line(verb) || order.verb != RK_RESUME_REVERSE_CONTINUE;
    inferior->backend->run->order_stub(inferior,
                                       has_steps ? RK_STUB_READY : RK_STUB_READY_TO_CONTINUE);
    return order;
}

void rk_reversing_end(RkInferior *inferior)
{
    forget_call(inferior);
    reversing_of(inferior)->is_under_way = false;
}

bool rk_reversing_is_under_way(const RkInferior *inferior)
{
    return reversing_of(inferior)->is_under_way;
}

// Returns the level of the innermost of the user's frames that is not below @sp, or 0.
static int find_users_level(RkInferior *inferior, uint64_t sp)
{
    g_autoptr(RkNativeStack) stack = rk_native_stack_read(inferior);
    RK_FOREACH_VALUE (const RkNativeFrame, frame, stack->frames) {
        if (rk_native_frame_is_users(inferior, frame) &&
            (!sp || read_sp(inferior, frame->level) >= sp)) {
            return frame->level;
        }
    }
    return 0;
}

// Returns false if the user's command is over.
static bool choose_next_order(RkInferior *inferior, const RkStopEvent *event, RkResumeOrder *order)
{
    Reversing *reversing = reversing_of(inferior);
    RkResumeVerb verb = reversing->verb;
    *order = (RkResumeOrder){inferior, RK_RESUME_REVERSE_CONTINUE};
    if (verb == RK_RESUME_REVERSE_CONTINUE ||
        (reversing->breakpoint && (event->frame.address != reversing->call ||
                                   read_sp(inferior, 0) < reversing->caller_sp))) {
        return true;
    }
    bool has_left = reversing->breakpoint != 0, is_passed_hit = rk_stop_event_is_hit(event);
    forget_call(inferior);
    if (verb == RK_RESUME_REVERSE_FINISH) {
        return false;
    }
    // A tracepoint or an ignored hit may have broken the step off in a function that it passes.
    bool passes_calls = verb == RK_RESUME_REVERSE_NEXT || verb == RK_RESUME_REVERSE_NEXTI;
    int level = has_left                        ? 0
                : is_passed_hit && passes_calls ? find_users_level(inferior, reversing->sp)
                : is_by_line(verb) && !rk_native_frame_is_users(inferior, &event->frame)
                    ? find_users_level(inferior, 0)
                    : 0;
    if (level > 0 && aim_at_call(inferior, level)) {
        return true;
    }
    bool is_step_over = !has_left || !is_by_line(verb);
    if (is_step_over && reversing->steps_left == 0) {
        return false;
    }
    reversing->steps_left -= is_step_over;
    *order = make_order(inferior, 0);
    return true;
}

bool rk_reversing_take_stop(RkInferior *inferior, const RkStopEvent *event, RkStop *stop)
{
    RkResumeOrder order;
    bool is_halted = rk_stop_event_is_interruption(event) || rk_stepping_is_halting(inferior);
    if (is_halted || !choose_next_order(inferior, event, &order)) {
        stop->reason = is_halted ? RK_STOP_HALT : RK_STOP_STEP;
        return true;
    }
    inferior->backend->run->resume_at_once(&order);
    return false;
}

void rk_reversing_take_start(RkInferior *inferior)
{
    if (inferior->backend->traits.has_stub) {
        inferior->backend->run->order_stub(inferior, RK_STUB_START);
    }
}
