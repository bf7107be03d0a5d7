#include "node/control/step_search.h"

#include "common/base/text.h"
#include "node/control/frame_selection.h"
#include "node/control/step_threads.h"
#include "node/control/step_traps.h"
#include "node/control/user_libraries.h"
#include "node/runtimes/frame_roles.h"
#include "node/runtimes/incidental_calls.h"

#include <string.h>

static void search_clear(void *data)
{
    RkSearch *search = data;
    rk_statement_clear(&search->statement);
    rk_schema_clear(&rk_step_remark_schema, &search->remark);
    *search = (RkSearch){0};
}

RkSearch *rk_search_of(const RkInferior *inferior)
{
    static const RkInferiorPart part = {sizeof(RkSearch), search_clear};
    return rk_inferior_part(inferior, &part);
}

void rk_search_end(RkInferior *inferior)
{
    search_clear(rk_search_of(inferior));
    rk_native_frames_set_exact_lines(inferior, false);
    rk_step_traps_clear(inferior);
}

RkSearch *rk_search_start(RkInferior *inferior)
{
    search_clear(rk_search_of(inferior));
    rk_native_frames_set_exact_lines(inferior, true);
    rk_step_threads_begin(inferior);
    return rk_search_of(inferior);
}

void rk_search_set_remark(RkSearch *search, RkStepRemark remark)
{
    rk_schema_clear(&rk_step_remark_schema, &search->remark);
    search->remark = remark;
}

void rk_search_watch(RkInferior *inferior, RkSearchWatch watch)
{
    RkSearch *search = rk_search_of(inferior);
    if (search->watch == watch) {
        return;
    }
    search->watch = watch;
    GArray *entries = watch == RK_WATCH_ALL ? rk_own_code_list_entries(inferior)
                      : watch == RK_WATCH_NAME
                          ? rk_own_code_find_entries(inferior, search->choice.name)
                          : NULL;
    search->has_named_entries |= watch == RK_WATCH_NAME && entries->len > 0;
    if (!rk_step_traps_watch_entries(inferior, entries)) {
        rk_search_set_remark(search, (RkStepRemark){RK_REMARK_TOO_MANY_FUNCTIONS});
    }
}

void rk_search_take_load(RkInferior *inferior)
{
    RkSearch *search = rk_search_of(inferior);
    RkSearchWatch watch = search->watch;
    if (watch != RK_WATCH_NOTHING) {
        rk_libraries_read_users(inferior);
        search->watch = RK_WATCH_NOTHING;
        rk_search_watch(inferior, watch);
    }
}

static RkStepRemarkKind explain_missed_name(const RkSearch *search)
{
    return search->has_named_entries ? RK_REMARK_NOT_CALLED : RK_REMARK_NOT_FOUND;
}

static void take_remark(RkSearch *search, RkStepRemark *remark)
{
    *remark = search->remark;
    search->remark = (RkStepRemark){RK_REMARK_NONE};
}

void rk_search_remark_in_python(RkInferior *inferior, RkStepRemark *remark)
{
    RkSearch *search = rk_search_of(inferior);
    if (remark->kind == RK_REMARK_NONE) {
        take_remark(search, remark);
    } else {
        remark->kind = explain_missed_name(search);
    }
}

bool rk_search_try_resume(RkResumeOrder order)
{
    order.inferior->backend->run->resume(&order, 1);
    g_autofree char *error = order.error;
    return !error;
}

RkStepEventKind rk_search_arrive(RkInferior *inferior, const RkNativeFrame *frame,
                                 RkStopDecision *decision)
{
    RkSearch *search = rk_search_of(inferior);
    rk_frame_select(inferior, frame);
    inferior->is_frame_chosen = frame->level > 0;
    if (search->remark.kind == RK_REMARK_NONE && search->choice.name) {
        rk_search_set_remark(
            search, (RkStepRemark){explain_missed_name(search), g_strdup(search->choice.name)});
    }
    decision->thread = inferior->thread;
    decision->frame = RK_SHOW_SELECTED_FRAME;
    take_remark(search, &decision->stop.remark);
    return RK_STEP_ON_SEARCH_ARRIVED;
}

RkStepEventKind rk_search_reach_goal(RkInferior *inferior, const RkNativeFrame *frame,
                                     RkStopDecision *decision)
{
    RkSearch *search = rk_search_of(inferior);
    search->choice.name = NULL;
    rk_search_set_remark(search,
                         (RkStepRemark){search->has_changed_thread   ? RK_REMARK_OTHER_THREAD
                                        : search->choice.is_doubtful ? RK_REMARK_AMBIGUOUS_OBJECT
                                                                     : RK_REMARK_NONE});
    return rk_search_arrive(inferior, frame, decision);
}

RkStepEventKind rk_search_enter_extension(RkInferior *inferior)
{
    rk_search_of(inferior)->choice.name = NULL;
    rk_search_watch(inferior, RK_WATCH_ALL);
    return RK_STEP_ON_SEARCH_REACHED_PYTHON;
}

// Tests whether the step is to end in @function, at whose watched entry @event is. Otherwise the
// entry is no longer watched.
static bool accept_entry(RkInferior *inferior, const RkStopEvent *event,
                         const RkFunctionEntry *function)
{
    const RkSearch *search = rk_search_of(inferior);
    // At the entry of inlined code, gdb's frame is that of its host.
    if (search->watch == RK_WATCH_NAME || function->host >= 0) {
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
RkStepEventKind rk_search_land(RkInferior *inferior, const RkStopEvent *event,
                               const RkFunctionEntry *function, RkStopDecision *decision)
{
    RkFrame frame = rk_frame_from_native(inferior, &event->frame);
    if (function->host >= 0 && !is_frame_of(&frame, function) &&
        rk_search_try_resume((RkResumeOrder){inferior, RK_RESUME_STEP})) {
        rk_search_of(inferior)->inlined = (RkEntry){event->frame.address, function};
        return RK_STEP_ON_SEARCH_RESUMED;
    }
    return rk_search_reach_goal(inferior, &event->frame, decision);
}

void rk_search_change_thread(RkInferior *inferior, int thread)
{
    rk_step_threads_note_handover(inferior, thread);
    inferior->thread = thread;
    rk_search_of(inferior)->has_changed_thread = true;
}

bool rk_search_follow(RkInferior *inferior, int thread, const RkStopEvent *event,
                      RkStopDecision *decision, RkStepEventKind *outcome)
{
    const RkFunctionEntry *function = rk_step_traps_find_entry(inferior, event);
    RkThreadRelation relation = accept_entry(inferior, event, function)
                                    ? rk_step_threads_judge(inferior, thread)
                                    : RK_THREAD_IS_UNRELATED;
    if (relation == RK_THREAD_SERVES_LINE) {
        rk_search_change_thread(inferior, thread);
        *outcome = rk_search_land(inferior, event, function, decision);
        return true;
    }
    // While the trap stays, the thread stops there again at once, and is judged anew.
    if (relation == RK_THREAD_IS_UNRELATED) {
        rk_step_traps_pass(inferior, event->frame.address);
    }
    inferior->backend->run->continue_thread(inferior, thread);
    return false;
}

const RkFunctionEntry *rk_search_find_entered(RkInferior *inferior, const RkStopEvent *event)
{
    RkSearch *search = rk_search_of(inferior);
    RkEntry inlined = search->inlined;
    search->inlined = (RkEntry){0};
    RkFrame frame = inlined.function ? rk_frame_from_native(inferior, &event->frame) : (RkFrame){0};
    if (inlined.function &&
        (inlined.address == event->frame.address || is_frame_of(&frame, inlined.function))) {
        return inlined.function;
    }
    // What the line calls itself is judged by the stack, since it may be incidental.
    bool counts = search->is_in_library || search->watch == RK_WATCH_NAME ||
                  rk_frame_is_python(&search->origin);
    const RkFunctionEntry *function = counts ? rk_step_traps_find_entry(inferior, event) : NULL;
    return function && accept_entry(inferior, event, function) ? function : NULL;
}
