#include "node/control/smart_step.h"
#include "node/control/python_link.h"

#include "common/base/text.h"
#include "node/backend/libraries.h"
#include "node/backend/run_ops.h"
#include "node/control/extension_entries.h"
#include "node/control/frame_selection.h"
#include "node/control/line_calls.h"
#include "node/control/python_frames.h"
#include "node/runtimes/frame_roles.h"
#include "node/runtimes/step_roles.h"
#include "node/symbols/names.h"

enum {
    // After this many stops the search is taken to be in a loop, and the line is finished as by
    // `next`.
    MAX_STOPS = 600,
};

typedef struct {
    RkFrame origin; // Where the step began.
    RkStatement statement;
    RkCallChoice choice;
    size_t depth;      // The number of frames from the origin outwards.
    size_t jump_depth; // The number of frames outside the function that was jumped to, or 0.
    size_t last_depth; // Of the whole stack, at the last stop.
    uint32_t n_stops;
    RkStepRemark remark; // For the end of the step.
} Search;

// One stop of a search.
typedef struct {
    RkInferior *inferior;
    Search *search;
    const RkStopEvent *event;
    RkStopDecision *decision;
    const RkNativeStack *stack;
    size_t count;     // Of its frames.
    bool has_entered; // The innermost frame is new.
    bool is_leaving;  // The search goes outwards, out of glue.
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

void rk_smart_step_forget(RkInferior *inferior)
{
    search_clear(search_of(inferior));
    rk_native_frames_set_exact_lines(inferior, false);
}

void rk_smart_step_end(RkInferior *inferior)
{
    rk_smart_step_forget(inferior);
    rk_extension_entries_close(inferior);
}

static Search *start_search(RkInferior *inferior)
{
    rk_smart_step_forget(inferior);
    rk_native_frames_set_exact_lines(inferior, true);
    return search_of(inferior);
}

static void set_remark(Search *search, RkStepRemark remark)
{
    rk_schema_clear(&rk_step_remark_schema, &search->remark);
    search->remark = remark;
}

void rk_smart_step_take_remark(RkInferior *inferior, RkStepRemark *remark)
{
    Search *search = search_of(inferior);
    *remark = search->remark;
    search->remark = (RkStepRemark){RK_REMARK_NONE};
}

static RkFrame frame_at(const RkNativeStack *stack, size_t level)
{
    return rk_frame_from_native(stack->inferior, rk_native_stack_at(stack, level));
}

static void set_origin(Search *search, const RkNativeStack *stack, size_t level)
{
    rk_statement_clear(&search->statement);
    search->origin = frame_at(stack, level);
    search->statement = rk_calls_read(stack->inferior, &search->origin);
    search->depth = stack->frames->len - level;
    search->last_depth = stack->frames->len;
    search->jump_depth = 0;
}

void rk_smart_step_begin(RkInferior *inferior, const char *name)
{
    g_autoptr(RkNativeStack) stack = rk_native_stack_read(inferior);
    Search *search = start_search(inferior);
    set_origin(search, stack, inferior->is_frame_chosen ? inferior->frame : 0);
    search->choice = rk_call_choose(inferior, &search->statement, name ? name : "");
}

const RkStatement *rk_smart_step_begin_in_python(RkInferior *inferior, bool enters,
                                                 const char *name)
{
    Search *search = start_search(inferior);
    search->origin = inferior->place;
    search->statement = rk_calls_read(inferior, &search->origin);
    search->choice.name = name;
    if (enters) {
        rk_extension_entries_open(inferior);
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

// Ends the search with the frame @level selected.
static RkStepEventKind arrive(const SearchStop *stop, size_t level)
{
    Search *search = stop->search;
    rk_frame_select(stop->inferior, rk_native_stack_at(stop->stack, level));
    stop->inferior->is_frame_chosen = level > 0;
    if (search->remark.kind == RK_REMARK_NONE && search->choice.name) {
        set_remark(search, (RkStepRemark){RK_REMARK_NOT_CALLED, g_strdup(search->choice.name)});
    }
    stop->decision->frame = RK_SHOW_SELECTED_FRAME;
    rk_smart_step_take_remark(stop->inferior, &stop->decision->stop.remark);
    return RK_STEP_ON_SEARCH_ARRIVED;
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
    int python = rk_python_state(stack->inferior)->hook ? rk_native_stack_find_python(stack) : -1,
        level = 0;
    for (; level < (int)stack->frames->len && level != python; level++) {
        RkFrame frame = frame_at(stack, level);
        if (rk_step_role(&frame) == RK_STEP_GOAL) {
            return level;
        }
    }
    return level == python ? -1 : level;
}

RkStepEventKind rk_smart_step_leave_glue(RkInferior *inferior, const RkNativeFrame *frame)
{
    RkFrame end = rk_frame_from_native(inferior, frame);
    // Stay here if the step ended in the user's code, began outside it, or did not leave its
    // function.
    if (rk_step_role(&end) == RK_STEP_GOAL || rk_step_role(&inferior->place) != RK_STEP_GOAL ||
        end.function == inferior->place.function) {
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

RkStepEventKind rk_smart_step_enter(RkInferior *inferior, uint64_t address)
{
    const char *name = inferior->backend->run->name_function(inferior, address);
    // The hook has matched the name by which Python knows the function.
    search_of(inferior)->choice.name = NULL;
    if (name) {
        rk_extension_entries_add(inferior, name);
    }
    return RK_STEP_ON_SEARCH_REACHED_PYTHON;
}

bool rk_smart_step_is_at_extension(const RkInferior *inferior, const RkStopEvent *event)
{
    return rk_frame_is_python(&search_of(inferior)->origin) &&
           rk_extension_entries_are_hit(inferior, event);
}

// The name is tried first, since the debugger then goes on past the prologue.
static bool advance_to_function(RkInferior *inferior, uint64_t address)
{
    const char *name = inferior->backend->run->name_function(inferior, address);
    return (name && try_resume((RkResumeOrder){inferior, RK_RESUME_ADVANCE, .function = name})) ||
           (address &&
            try_resume((RkResumeOrder){inferior, RK_RESUME_ADVANCE, .address = address}));
}

// The thread has just entered @function, which will call the function that an argument points to.
static RkStepEventKind jump(const SearchStop *stop, const char *function)
{
    RkInferior *inferior = stop->inferior;
    g_autofree char *argument = g_strconcat(
        "(unsigned long)$", rk_arch.argument_names[rk_step_jump_argument(function)], NULL);
    uint64_t address = inferior->backend->run->evaluate_address(inferior, argument);
    bool is_users =
        !rk_library_at(inferior, address) || rk_extension_entries_lead_to(inferior, address);
    return is_users && advance_to_function(inferior, address) ? RK_STEP_ON_SEARCH_JUMPED
                                                              : finish(stop, 0);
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

// Returns the role that @frame, which is at @level, has in this search.
static RkStepRole find_role(const SearchStop *stop, size_t level, const RkFrame *frame)
{
    Search *search = stop->search;
    RkStepRole role = rk_step_role(frame);
    bool is_native = !rk_frame_is_python(&search->origin);
    if (search->choice.name &&
        (is_native ? stop->count - level == search->depth + 1 : role == RK_STEP_GOAL)) {
        // Only the event's frame says which object a method was called for.
        const RkNativeFrame *native =
            level ? rk_native_stack_at(stop->stack, level) : &stop->event->frame;
        search->choice.is_object |= !is_native;
        if (!rk_call_choice_matches(&search->choice, native)) {
            return RK_STEP_LEAF;
        }
        // The user has named it, so it is entered even if it is a library's.
        search->choice.name = NULL;
        if (role == RK_STEP_LEAF && frame->line &&
            !rk_text_matches(frame->module, "librankle-preload.*")) {
            role = RK_STEP_GOAL;
        }
    } else if (role == RK_STEP_GOAL && is_native && frame->function &&
               rk_step_is_incidental(frame->function, &search->statement)) {
        return RK_STEP_LEAF;
    }
    note_lack_of_lines(stop, frame, level);
    // The arguments are in their registers only as a function is entered.
    return role == RK_STEP_JUMP && (level > 0 || !stop->has_entered) ? RK_STEP_LEAF : role;
}

static RkStepEventKind stop_before_handoff(const SearchStop *stop, size_t level)
{
    size_t origin = stop->count - stop->search->depth;
    set_remark(stop->search,
               (RkStepRemark){RK_REMARK_OTHER_THREAD,
                              .handoff = rk_call_describe_handoff(stop->stack, level, origin)});
    if (rk_frame_is_python(&stop->search->origin)) {
        stop->decision->frame = RK_SHOW_USERS_FRAME;
        rk_smart_step_take_remark(stop->inferior, &stop->decision->stop.remark);
    } else {
        arrive(stop, origin);
    }
    return RK_STEP_ON_SEARCH_BLOCKED;
}

static RkStepEventKind search_inwards(const SearchStop *stop)
{
    Search *search = stop->search;
    bool is_in_leaf = false;
    for (size_t level = stop->count - MAX(search->depth, search->jump_depth); level-- > 0;) {
        RkFrame frame = frame_at(stop->stack, level);
        RkStepRole role = is_in_leaf ? RK_STEP_LEAF : find_role(stop, level, &frame);
        is_in_leaf = role == RK_STEP_LEAF;
        if (role == RK_STEP_GOAL) {
            set_remark(search,
                       (RkStepRemark){search->choice.is_doubtful ? RK_REMARK_AMBIGUOUS_OBJECT
                                                                 : RK_REMARK_NONE});
            return arrive(stop, level);
        }
        if (role == RK_STEP_HANDOFF) {
            return stop_before_handoff(stop, level);
        }
        if (role == RK_STEP_JUMP) {
            return jump(stop, frame.function);
        }
        if (is_in_leaf && !is_inlined(stop->stack, level)) {
            return finish(stop, level);
        }
    }
    return resume(stop, RK_RESUME_STEP, 0,
                  rk_native_stack_at(stop->stack, 0)->line ? RK_LINELESS_ENTER : RK_LINELESS_CROSS);
}

static bool is_in_statement(const SearchStop *stop, const RkFrame *frame)
{
    const Search *search = stop->search;
    if (frame->file != search->origin.file) {
        return frame->line && rk_frame_is_runtime(frame) && !rk_frame_is_runtime(&search->origin);
    }
    return (frame->line >= search->statement.first_line &&
            frame->line <= search->statement.last_line) ||
           rk_call_is_ahead(stop->inferior, rk_native_stack_at(stop->stack, 0)->address,
                            frame->file, &search->statement);
}

static RkStepEventKind give_up(const SearchStop *stop)
{
    Search *search = stop->search;
    set_remark(search, (RkStepRemark){RK_REMARK_TOO_MANY_STEPS});
    if (rk_frame_is_python(&search->origin)) {
        return RK_STEP_ON_SEARCH_REACHED_PYTHON;
    }
    return stop->count > search->depth ? finish(stop, stop->count - search->depth - 1)
                                       : resume(stop, RK_RESUME_NEXT, 0, RK_LINELESS_SKIP);
}

// The origin is on the stack, and is now at @origin.
static RkStepEventKind search_from(const SearchStop *stop, const RkFrame *origin)
{
    if (stop->count == stop->search->depth && !is_in_statement(stop, origin)) {
        return arrive(stop, 0);
    }
    return stop->search->n_stops > MAX_STOPS ? give_up(stop) : search_inwards(stop);
}

// The native frame where the search began has returned.
static RkStepEventKind search_outwards(const SearchStop *stop)
{
    int level = find_step_goal(stop->stack);
    if (level < 0) {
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
    if (rk_frame_is_python(&search->origin)) {
        return stop->count <= search->depth ? RK_STEP_ON_SEARCH_REACHED_PYTHON
                                            : search_from(stop, &origin);
    }
    return stop->is_leaving || origin.function != search->origin.function
               ? search_outwards(stop)
               : search_from(stop, &origin);
}

// At the entry of some bindings, the function that they will call can be read from an argument.
static bool take_shortcut(const SearchStop *stop)
{
    RkInferior *inferior = stop->inferior;
    g_autofree char *first = g_strconcat("$", rk_arch.argument_names[0], NULL);
    g_autofree char *shortcut = rk_step_shortcut(frame_at(stop->stack, 0).function, first);
    uint64_t address = shortcut ? inferior->backend->run->evaluate_address(inferior, shortcut) : 0;
    return address && rk_extension_entries_lead_to(inferior, address) &&
           try_resume((RkResumeOrder){inferior, RK_RESUME_ADVANCE, .address = address});
}

RkStepEventKind rk_smart_step_search(RkInferior *inferior, RkStepState state,
                                     const RkStopEvent *event, RkStopDecision *decision)
{
    Search *search = search_of(inferior);
    if (++search->n_stops > MAX_STOPS) {
        rk_extension_entries_close(inferior);
    }
    g_autoptr(RkNativeStack) stack = rk_native_stack_read(inferior);
    size_t count = stack->frames->len;
    if (count == 0) {
        decision->frame = RK_SHOW_USERS_FRAME;
        return RK_STEP_ON_SEARCH_BLOCKED;
    }
    bool enters_extension = state == RK_STEP_STATE_IN_PYTHON;
    if (enters_extension) {
        search->depth = search->last_depth = count - 1;
    }
    if (state == RK_STEP_STATE_JUMPING) {
        search->jump_depth = count - 1;
    } else if (count <= search->jump_depth) {
        search->jump_depth = 0;
    }
    SearchStop stop = {inferior,
                       search,
                       event,
                       decision,
                       stack,
                       count,
                       .has_entered = count > search->last_depth,
                       .is_leaving = state == RK_STEP_STATE_OUTWARDS};
    search->last_depth = count;
    return enters_extension && take_shortcut(&stop) ? RK_STEP_ON_SEARCH_RESUMED
                                                    : judge_stack(&stop);
}
