#include "node/control/smart_step.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "node/backend/libraries.h"
#include "node/backend/run_ops.h"
#include "node/control/frame_selection.h"
#include "node/control/line_calls.h"
#include "node/control/python_frames.h"
#include "node/control/python_link.h"
#include "node/control/step_threads.h"
#include "node/control/step_traps.h"
#include "node/runtimes/frame_roles.h"
#include "node/runtimes/incidental_calls.h"
#include "node/symbols/names.h"

#include <string.h>

enum {
    // After this many stops the rest of the line is run as by `next`, and the traps alone catch its
    // calls. It may be a loop, or have much of a framework inlined into it.
    MAX_STOPS = 24,
    // The traps cannot tell one of the line's calls from another.
    MAX_STOPS_FOR_NAME = 400,
};

typedef enum {
    WATCH_NOTHING,
    WATCH_NAME, // The functions that `step NAME` has named.
    WATCH_ALL,
} Watch;

typedef struct {
    RkFrame origin; // Where the step began.
    RkStatement statement;
    RkCallChoice choice;
    size_t depth;          // The number of frames from the origin outwards.
    uint64_t last_address; // Of the outermost of those that are listed, or 0 if all are.
    uint32_t n_stops;
    RkStepRemark remark; // For the end of the step.

    Watch watch;
    bool has_named_entries; // There are functions of that name to be watched.
    bool is_in_library;     // The thread runs to the end of a function that is not the user's.
    bool runs_rest_of_line, has_changed_thread;
    RkEntry inlined; // The entry of inlined code that gdb has yet to show; else zeros.
} Search;

// One stop of a search.
typedef struct {
    RkInferior *inferior;
    Search *search;
    const RkStopEvent *event;
    RkStopDecision *decision;
    const RkNativeStack *stack;
    size_t count;    // Of its frames.
    bool is_leaving; // The search goes outwards, out of glue.
} SearchStop;

static void search_clear(void *data)
{
    Search *search = data;
    rk_statement_clear(&search->statement);
    rk_schema_clear(&rk_step_remark_schema, &search->remark);
    *search = (Search){0};
}

static Search *search_of(const RkInferior *inferior)
{
    static const RkInferiorPart part = {sizeof(Search), search_clear};
    return rk_inferior_part(inferior, &part);
}

void rk_smart_step_end(RkInferior *inferior)
{
    search_clear(search_of(inferior));
    rk_native_frames_set_exact_lines(inferior, false);
    rk_step_traps_clear(inferior);
}

static Search *start_search(RkInferior *inferior)
{
    search_clear(search_of(inferior));
    rk_native_frames_set_exact_lines(inferior, true);
    rk_step_threads_begin(inferior);
    return search_of(inferior);
}

static void set_remark(Search *search, RkStepRemark remark)
{
    rk_schema_clear(&rk_step_remark_schema, &search->remark);
    search->remark = remark;
}

static void watch_entries(RkInferior *inferior, Watch watch)
{
    Search *search = search_of(inferior);
    if (search->watch == watch) {
        return;
    }
    search->watch = watch;
    GArray *entries = watch == WATCH_ALL ? rk_own_code_list_entries(inferior)
                      : watch == WATCH_NAME
                          ? rk_own_code_find_entries(inferior, search->choice.name)
                          : NULL;
    search->has_named_entries |= watch == WATCH_NAME && entries->len > 0;
    if (!rk_step_traps_watch_entries(inferior, entries)) {
        set_remark(search, (RkStepRemark){RK_REMARK_TOO_MANY_FUNCTIONS});
    }
}

static RkStepRemarkKind explain_missed_name(const Search *search)
{
    return search->has_named_entries ? RK_REMARK_NOT_CALLED : RK_REMARK_NOT_FOUND;
}

static void take_remark(Search *search, RkStepRemark *remark)
{
    *remark = search->remark;
    search->remark = (RkStepRemark){RK_REMARK_NONE};
}

void rk_smart_step_remark_in_python(RkInferior *inferior, RkStepRemark *remark)
{
    Search *search = search_of(inferior);
    if (remark->kind == RK_REMARK_NONE) {
        take_remark(search, remark);
    } else {
        remark->kind = explain_missed_name(search);
    }
}

static RkFrame frame_at(const RkNativeStack *stack, size_t level)
{
    return rk_frame_from_native(stack->inferior, rk_native_stack_at(stack, level));
}

static RkNativeStack *read_stack(RkNativeStack wanted)
{
    RkNativeStack *stack = rk_native_stack_new(wanted.inferior, wanted.inferior->thread);
    stack->ends_without_symbols = wanted.ends_without_symbols;
    stack->last_address = wanted.last_address;
    g_autoptr(GPtrArray) only = RK_LIST(stack);
    wanted.inferior->backend->inspect->list_frames(only);
    return stack;
}

static void set_origin(Search *search, const RkNativeStack *stack, size_t level)
{
    rk_statement_clear(&search->statement);
    search->origin = frame_at(stack, level);
    search->statement = rk_calls_read(stack->inferior, &search->origin);
    search->depth = stack->frames->len - level;
    uint64_t last = rk_native_stack_at(stack, stack->frames->len - 1)->address;
    const RkLibrary *library = rk_library_at(stack->inferior, last);
    search->last_address = library && !library->has_symbols ? last : 0;
}

void rk_smart_step_begin(RkInferior *inferior, const char *name)
{
    g_autoptr(RkNativeStack) stack =
        read_stack((RkNativeStack){inferior, .ends_without_symbols = true});
    Search *search = start_search(inferior);
    size_t level = inferior->is_frame_chosen ? inferior->frame : 0;
    set_origin(search, stack, level);
    search->choice = rk_call_choose(inferior, &search->statement, name ? name : "");
    // A name that is written in the line means that call, and not one further in.
    if (name && !search->choice.is_written) {
        watch_entries(inferior, WATCH_NAME);
    } else if (level > 0 && !name) {
        // The line is in a library already, which may yet call the user's code.
        search->is_in_library = true;
        watch_entries(inferior, WATCH_ALL);
    }
    if (search->watch != WATCH_NOTHING) {
        rk_step_traps_pass(inferior, rk_native_stack_at(stack, 0)->address);
    }
}

const RkStatement *rk_smart_step_begin_in_python(RkInferior *inferior, bool enters,
                                                 const char *name)
{
    Search *search = start_search(inferior);
    search->origin = inferior->place;
    search->statement = rk_calls_read(inferior, &search->origin);
    // Python may know a native function by another name than it has in its source.
    search->choice.name = name && !rk_call_is_alone(&search->statement, name) ? name : NULL;
    if (enters) {
        watch_entries(inferior, search->choice.name ? WATCH_NAME : WATCH_ALL);
    }
    return &search->statement;
}

// Returns whether the debugger has accepted @order.
static bool try_resume(RkResumeOrder order)
{
    order.inferior->backend->run->resume(&order, 1);
    g_autofree char *error = order.error;
    return !error;
}

// Ends the search with @frame selected.
static RkStepEventKind arrive_in(RkInferior *inferior, const RkNativeFrame *frame,
                                 RkStopDecision *decision)
{
    Search *search = search_of(inferior);
    rk_frame_select(inferior, frame);
    inferior->is_frame_chosen = frame->level > 0;
    if (search->remark.kind == RK_REMARK_NONE && search->choice.name) {
        set_remark(search,
                   (RkStepRemark){explain_missed_name(search), g_strdup(search->choice.name)});
    }
    decision->thread = inferior->thread;
    decision->frame = RK_SHOW_SELECTED_FRAME;
    take_remark(search, &decision->stop.remark);
    return RK_STEP_ON_SEARCH_ARRIVED;
}

static RkStepEventKind arrive(const SearchStop *stop, size_t level)
{
    return arrive_in(stop->inferior, rk_native_stack_at(stop->stack, level), stop->decision);
}

// Ends the search in the function that it has looked for.
static RkStepEventKind reach_goal(RkInferior *inferior, const RkNativeFrame *frame,
                                  RkStopDecision *decision)
{
    Search *search = search_of(inferior);
    search->choice.name = NULL;
    set_remark(search, (RkStepRemark){search->has_changed_thread   ? RK_REMARK_OTHER_THREAD
                                      : search->choice.is_doubtful ? RK_REMARK_AMBIGUOUS_OBJECT
                                                                   : RK_REMARK_NONE});
    return arrive_in(inferior, frame, decision);
}

static RkStepEventKind resume(const SearchStop *stop, RkResumeVerb verb, size_t level,
                              RkLinelessCode lineless)
{
    return try_resume((RkResumeOrder){stop->inferior, verb, (int)level, lineless})
               ? RK_STEP_ON_SEARCH_RESUMED
               : arrive(stop, 0);
}

static RkStepEventKind finish(const SearchStop *stop, size_t level)
{
    return resume(stop, RK_RESUME_FINISH, level, RK_LINELESS_SKIP);
}

// Returns the level of the innermost user frame; -1 if a Python frame comes first; the number of
// frames if there is neither. This runs at every stop of a step, so it does not read an
// RkMixedStack, which is slow.
static int find_step_goal(const RkNativeStack *stack)
{
    int python =
            rk_python_takes_requests(stack->inferior) ? rk_native_stack_find_python(stack) : -1,
        level = 0;
    for (; level < (int)stack->frames->len && level != python; level++) {
        RkFrame frame = frame_at(stack, level);
        if (rk_own_code_has_frame(stack->inferior, &frame)) {
            return level;
        }
    }
    return level == python ? -1 : level;
}

RkStepEventKind rk_smart_step_leave_glue(RkInferior *inferior, const RkNativeFrame *frame)
{
    RkFrame end = rk_frame_from_native(inferior, frame);
    // Stay here if the step did not leave its function, ended in the user's code, or began outside
    // that and has not been cut short by an exception.
    if (end.function == inferior->place.function || rk_own_code_has_frame(inferior, &end) ||
        (!rk_own_code_has_frame(inferior, &inferior->place) &&
         !rk_text_matches(rk_name_last(end.function ? end.function : ""), RK_BEGIN_CATCH))) {
        return RK_STEP_ON_SEARCH_ARRIVED;
    }
    g_autoptr(RkNativeStack) stack = rk_native_stack_read(inferior);
    int level = find_step_goal(stack);
    if (level == 0 || level == (int)stack->frames->len) {
        return RK_STEP_ON_SEARCH_ARRIVED;
    }
    start_search(inferior);
    if (level < 0) {
        return RK_STEP_ON_SEARCH_REACHED_PYTHON;
    }
    return try_resume((RkResumeOrder){inferior, RK_RESUME_FINISH, level - 1})
               ? RK_STEP_ON_SEARCH_RESUMED
               : RK_STEP_ON_SEARCH_ARRIVED;
}

RkStepEventKind rk_smart_step_enter_extension(RkInferior *inferior)
{
    search_of(inferior)->choice.name = NULL;
    watch_entries(inferior, WATCH_ALL);
    return RK_STEP_ON_SEARCH_REACHED_PYTHON;
}

static bool is_past_limit(const Search *search)
{
    return search->n_stops >
           (search->choice.is_written && search->choice.name ? MAX_STOPS_FOR_NAME : MAX_STOPS);
}

// Tests whether the step is to end in @function, at whose watched entry @event is. Otherwise the
// entry is no longer watched.
static bool accept_entry(RkInferior *inferior, const RkStopEvent *event,
                         const RkFunctionEntry *function)
{
    const Search *search = search_of(inferior);
    // At the entry of inlined code, gdb's frame is that of its host.
    if (search->watch == WATCH_NAME || function->host >= 0) {
        return true;
    }
    RkFrame frame = rk_frame_from_native(inferior, &event->frame);
    bool is_wanted = !rk_frame_is_runtime(&frame);
    if (is_wanted && frame.function && frame.line == function->first_line) {
        g_auto(RkStatement) statement = rk_calls_read(inferior, &frame);
        is_wanted = !rk_function_is_made_by_macro(frame.function, &statement);
    }
    if (is_wanted && frame.function && search->runs_rest_of_line) {
        is_wanted = !rk_step_is_incidental(frame.function, &search->statement);
    }
    if (!is_wanted) {
        rk_step_traps_pass(inferior, event->frame.address);
    }
    return is_wanted;
}

static bool is_frame_of(const RkFrame *frame, const RkFunctionEntry *function)
{
    return frame->function && strstr(frame->function, function->name) && frame->file &&
           function->file &&
           g_str_equal(rk_text_basename(frame->file), rk_text_basename(function->file));
}

// gdb hides the inlined functions that begin at the pc. Each of its steps shows one more of them,
// and runs nothing.
static RkStepEventKind land(RkInferior *inferior, const RkStopEvent *event,
                            const RkFunctionEntry *function, RkStopDecision *decision)
{
    RkFrame frame = rk_frame_from_native(inferior, &event->frame);
    if (function->host >= 0 && !is_frame_of(&frame, function) &&
        try_resume((RkResumeOrder){inferior, RK_RESUME_STEP})) {
        search_of(inferior)->inlined = (RkEntry){event->frame.address, function};
        return RK_STEP_ON_SEARCH_RESUMED;
    }
    return reach_goal(inferior, &event->frame, decision);
}

static void change_thread(RkInferior *inferior, int thread)
{
    inferior->thread = thread;
    search_of(inferior)->has_changed_thread = true;
}

bool rk_smart_step_follow(RkInferior *inferior, int thread, const RkStopEvent *event,
                          RkStopDecision *decision, RkStepEventKind *outcome)
{
    const RkFunctionEntry *function = rk_step_traps_find_entry(inferior, event);
    RkThreadRelation relation = accept_entry(inferior, event, function)
                                    ? rk_step_threads_judge(inferior, thread)
                                    : RK_THREAD_IS_UNRELATED;
    if (relation == RK_THREAD_SERVES_LINE) {
        change_thread(inferior, thread);
        *outcome = land(inferior, event, function, decision);
        return true;
    }
    // While the trap stays, the thread stops there again at once, and is judged anew.
    if (relation == RK_THREAD_IS_UNRELATED) {
        rk_step_traps_pass(inferior, event->frame.address);
    }
    inferior->backend->run->continue_thread(inferior, thread);
    return false;
}

// The line has run to its end. A thread that it has started may yet enter the user's code.
static RkStepEventKind end_line(const SearchStop *stop)
{
    RkInferior *inferior = stop->inferior;
    RkInferiorThread *started =
        stop->search->watch == WATCH_NOTHING ? NULL : rk_step_threads_await_started(inferior);
    if (!started) {
        return arrive(stop, 0);
    }
    g_autoptr(RkStopEvent) event = rk_thread_take_event(started);
    change_thread(inferior, started->id);
    return land(inferior, event, rk_step_traps_find_entry(inferior, event), stop->decision);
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
        set_remark(stop->search,
                   (RkStepRemark){RK_REMARK_NO_LINE_TABLES,
                                  g_strdup(rk_name_shorten(frame->function)), frame->module});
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
    Search *search = stop->search;
    bool is_direct = stop->count - level == search->depth + 1;
    bool is_own = is_direct ? rk_own_code_has_callee(stop->inferior, frame)
                            : rk_own_code_has_frame(stop->inferior, frame);
    if (search->choice.name) {
        // Only the event's frame says which object a method was called for.
        const RkNativeFrame *native =
            level ? rk_native_stack_at(stop->stack, level) : &stop->event->frame;
        if (!is_direct || !rk_call_choice_matches(&search->choice, native)) {
            return search->watch == WATCH_NAME ? CALLEE_LIBRARY : CALLEE_UNWANTED;
        }
        // The user has named it, so it is entered even if it is a library's. But the name of a
        // function object stands for the function that it holds.
        search->choice.name = NULL;
        is_own |= frame->line && !rk_function_is_call_operator(frame->function) &&
                  !rk_text_matches(frame->module, "librankle-preload.* librankle-python.*");
    } else if (is_own && frame->function &&
               rk_step_is_incidental(frame->function, &search->statement)) {
        return CALLEE_UNWANTED;
    }
    note_lack_of_lines(stop, frame, level);
    return is_own ? CALLEE_GOAL : CALLEE_LIBRARY;
}

static void prepare_to_run(const SearchStop *stop, Callee callee)
{
    Search *search = stop->search;
    search->is_in_library = callee == CALLEE_LIBRARY;
    if (!search->choice.name) {
        watch_entries(stop->inferior, search->is_in_library ? WATCH_ALL : WATCH_NOTHING);
    }
}

static RkStepEventKind search_inwards(const SearchStop *stop)
{
    Callee callee = CALLEE_LIBRARY;
    for (size_t level = stop->count - stop->search->depth; level-- > 0;) {
        RkFrame frame = frame_at(stop->stack, level);
        callee = callee == CALLEE_UNWANTED ? callee : judge_callee(stop, level, &frame);
        if (callee == CALLEE_GOAL) {
            return reach_goal(stop->inferior, rk_native_stack_at(stop->stack, level),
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
    const Search *search = stop->search;
    if (frame->file != search->origin.file) {
        return frame->line && rk_frame_is_runtime(frame) && !rk_frame_is_runtime(&search->origin);
    }
    return (frame->line >= search->statement.first_line &&
            frame->line <= search->statement.last_line) ||
           rk_call_is_ahead(stop->inferior, rk_native_stack_at(stop->stack, 0)->address, frame,
                            &search->statement);
}

static RkStepEventKind run_rest_of_line(const SearchStop *stop)
{
    Search *search = stop->search;
    if (search->choice.name) {
        watch_entries(stop->inferior, WATCH_NAME);
    }
    prepare_to_run(stop, CALLEE_LIBRARY);
    search->runs_rest_of_line = true;
    return stop->count > search->depth ? finish(stop, stop->count - search->depth - 1)
                                       : resume(stop, RK_RESUME_NEXT, 0, RK_LINELESS_SKIP);
}

// The origin is on the stack, and is now at @origin.
static RkStepEventKind search_from(const SearchStop *stop, const RkFrame *origin)
{
    if (stop->count == stop->search->depth && !is_in_statement(stop, origin)) {
        return end_line(stop);
    }
    return is_past_limit(stop->search) ? run_rest_of_line(stop) : search_inwards(stop);
}

// The native frame where the search began has returned.
static RkStepEventKind search_outwards(const SearchStop *stop)
{
    int level = find_step_goal(stop->stack);
    if (level < 0) {
        if (!stop->is_leaving) {
            prepare_to_run(stop, CALLEE_LIBRARY);
        }
        return RK_STEP_ON_SEARCH_REACHED_PYTHON;
    }
    if (level == 0 || level == (int)stop->count) {
        return arrive(stop, 0);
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
    const Search *search = stop->search;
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

// Returns the function that the thread has entered with @event, if the step is to end there.
static const RkFunctionEntry *find_entered(RkInferior *inferior, const RkStopEvent *event)
{
    Search *search = search_of(inferior);
    RkEntry inlined = search->inlined;
    search->inlined = (RkEntry){0};
    RkFrame frame = inlined.function ? rk_frame_from_native(inferior, &event->frame) : (RkFrame){0};
    if (inlined.function &&
        (inlined.address == event->frame.address || is_frame_of(&frame, inlined.function))) {
        return inlined.function;
    }
    // What the line calls itself is judged by the stack, since it may be incidental.
    bool counts =
        search->is_in_library || search->watch == WATCH_NAME || rk_frame_is_python(&search->origin);
    const RkFunctionEntry *function = counts ? rk_step_traps_find_entry(inferior, event) : NULL;
    return function && accept_entry(inferior, event, function) ? function : NULL;
}

RkStepEventKind rk_smart_step_search(RkInferior *inferior, RkStepState state,
                                     const RkStopEvent *event, RkStopDecision *decision)
{
    Search *search = search_of(inferior);
    search->n_stops++;
    const RkFunctionEntry *entered = find_entered(inferior, event);
    if (entered) {
        return land(inferior, event, entered, decision);
    }
    if (search->has_changed_thread) {
        return reach_goal(inferior, &event->frame, decision);
    }
    if (state == RK_STEP_STATE_IN_PYTHON || rk_frame_is_python(&search->origin)) {
        return RK_STEP_ON_SEARCH_REACHED_PYTHON;
    }
    search->is_in_library = false;
    g_autoptr(RkNativeStack) stack =
        read_stack((RkNativeStack){inferior, .last_address = search->last_address});
    if (stack->frames->len == 0) {
        decision->frame = RK_SHOW_USERS_FRAME;
        return RK_STEP_ON_SEARCH_BLOCKED;
    }
    return judge_stack(&(SearchStop){inferior, search, event, decision, stack, stack->frames->len,
                                     .is_leaving = state == RK_STEP_STATE_OUTWARDS});
}
