#include "node/control/smart_step.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/backend/libraries.h"
#include "node/backend/run_ops.h"
#include "node/control/line_calls.h"
#include "node/control/python_frames.h"
#include "node/control/python_link.h"
#include "node/control/step_loops.h"
#include "node/control/step_search.h"
#include "node/control/step_threads.h"
#include "node/control/step_traps.h"
#include "node/control/user_libraries.h"
#include "node/runtimes/frame_roles.h"
#include "node/runtimes/incidental_calls.h"
#include "node/symbols/names.h"

enum {
    // After this many stops the rest of the line is run as by `next`, and the traps alone catch its
    // calls. It may be a loop, or have much of a framework inlined into it.
    MAX_STOPS = 24,
    // The traps cannot tell one of the line's calls from another.
    MAX_STOPS_FOR_NAME = 400,
};

// One stop of a search.
typedef struct {
    RkInferior *inferior;
    RkSearch *search;
    const RkStopEvent *event;
    RkStopDecision *decision;
    const RkNativeStack *stack;
    size_t count;    // Of its frames.
    bool is_leaving; // The search goes outwards, out of glue.
} SearchStop;

static RkFrame frame_at(const RkNativeStack *stack, size_t level)
{
    return rk_frame_from_native(stack->inferior, rk_native_stack_at(stack, level));
}

static void set_origin(RkSearch *search, const RkNativeStack *stack, size_t level)
{
    rk_statement_clear(&search->statement);
    search->origin = frame_at(stack, level);
    search->origin_address = rk_native_stack_at(stack, level)->address;
    search->statement = rk_calls_read(stack->inferior, &search->origin);
    search->depth = stack->frames->len - level;
    uint64_t last = rk_native_stack_at(stack, stack->frames->len - 1)->address;
    const RkLibrary *library = rk_library_at(stack->inferior, last);
    search->last_address = library && !library->has_symbols ? last : 0;
}

void rk_smart_step_begin(RkInferior *inferior, const char *name)
{
    g_autoptr(RkNativeStack) stack =
        rk_native_stack_read_as((RkNativeStack){inferior, .ends_without_symbols = true});
    RkSearch *search = rk_search_start(inferior);
    size_t level = inferior->is_frame_chosen ? inferior->frame : 0;
    set_origin(search, stack, level);
    search->choice = rk_call_choose(inferior, &search->statement, name ? name : "");
    // A name that is written in the line means that call, and not one further in.
    if (name && !search->choice.is_written) {
        rk_search_watch(inferior, RK_WATCH_NAME);
    } else if (level > 0 && !name) {
        // The line is in a library already, which may yet call the user's code.
        search->is_in_library = true;
        rk_search_watch(inferior, RK_WATCH_ALL);
    }
    if (search->watch != RK_WATCH_NOTHING) {
        rk_step_traps_pass(inferior, rk_native_stack_at(stack, 0)->address);
    }
}

const RkStatement *rk_smart_step_begin_in_python(RkInferior *inferior, bool enters,
                                                 const char *name)
{
    RkSearch *search = rk_search_start(inferior);
    search->origin = inferior->place;
    search->statement = rk_calls_read(inferior, &search->origin);
    // Python may know a native function by another name than it has in its source.
    search->choice.name = name && !rk_call_is_alone(&search->statement, name) ? name : NULL;
    if (enters) {
        rk_search_watch(inferior, search->choice.name ? RK_WATCH_NAME : RK_WATCH_ALL);
    }
    return &search->statement;
}

static RkStepEventKind arrive(const SearchStop *stop, size_t level)
{
    return rk_search_arrive(stop->inferior, rk_native_stack_at(stop->stack, level), stop->decision);
}

static RkStepEventKind resume(const SearchStop *stop, RkResumeVerb verb, size_t level,
                              RkLinelessCode lineless)
{
    return rk_search_try_resume((RkResumeOrder){stop->inferior, verb, (int)level, lineless})
               ? RK_STEP_ON_SEARCH_RESUMED
               : arrive(stop, 0);
}

static RkStepEventKind finish(const SearchStop *stop, size_t level)
{
    return resume(stop, RK_RESUME_FINISH, level, RK_LINELESS_SKIP);
}

// The function that a framework's macro defines stands on a line of the user's, but is glue.
static bool is_written_by_user(RkInferior *inferior, const RkNativeFrame *native)
{
    RkFrame frame = rk_frame_from_native(inferior, native);
    return rk_own_code_has_frame(inferior, &frame) &&
           !rk_calls_is_in_macro_function(inferior, &frame, native->address - (native->level > 0));
}

// Returns the level of the first user frame from @level on; -1 if a Python frame comes first; the
// number of frames if there is neither. This runs at every stop of a step, so it does not read an
// RkMixedStack, which is slow.
static int find_step_goal(const RkNativeStack *stack, int level)
{
    int python =
        rk_python_takes_requests(stack->inferior) ? rk_native_stack_find_python(stack) : -1;
    for (; level < (int)stack->frames->len && level != python; level++) {
        if (is_written_by_user(stack->inferior, rk_native_stack_at(stack, level))) {
            return level;
        }
    }
    return level == python ? -1 : level;
}

// The selected thread has none of the user's frames left on its @stack. If it has worked for
// another thread, the step goes on outwards in that. Returns ARRIVED otherwise.
static RkStepEventKind go_back(const RkNativeStack *stack)
{
    RkInferior *inferior = stack->inferior;
    int level, worker = inferior->thread;
    g_autoptr(RkNativeStack) waiting = rk_step_threads_find_waiting(stack, &level);
    int goal = waiting ? find_step_goal(waiting, level) : 0;
    if (goal == 0 || goal == (int)waiting->frames->len) {
        return RK_STEP_ON_SEARCH_ARRIVED;
    }
    inferior->thread = waiting->thread;
    if (goal > 0 && !rk_search_try_resume((RkResumeOrder){inferior, RK_RESUME_FINISH, goal - 1})) {
        inferior->thread = worker;
        return RK_STEP_ON_SEARCH_ARRIVED;
    }
    rk_step_loops_end(inferior);
    rk_search_end(inferior);
    RkSearch *search = rk_search_start(inferior);
    search->has_gone_back = true;
    rk_search_set_remark(search, (RkStepRemark){RK_REMARK_OTHER_THREAD});
    inferior->backend->run->continue_thread(inferior, worker);
    return goal > 0 ? RK_STEP_ON_SEARCH_RESUMED : RK_STEP_ON_SEARCH_REACHED_PYTHON;
}

RkStepEventKind rk_smart_step_leave_glue(RkInferior *inferior, const RkNativeFrame *frame)
{
    RkFrame end = rk_frame_from_native(inferior, frame);
    // Stay here if the step did not leave its function, ended in the user's code, or began outside
    // that and has not been cut short by an exception.
    if (end.function == inferior->place.function || is_written_by_user(inferior, frame) ||
        (!rk_own_code_has_frame(inferior, &inferior->place) &&
         !rk_text_matches(rk_name_last(end.function ? end.function : ""), RK_BEGIN_CATCH))) {
        return RK_STEP_ON_SEARCH_ARRIVED;
    }
    g_autoptr(RkNativeStack) stack = rk_native_stack_read(inferior);
    int level = find_step_goal(stack, 0);
    if (level == 0 || level == (int)stack->frames->len) {
        return level == 0 ? RK_STEP_ON_SEARCH_ARRIVED : go_back(stack);
    }
    rk_search_start(inferior);
    if (level < 0) {
        return RK_STEP_ON_SEARCH_REACHED_PYTHON;
    }
    return rk_search_try_resume((RkResumeOrder){inferior, RK_RESUME_FINISH, level - 1})
               ? RK_STEP_ON_SEARCH_RESUMED
               : RK_STEP_ON_SEARCH_ARRIVED;
}

static bool is_past_limit(const RkSearch *search)
{
    return search->n_stops >
           (search->choice.is_written && search->choice.name ? MAX_STOPS_FOR_NAME : MAX_STOPS);
}

// The line has run to its end. A thread that it has started may yet enter the user's code.
static RkStepEventKind end_line(const SearchStop *stop)
{
    RkInferior *inferior = stop->inferior;
    RkInferiorThread *started =
        stop->search->watch == RK_WATCH_NOTHING ? NULL : rk_step_threads_await_started(inferior);
    if (!started) {
        return arrive(stop, 0);
    }
    g_autoptr(RkStopEvent) event = rk_thread_take_event(started);
    rk_search_change_thread(inferior, started->id);
    return rk_search_land(inferior, event, rk_step_traps_find_entry(inferior, event),
                          stop->decision);
}

// The code of an inlined function may be spread over its caller's, so it is never run to its end.
static bool is_inlined(const RkNativeStack *stack, size_t level)
{
    return rk_native_stack_at(stack, level)->address ==
           rk_native_stack_at(stack, level + 1)->address;
}

static void note_lack_of_lines(const SearchStop *stop, const RkFrame *frame, size_t level)
{
    const char *path =
        rk_library_path_at(stop->inferior, rk_native_stack_at(stop->stack, level)->address);
    if (!frame->line && frame->function && !rk_frame_is_runtime(frame) &&
        !rk_path_is_system_or_runtime(path)) {
        rk_search_set_remark(stop->search,
                             (RkStepRemark){RK_REMARK_NO_LINE_TABLES,
                                            g_strdup(rk_name_shorten(frame->function)),
                                            frame->module});
    }
}

typedef enum {
    CALLEE_GOAL,
    CALLEE_LIBRARY,  // It is run to its end, unless it enters the user's code.
    CALLEE_UNWANTED, // It is run to its end, whatever it calls.
} Callee;

// Judges @frame at @level, which the origin has called, perhaps through inlined library code.
static Callee judge_callee(const SearchStop *stop, size_t level, const RkFrame *frame)
{
    RkSearch *search = stop->search;
    bool is_direct = stop->count - level == search->depth + 1;
    bool is_own = is_direct ? rk_own_code_has_callee(stop->inferior, frame)
                            : rk_own_code_has_frame(stop->inferior, frame);
    if (search->choice.name) {
        // Only the event's frame says which object a method was called for.
        const RkNativeFrame *native =
            level ? rk_native_stack_at(stop->stack, level) : &stop->event->frame;
        if (!is_direct || !rk_call_choice_matches(&search->choice, native)) {
            return search->watch == RK_WATCH_NAME ? CALLEE_LIBRARY : CALLEE_UNWANTED;
        }
        // The user has named it, so it is entered even if it is a library's. But the name of a
        // function object stands for the function that it holds.
        search->choice.name = NULL;
        is_own |= frame->line && !rk_function_is_call_operator(frame->function) &&
                  !rk_text_matches(frame->module,
                                   "librankle-preload.* librankle-python.* librankle-heap.*");
    } else if (is_own && frame->function &&
               rk_step_is_incidental(frame->function, &search->statement)) {
        return CALLEE_UNWANTED;
    }
    note_lack_of_lines(stop, frame, level);
    return is_own ? CALLEE_GOAL : CALLEE_LIBRARY;
}

static void prepare_to_run(const SearchStop *stop, Callee callee)
{
    RkSearch *search = stop->search;
    search->is_in_library = callee == CALLEE_LIBRARY;
    if (!search->choice.name) {
        rk_search_watch(stop->inferior, search->is_in_library ? RK_WATCH_ALL : RK_WATCH_NOTHING);
    }
}

static RkStepEventKind search_inwards(const SearchStop *stop)
{
    Callee callee = CALLEE_LIBRARY;
    for (size_t level = stop->count - stop->search->depth; level-- > 0;) {
        RkFrame frame = frame_at(stop->stack, level);
        callee = callee == CALLEE_UNWANTED ? callee : judge_callee(stop, level, &frame);
        if (callee == CALLEE_GOAL) {
            return rk_search_reach_goal(stop->inferior, rk_native_stack_at(stop->stack, level),
                                        stop->decision);
        }
        if (!is_inlined(stop->stack, level)) {
            prepare_to_run(stop, callee);
            return finish(stop, level);
        }
    }
    return resume(stop, RK_RESUME_STEP, 0, RK_LINELESS_ENTER);
}

static bool is_in_statement(const SearchStop *stop, const RkFrame *frame)
{
    const RkSearch *search = stop->search;
    if (frame->file != search->origin.file) {
        return frame->line && rk_frame_is_runtime(frame) && !rk_frame_is_runtime(&search->origin);
    }
    return (frame->line >= search->statement.first_line &&
            frame->line <= search->statement.last_line) ||
           rk_call_is_ahead(stop->inferior, rk_native_stack_at(stop->stack, 0)->address, frame,
                            &search->statement);
}

static void watch_rest_of_line(const SearchStop *stop)
{
    RkSearch *search = stop->search;
    if (search->choice.name) {
        rk_search_watch(stop->inferior, RK_WATCH_NAME);
    }
    prepare_to_run(stop, CALLEE_LIBRARY);
    search->runs_rest_of_line = true;
}

static RkStepEventKind run_rest_of_line(const SearchStop *stop)
{
    const RkSearch *search = stop->search;
    watch_rest_of_line(stop);
    return stop->count > search->depth ? finish(stop, stop->count - search->depth - 1)
                                       : resume(stop, RK_RESUME_NEXT, 0, RK_LINELESS_SKIP);
}

static bool run_loop(const SearchStop *stop, uint64_t pc)
{
    RkSearch *search = stop->search;
    watch_rest_of_line(stop);
    search->runs_loop = true;
    return rk_step_loops_run(stop->inferior, pc,
                             &(RkLineRange){search->origin.file, search->statement.first_line,
                                            search->statement.last_line, .ends_at_own_code = true});
}

// gdb's step may return from a function of one line, and enter that again from the caller's line.
// The stack then looks as before, but the thread is back at the function's start.
static bool is_called_again(const SearchStop *stop, uint64_t pc)
{
    uint64_t entry, body;
    RkDebugInfo *info =
        stop->event->kind == RK_EVENT_STEP_ENDED && pc <= stop->search->origin_address
            ? rk_library_find_debug_info(stop->inferior, &pc)
            : NULL;
    return info && rk_debug_info_find_prologue(info, pc, &entry, &body) && pc >= entry &&
           pc <= body;
}

// The origin is on the stack, and is now at @origin.
static RkStepEventKind search_from(const SearchStop *stop, const RkFrame *origin)
{
    const RkSearch *search = stop->search;
    size_t level = stop->count - search->depth;
    uint64_t pc = rk_native_stack_at(stop->stack, 0)->address;
    if (level == 0 && !is_in_statement(stop, origin)) {
        return end_line(stop);
    }
    if (level == 0 && is_called_again(stop, pc)) {
        return arrive(stop, 0);
    }
    // The thread is in the origin's own code, or in what is inlined there.
    if (rk_native_stack_at(stop->stack, level)->address == pc) {
        if (search->runs_loop && !is_in_statement(stop, origin)) {
            return arrive(stop, level);
        }
        if (rk_step_loops_is_seen(stop->inferior) && run_loop(stop, pc)) {
            return RK_STEP_ON_SEARCH_RESUMED;
        }
    }
    return is_past_limit(search) ? run_rest_of_line(stop) : search_inwards(stop);
}

// The native frame where the search began has returned.
static RkStepEventKind search_outwards(const SearchStop *stop)
{
    int level = find_step_goal(stop->stack, 0);
    if (level < 0) {
        if (!stop->is_leaving) {
            prepare_to_run(stop, CALLEE_LIBRARY);
        }
        return RK_STEP_ON_SEARCH_REACHED_PYTHON;
    }
    if (level == 0 || level == (int)stop->count) {
        RkStepEventKind outcome = level == 0 ? RK_STEP_ON_SEARCH_ARRIVED : go_back(stop->stack);
        return outcome == RK_STEP_ON_SEARCH_ARRIVED ? arrive(stop, 0) : outcome;
    }
    if (stop->is_leaving) {
        return finish(stop, level - 1);
    }
    // The glue may call more of the user's code, so the search goes on from the user's caller.
    set_origin(stop->search, stop->stack, level);
    return search_from(stop, &stop->search->origin);
}

static RkStepEventKind judge_stack(const SearchStop *stop)
{
    const RkSearch *search = stop->search;
    RkFrame origin = stop->count >= search->depth
                         ? frame_at(stop->stack, stop->count - search->depth)
                         : (RkFrame){0};
    if (!stop->is_leaving && origin.function == search->origin.function) {
        return search_from(stop, &origin);
    }
    g_autoptr(RkNativeStack) whole =
        search->last_address ? rk_native_stack_read(stop->inferior) : NULL;
    SearchStop outer = *stop;
    outer.stack = whole ? whole : stop->stack;
    outer.count = outer.stack->frames->len;
    return search_outwards(&outer);
}

// A loop at the start of the origin's function jumps back to that function's watched entry.
static bool is_jump_to_entry(RkInferior *inferior, const RkStopEvent *event)
{
    const RkSearch *search = rk_search_of(inferior);
    if (!search->runs_rest_of_line || search->has_changed_thread) {
        return false;
    }
    g_autoptr(RkNativeStack) stack =
        rk_native_stack_read_as((RkNativeStack){inferior, .last_address = search->last_address});
    return stack->frames->len == search->depth && event->frame.function == search->origin.function;
}

RkStepEventKind rk_smart_step_search(RkInferior *inferior, RkStepState state,
                                     const RkStopEvent *event, RkStopDecision *decision)
{
    RkSearch *search = rk_search_of(inferior);
    search->n_stops++;
    const RkFunctionEntry *entered = rk_search_find_entered(inferior, event);
    if (entered && is_jump_to_entry(inferior, event)) {
        rk_step_traps_pass(inferior, event->frame.address);
    } else if (entered) {
        return rk_search_land(inferior, event, entered, decision);
    }
    if (search->has_changed_thread) {
        return rk_search_reach_goal(inferior, &event->frame, decision);
    }
    if (state == RK_STEP_STATE_IN_PYTHON || rk_frame_is_python(&search->origin)) {
        return RK_STEP_ON_SEARCH_REACHED_PYTHON;
    }
    search->is_in_library = false;
    g_autoptr(RkNativeStack) stack =
        rk_native_stack_read_as((RkNativeStack){inferior, .last_address = search->last_address});
    if (stack->frames->len == 0) {
        decision->frame = RK_SHOW_USERS_FRAME;
        return RK_STEP_ON_SEARCH_BLOCKED;
    }
    bool is_leaving = state == RK_STEP_STATE_OUTWARDS || search->has_gone_back;
    return judge_stack(
        &(SearchStop){inferior, search, event, decision, stack, stack->frames->len, is_leaving});
}
