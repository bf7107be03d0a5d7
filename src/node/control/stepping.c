#include "node/control/stepping.h"
#include "node/backend/value_ops.h"

#include "common/base/scoped.h"
#include "common/rank_interface/python_hook.h"
#include "node/backend/gpu.h"
#include "node/backend/libraries.h"
#include "node/control/filter_block.h"
#include "node/control/frame_selection.h"
#include "node/control/python_frames.h"
#include "node/control/python_link.h"
#include "node/control/smart_step.h"
#include "node/control/step_guard.h"
#include "node/control/step_loops.h"
#include "node/control/step_search.h"
#include "node/control/step_traps.h"

// How long a step runs before the rank's other threads are resumed too. Most steps end sooner,
// which saves starting and stopping them.
#define LONE_STEP_US (250 * G_TIME_SPAN_MILLISECOND)

typedef struct {
    RkStepMachine machine;
    uint64_t start_pc;           // Of an until.
    char *target;                // Of the user's request, or NULL.
    char *returned;              // The value to show at the end of the step, or NULL.
    RkContent *returned_content; // Of that, if it is cut short.
    RkStopReason halt_reason;
    RkAbortCause abort_cause;
    int64_t others_due_us;
} Stepping;

static void forget_returned(Stepping *stepping)
{
    g_clear_pointer(&stepping->returned, g_free);
    rk_schema_free(&rk_content_schema, g_steal_pointer(&stepping->returned_content));
}

static void stepping_clear(void *data)
{
    Stepping *stepping = data;
    g_clear_pointer(&stepping->target, g_free);
    forget_returned(stepping);
}

static Stepping *stepping_of(const RkInferior *inferior)
{
    static const RkInferiorPart part = {sizeof(Stepping), stepping_clear};
    return rk_inferior_part(inferior, &part);
}

static RkStepAction advance(const RkInferior *inferior, RkStepEvent event)
{
    return rk_step_machine_advance(&stepping_of(inferior)->machine, &event);
}

// A request that is too long for the hook would be lost, and the step with it.
static char *list_frameworks(RkInferior *inferior)
{
    g_autofree char *folders = rk_python_takes_requests(inferior)
                                   ? rk_own_code_join_frameworks(inferior, RK_PYTHON_FIELD)
                                   : NULL;
    return folders && strlen(folders) < RK_PYTHON_TEXT_BYTES / 2 ? g_steal_pointer(&folders) : NULL;
}

static void instruct_hook(RkInferior *inferior, RkHookOrder order)
{
    static const char *const verbs[] = {[RK_HOOK_IDLE] = "continue",
                                        [RK_HOOK_STOP_ON_RETURN] = "back",
                                        [RK_HOOK_STOP_ANYWHERE] = "step"};
    if (order != RK_HOOK_UNCHANGED) {
        g_autofree char *frameworks = order == RK_HOOK_IDLE ? NULL : list_frameworks(inferior);
        rk_python_request(inferior, order == RK_HOOK_IDLE ? 0 : inferior->thread,
                          (RkPythonRequest){verbs[order], .frameworks = frameworks});
    }
}

// @action is RUN or FINISH.
static RkResumeOrder make_order(RkInferior *inferior, RkStepAction action)
{
    const Stepping *stepping = stepping_of(inferior);
    if (action.kind == RK_STEP_DO_FINISH) {
        return (RkResumeOrder){inferior, RK_RESUME_FINISH, action.level};
    }
    if (stepping->machine.state == RK_STEP_STATE_INWARDS) {
        return (RkResumeOrder){inferior, RK_RESUME_STEP, action.level, RK_LINELESS_ENTER};
    }
    return (RkResumeOrder){inferior, stepping->machine.verb, action.level,
                           .target = stepping->target};
}

static RkResumeOrder begin_in_python(RkInferior *inferior)
{
    const Stepping *stepping = stepping_of(inferior);
    RkResumeVerb verb = stepping->machine.verb;
    const RkStatement *statement =
        rk_smart_step_begin_in_python(inferior, verb == RK_RESUME_STEP, stepping->target);
    g_autofree char *frameworks = verb == RK_RESUME_STEP ? list_frameworks(inferior) : NULL;
    rk_python_request(
        inferior, inferior->thread,
        (RkPythonRequest){stepping->machine.is_plain ? "plain" : rk_resume_verb_enum.values[verb],
                          stepping->target, inferior->python_level,
                          verb == RK_RESUME_UNTIL ? 0 : statement->first_line, statement->last_line,
                          frameworks});
    // The hook cannot see a return into native code, so the debugger runs `finish` to that caller.
    int caller = rk_python_find_native_caller(inferior);
    return caller > 0 ? (RkResumeOrder){inferior, RK_RESUME_FINISH, caller - 1}
                      : (RkResumeOrder){inferior, RK_RESUME_CONTINUE};
}

// Tests whether the step ends where it leaves its line, whatever that calls.
static bool passes_line(const RkStepMachine *machine)
{
    return machine->verb == RK_RESUME_NEXT ||
           (machine->verb == RK_RESUME_UNTIL && !machine->has_target);
}

static RkResumeOrder begin_in_native_code(RkInferior *inferior, RkStepAction action)
{
    const Stepping *stepping = stepping_of(inferior);
    instruct_hook(inferior, action.hook);
    RkResumeOrder order = make_order(inferior, action);
    RkResumeVerb verb = stepping->machine.verb;
    if (rk_resume_verb_is_step(verb) && verb != RK_RESUME_STEPI && !rk_gpu_has_focus(inferior)) {
        rk_step_traps_watch_handlers(inferior, inferior->frame);
    }
    bool searches = stepping->machine.state == RK_STEP_STATE_INWARDS;
    if ((searches || passes_line(&stepping->machine)) && inferior->place.line &&
        !inferior->backend->gpu) {
        rk_step_loops_begin(inferior);
    }
    if (searches) {
        rk_smart_step_begin(inferior, stepping->target);
    } else {
        order.measures_depth = rk_step_machine_has_step(&stepping->machine);
    }
    return order;
}

// @event is RESUME or REPEAT.
static RkResumeOrder begin(RkInferior *inferior, RkResumeVerb verb, RkStepEvent event)
{
    // A stop in a function that the user has called since is of no interest any more.
    RkInferiorThread *thread = rk_inferior_find_thread(inferior, inferior->thread);
    if (thread) {
        rk_stop_event_free(rk_thread_take_event(thread));
    }
    rk_search_end(inferior);
    rk_step_loops_end(inferior);
    forget_returned(stepping_of(inferior));
    rk_python_state(inferior)->held_thread = 0;

    bool is_python = rk_frame_is_python(&inferior->place);
    event.site = (RkStepSite){
        .level = inferior->frame,
        .is_python = is_python,
        .has_line = inferior->place.line != 0,
        .is_on_gpu = rk_gpu_has_focus(inferior),
        .is_chosen = inferior->is_frame_chosen,
        .has_called_python =
            rk_resume_verb_is_step(verb) && !is_python && rk_python_is_further_in(inferior),
    };
    if (verb == RK_RESUME_UNTIL && !is_python) {
        g_autoptr(RkNativeStack) stack = rk_native_stack_read(inferior);
        stepping_of(inferior)->start_pc = rk_native_stack_at(stack, inferior->frame)->address;
    }
    RkStepAction action = advance(inferior, event);
    RkResumeOrder order = action.kind == RK_STEP_DO_RUN_PYTHON
                              ? begin_in_python(inferior)
                              : begin_in_native_code(inferior, action);
    order.is_first = true;
    rk_step_guard_begin(&order, verb == RK_RESUME_STEP);
    return order;
}

RkResumeOrder rk_stepping_begin(RkInferior *inferior, const RkResume *request)
{
    Stepping *stepping = stepping_of(inferior);
    stepping_clear(stepping);
    stepping->target = g_strdup(request->target);
    stepping->others_due_us =
        rk_resume_verb_takes_count(request->verb) ? g_get_monotonic_time() + LONE_STEP_US : 0;
    return begin(inferior, request->verb, (RkStepEvent){RK_STEP_ON_RESUME, request});
}

void rk_stepping_end(RkInferior *inferior)
{
    rk_search_end(inferior);
    rk_step_loops_end(inferior);
    stepping_clear(stepping_of(inferior));
    stepping_of(inferior)->others_due_us = 0;
    advance(inferior, (RkStepEvent){RK_STEP_ON_STOPPED});
}

void rk_stepping_notice_resumption(RkInferior *inferior)
{
    if (inferior->state == RK_RUNNING) {
        advance(inferior, (RkStepEvent){RK_STEP_ON_RESUMED_ELSEWHERE});
    }
}

void rk_stepping_halt(RkInferior *inferior, RkStopReason reason, bool keeps_thread)
{
    rk_stepping_notice_resumption(inferior);
    RkStepEvent event = {RK_STEP_ON_HALT, .keeps_thread = keeps_thread};
    if (inferior->state == RK_RUNNING && advance(inferior, event).kind == RK_STEP_DO_INTERRUPT) {
        stepping_of(inferior)->halt_reason = reason;
        rk_filter_block_note_traces_taken(inferior);
        inferior->backend->run->interrupt(inferior);
    }
}

void rk_stepping_halt_for_abort(RkInferior *inferior, RkAbortCause cause)
{
    stepping_of(inferior)->abort_cause = cause;
    rk_stepping_halt(inferior, RK_STOP_ABORT, true);
}

bool rk_stepping_has_step(const RkInferior *inferior)
{
    return inferior->state == RK_RUNNING &&
           rk_step_machine_has_step(&stepping_of(inferior)->machine);
}

bool rk_stepping_is_halting(const RkInferior *inferior)
{
    return stepping_of(inferior)->machine.state == RK_STEP_STATE_HALTING;
}

bool rk_stepping_holds_others(const RkInferior *inferior)
{
    return rk_stepping_has_step(inferior) && stepping_of(inferior)->machine.holds_others;
}

int64_t rk_stepping_others_due_us(const RkInferior *inferior)
{
    const Stepping *stepping = stepping_of(inferior);
    bool is_unnoticed = stepping->machine.state == RK_STEP_STATE_STOPPED;
    return inferior->state == RK_RUNNING && (is_unnoticed || stepping->machine.holds_others)
               ? stepping->others_due_us
               : INT64_MAX;
}

void rk_stepping_resume_others(RkInferior *inferior)
{
    rk_stepping_notice_resumption(inferior);
    if (g_get_monotonic_time() < rk_stepping_others_due_us(inferior)) {
        return;
    }
    RK_FOREACH_VALUE (const RkInferiorThread, thread, inferior->threads) {
        if (!thread->is_running && !thread->event) {
            inferior->backend->run->continue_thread(inferior, thread->id);
        }
    }
    advance(inferior, (RkStepEvent){RK_STEP_ON_OTHERS_RESUMED});
}

// One stop of a thread, while the machine decides about it.
typedef struct {
    RkInferior *inferior;
    int thread;
    const RkStopEvent *event; // NULL for a report of Python's hook.
    RkStopDecision *decision;
    RkStepState state; // The machine's, when the thread stopped.
    bool ends_loop;    // The thread has run to the exits of its line; see step_loops.h.
} ThreadStop;

// Returns the level of the frame in which the step began, or -1 if that has returned.
static int find_origin_level(RkInferior *inferior, const RkNativeStack *stack)
{
    int count = (int)stack->frames->len, depth = inferior->backend->run->depth_at_resume(inferior);
    int exact = depth >= 0 ? count - depth + inferior->frame : -1;
    if (exact >= 0 &&
        rk_frame_is_in_selected_function(inferior, rk_native_stack_at(stack, exact))) {
        return exact;
    }
    // The depth is wrong if it was counted without the symbols of a library on the stack.
    for (int level = 0; level < count; level++) {
        if (rk_frame_is_on_selected_line(inferior, rk_native_stack_at(stack, level))) {
            return level;
        }
    }
    return -1;
}

static RkStepEvent find_origin(const ThreadStop *stop)
{
    RkInferior *inferior = stop->inferior;
    g_autoptr(RkNativeStack) stack = rk_native_stack_read(inferior);
    int level = find_origin_level(inferior, stack);
    const RkNativeFrame *innermost = rk_native_stack_at(stack, 0),
                        *origin = rk_native_stack_at(stack, MAX(level, 0));
    // At a breakpoint, gdb shows the inlined calls with which the next line begins.
    if (stop->ends_loop && level > 0 && origin->address == innermost->address &&
        !rk_frame_is_on_selected_line(inferior, origin)) {
        return (RkStepEvent){rk_search_arrive(inferior, origin, stop->decision)};
    }
    bool is_in_users_code = rk_native_frame_is_users(inferior, innermost);
    stop->decision->frame = stop->thread == inferior->thread && is_in_users_code
                                ? RK_SHOW_EVENT_FRAME
                                : RK_SHOW_USERS_FRAME;
    bool is_on_same_line = rk_frame_is_on_selected_line(inferior, innermost);
    bool is_past_start = !is_on_same_line && innermost->address > stepping_of(inferior)->start_pc;
    return (RkStepEvent){RK_STEP_ON_ORIGIN_FOUND,
                         .origin = {level, is_in_users_code, is_on_same_line, is_past_start}};
}

static void repeat(const ThreadStop *stop)
{
    RkInferior *inferior = stop->inferior;
    if (stop->decision->frame != RK_SHOW_SELECTED_FRAME) {
        rk_frame_select(inferior, &stop->event->frame);
    }
    RkResumeOrder order =
        begin(inferior, stepping_of(inferior)->machine.verb, (RkStepEvent){RK_STEP_ON_REPEAT});
    inferior->backend->run->resume_at_once(&order);
}

static void report_halt(const ThreadStop *stop)
{
    const RkInferior *inferior = stop->inferior;
    const Stepping *stepping = stepping_of(inferior);
    const RkInferiorThread *kept =
        stepping->machine.keeps_thread ? rk_inferior_find_thread(inferior, inferior->thread) : NULL;
    const RkInferiorThread *shown =
        kept ? kept : &g_array_index(inferior->threads, RkInferiorThread, 0);
    if (!shown->is_running) {
        rk_stop_decision_clear(stop->decision);
        *stop->decision = (RkStopDecision){
            true, shown->id, .stop = {stepping->halt_reason, .abort_cause = stepping->abort_cause}};
    }
}

static void report_end_of_step(const ThreadStop *stop)
{
    stop->decision->stops = true;
    if (!stop->decision->stop.returned) {
        stop->decision->stop.returned = g_steal_pointer(&stepping_of(stop->inferior)->returned);
        stop->decision->stop.returned_content =
            g_steal_pointer(&stepping_of(stop->inferior)->returned_content);
    }
}

static void keep_returned_value(const ThreadStop *stop)
{
    Stepping *stepping = stepping_of(stop->inferior);
    if (stop->event->returned) {
        stop->inferior->backend->run->record_returned(stop->inferior, stop->event);
        forget_returned(stepping);
        stepping->returned = g_strdup(stop->event->returned);
        stepping->returned_content = stop->inferior->backend->value->read_returned_content(
            stop->inferior, stop->thread, stop->event->returned_variable, &stepping->returned);
    }
}

// Carries out @action. Returns whether that has an outcome for the machine, and then sets @answer.
static bool carry_out(const ThreadStop *stop, RkStepAction action, RkStepEvent *answer)
{
    RkInferior *inferior = stop->inferior;
    const RkRunOps *run = inferior->backend->run;
    switch (action.kind) {
    case RK_STEP_DO_FIND_ORIGIN:
        *answer = find_origin(stop);
        return true;
    case RK_STEP_DO_SEARCH:
        answer->kind = rk_smart_step_search(inferior, stop->state, stop->event, stop->decision);
        return true;
    case RK_STEP_DO_LEAVE_GLUE:
        answer->kind = rk_smart_step_leave_glue(inferior, &stop->event->frame);
        return true;
    case RK_STEP_DO_FOLLOW_THREAD:
        return rk_search_follow(inferior, stop->thread, stop->event, stop->decision, &answer->kind);
    case RK_STEP_DO_ENTER_EXTENSION:
        answer->kind = rk_search_enter_extension(inferior);
        return true;
    case RK_STEP_DO_RUN:
    case RK_STEP_DO_FINISH: {
        RkResumeOrder order = make_order(inferior, action);
        run->resume_at_once(&order);
        return false;
    }
    case RK_STEP_DO_CONTINUE_THREAD:
        run->continue_thread(inferior, stop->thread);
        return false;
    case RK_STEP_DO_CONTINUE_SELECTED:
        // The hook's last order was for the thread that the step has left.
        instruct_hook(inferior,
                      rk_search_of(inferior)->has_gone_back ? RK_HOOK_STOP_ON_RETURN : action.hook);
        run->continue_thread(inferior, inferior->thread);
        return false;
    case RK_STEP_DO_REPEAT:
        repeat(stop);
        return false;
    case RK_STEP_DO_STOP:
        report_end_of_step(stop);
        return false;
    case RK_STEP_DO_STOP_HALTED:
        report_halt(stop);
        return false;
    default:
        return false;
    }
}

// Resumes a `next` or an `until` that was interrupted in a loop. Returns whether it has.
static bool run_loop(const ThreadStop *stop)
{
    const RkFrame *place = &stop->inferior->place;
    return (stop->state == RK_STEP_STATE_NATIVE || stop->state == RK_STEP_STATE_RETURNING) &&
           passes_line(&stepping_of(stop->inferior)->machine) &&
           rk_step_loops_run(stop->inferior, stop->event->frame.address,
                             &(RkLineRange){place->file, place->line, place->line});
}

static void decide(ThreadStop stop, RkStepEvent event)
{
    RkInferior *inferior = stop.inferior;
    stop.state = stepping_of(inferior)->machine.state;
    event.is_selected = stop.thread == inferior->thread;
    if (stop.event && event.is_selected) {
        stop.ends_loop = rk_step_loops_take_stop(inferior);
        event.kind = stop.ends_loop ? RK_STEP_ON_UNWANTED_STOP : event.kind;
        bool has_ended = event.kind == RK_STEP_ON_STEP_ENDED && stop.state == RK_STEP_STATE_NATIVE;
        if (!has_ended && run_loop(&stop)) {
            return;
        }
    }
    event.stops_all = inferior->backend->traits.is_all_stop;
    if (stop.event) {
        event.has_returned =
            stop.event->kind == RK_EVENT_RETURNED || stop.event->kind == RK_EVENT_UNEXPLAINED;
        event.is_at_entry = rk_step_traps_find_entry(inferior, stop.event) != NULL;
    }
    RkStepAction action;
    do {
        action = advance(inferior, event);
        if (action.reports_value && stop.event) {
            keep_returned_value(&stop);
        }
    } while (carry_out(&stop, action, &event));
}

void rk_stepping_take_unwanted_stop(RkInferior *inferior, int thread, const RkStopEvent *event,
                                    RkStopDecision *decision)
{
    decision->thread = inferior->thread;
    decision->frame = RK_SHOW_USERS_FRAME;
    decide((ThreadStop){inferior, thread, event, decision},
           (RkStepEvent){RK_STEP_ON_UNWANTED_STOP});
}

void rk_stepping_take_end_of_step(RkInferior *inferior, int thread, const RkStopEvent *event,
                                  RkStopDecision *decision)
{
    const RkLibrary *library = rk_library_at(inferior, event->frame.address);
    bool lacks_symbols = library && !library->has_symbols && !library->unwound.symbols;
    bool has_left_python = stepping_of(inferior)->machine.state == RK_STEP_STATE_IN_PYTHON;
    decision->thread = thread;
    decision->frame = lacks_symbols || has_left_python ? RK_SHOW_USERS_FRAME : RK_SHOW_EVENT_FRAME;
    decide((ThreadStop){inferior, thread, event, decision},
           (RkStepEvent){RK_STEP_ON_STEP_ENDED, .lacks_symbols = lacks_symbols});
}

void rk_stepping_take_python_report(RkInferior *inferior, int thread, bool has_arrived,
                                    bool is_at_extension, RkStopDecision *decision)
{
    decision->thread = thread;
    decision->frame = RK_SHOW_SELECTED_FRAME;
    if (has_arrived && !decision->stop.returned) {
        rk_search_remark_in_python(inferior, &decision->stop.remark);
    }
    decide((ThreadStop){inferior, thread, NULL, decision},
           (RkStepEvent){RK_STEP_ON_PYTHON_REPORT, .is_at_extension = is_at_extension,
                         .has_arrived = has_arrived});
}
uint64_t start_pc; // Of an until.
