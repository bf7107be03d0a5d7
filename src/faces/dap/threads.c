#include "faces/dap/threads.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "common/protocol/run_messages.h"
#include "faces/dap/handles.h"
#include "faces/dap/neovim.h"
#include "faces/dap/sources.h"
#include "front_end/render/answer_text.h"
#include "front_end/render/exception_text.h"
#include "front_end/render/float_text.h"
#include "front_end/render/inspect_text.h"
#include "front_end/render/replay_text.h"
#include "front_end/session/app_states.h"
#include "front_end/session/due_hits.h"
#include "front_end/session/faults.h"
#include "front_end/session/inspection.h"
#include "front_end/session/interrupts.h"

static void thread_free(RkDapThread *thread)
{
    rk_rank_set_free(thread->ranks);
    rk_schema_free(&rk_frame_list_schema, thread->stack);
    g_free(thread);
}

static void add_thread(GPtrArray *threads, RkApp *app, size_t app_index, const RkRankSet *ranks,
                       const RkFrameList *stack)
{
    RkDapThread thread = {(int)(app_index * RK_MAX_RANKS + rk_rank_set_next(ranks, 0) + 1), app,
                          rk_rank_set_copy(ranks), rk_schema_copy(&rk_frame_list_schema, stack)};
    g_ptr_array_add(threads, g_memdup2(&thread, sizeof thread));
}

static GPtrArray *group_ranks(RkSession *session)
{
    GPtrArray *threads = g_ptr_array_new_with_free_func((GDestroyNotify)thread_free);
    for (size_t i = 0; i < session->apps->len; i++) {
        RkApp *app = session->apps->pdata[i];
        g_autoptr(RkRankSet) stopped = rk_app_ranks_in_state(app, RK_IS_STOPPED),
                             running = rk_app_ranks_in_state(app, RK_IS_RUNNING);
        g_autoptr(RkSelection) ranks = rk_selection_new(), due = rk_due_hits_list_ranks(session);
        const RkRankSet *unseen = rk_selection_ranks(due, app);
        if (unseen) {
            rk_rank_set_remove_all(stopped, unseen);
            rk_rank_set_add_all(running, unseen);
        }
        rk_selection_add(ranks, app, stopped);
        g_autoptr(RkAnswers) answers = rk_answers_new();
        rk_session_list(session, ranks, RK_LIST_FRAMES, answers);
        RK_FOREACH (const RkAnswer, answer, answers->items) {
            const RkFrameList *stack = rk_answer_as(answer, &rk_frame_list_schema);
            if (answer->ranks && !rk_rank_set_is_empty(answer->ranks)) {
                add_thread(threads, app, i, answer->ranks, stack ? stack : &(RkFrameList){0});
            }
        }
        if (!rk_rank_set_is_empty(running)) {
            add_thread(threads, app, i, running, NULL);
        }
    }
    return threads;
}

static RkDapThread *find_by_id(const GPtrArray *threads, int64_t id)
{
    RK_FOREACH (RkDapThread, thread, threads) {
        if (thread->id == id) {
            return thread;
        }
    }
    return NULL;
}

RkDapThread *rk_dap_find_thread(const RkAdapter *adapter, const json_t *arguments, GError **error)
{
    RkDapThread *thread = find_by_id(adapter->threads, rk_json_number(arguments, "threadId"));
    if (!thread) {
        g_set_error(error, RK_ERROR, RK_ERROR_USAGE, "those ranks have ended, or joined others");
    }
    return thread;
}

RkSelection *rk_dap_select(const RkDapThread *thread)
{
    RkSelection *ranks = rk_selection_new();
    rk_selection_add(ranks, thread->app, thread->ranks);
    return ranks;
}

// Returns the answer that says where ranks of @thread have stopped, or which frame they have
// selected.
static const RkAnswer *find_stop(const RkAnswers *answers, const RkDapThread *thread)
{
    RK_FOREACH (const RkAnswer, answer, answers->items) {
        if (answer->app == thread->app->name && rk_answer_has_state(answer, RK_IS_STOPPED) &&
            rk_rank_set_intersects(answer->ranks, thread->ranks)) {
            return answer;
        }
    }
    return NULL;
}

// Returns DAP's name for @reason.
static const char *name_reason(RkStopReason reason)
{
    switch (reason) {
    case RK_STOP_BREAKPOINT:
        return "breakpoint";
    case RK_STOP_WATCHPOINT:
    case RK_STOP_WATCHPOINT_SCOPE:
        return "data breakpoint";
    case RK_STOP_CATCHPOINT:
        return "exception";
    case RK_STOP_HALT:
    case RK_STOP_ATTACH:
        return "pause";
    default:
        return rk_stop_reason_is_fault(reason) ? "exception" : "step";
    }
}

static const RkStop *stop_of(const RkAnswer *answer)
{
    // The selection of another frame is shown as a step.
    static const RkStop step = {RK_STOP_STEP};
    const RkStateChange *change = rk_answer_as(answer, &rk_state_change_schema);
    return change && change->stop ? change->stop : &step;
}

// Returns the stop's words without its line of source.
static GString *describe_stop(const RkAnswer *answer)
{
    g_autofree char *brief = rk_answer_describe_briefly(answer);
    GString *text = g_string_new(brief);
    rk_warp_place_append(text, stop_of(answer)->warp_place);
    rk_float_hit_append(text, stop_of(answer)->float_hit);
    rk_replay_stop_append(text, stop_of(answer)->divergence);
    rk_stop_exceptions_append(text, stop_of(answer));
    g_string_replace(text, "\n", "; ", 0);
    return text;
}

// Adds the body of a `stopped` event to @stops.
static void add_stop(json_t *stops, const RkDapThread *thread, const RkAnswer *answer,
                     const char *reason)
{
    bool is_first = json_array_size(stops) == 0;
    const RkStop *stop = stop_of(answer);
    g_autoptr(GString) line = describe_stop(answer);
    json_t *body = json_pack("{s:s, s:i, s:o, s:b}", "reason",
                             reason ? reason : name_reason(stop->reason), "threadId", thread->id,
                             "text", rk_dap_label(line->str), "preserveFocusHint", !is_first);
    if (stop->breakpoint) {
        json_object_set_new(body, "hitBreakpointIds", json_pack("[i]", stop->breakpoint));
    }
    json_array_append_new(stops, body);
}

static void emit_stops(RkAdapter *adapter, const json_t *stops)
{
    if (adapter->is_neovim) {
        rk_neovim_emit_stops(adapter, stops);
        return;
    }
    for (size_t i = 0; i < json_array_size(stops); i++) {
        rk_wire_emit(&adapter->wire, "stopped", json_incref(json_array_get(stops, i)));
    }
}

static void emit_thread_event(RkAdapter *adapter, const RkDapThread *thread, const char *reason)
{
    rk_neovim_leave_thread(adapter, thread->id);
    rk_wire_emit(&adapter->wire, "thread",
                 json_pack("{s:s, s:i}", "reason", reason, "threadId", thread->id));
}

void rk_dap_mark_running(RkAdapter *adapter, RkDapThread *thread)
{
    rk_dap_handles_invalidate(adapter, thread->app, thread->ranks);
    rk_schema_free(&rk_frame_list_schema, g_steal_pointer(&thread->stack));
}

void rk_dap_update_threads(RkAdapter *adapter, const RkAnswers *events, const char *reason)
{
    g_autoptr(GPtrArray) before = adapter->threads;
    adapter->threads = group_ranks(adapter->session);
    // After an interrupt, a thread may be missing only because its ranks have not answered.
    bool is_complete = !rk_session_is_cancelled(adapter->session);
    RK_FOREACH (const RkDapThread, old, before) {
        if (is_complete && !find_by_id(adapter->threads, old->id)) {
            emit_thread_event(adapter, old, "exited");
        }
    }
    g_autoptr(json_t) stops = json_array();
    RK_FOREACH (RkDapThread, thread, adapter->threads) {
        const RkDapThread *old = find_by_id(before, thread->id);
        bool is_regrouped = !old || !rk_rank_set_equal(old->ranks, thread->ranks);
        // An editor asks for the threads' names again only after "started", and Neovim only if the
        // thread is new to it.
        if (is_regrouped && old && adapter->is_neovim) {
            emit_thread_event(adapter, old, "exited");
        }
        if (is_regrouped) {
            emit_thread_event(adapter, thread, "started");
        }
        if (!thread->stack && old && old->stack) {
            rk_dap_mark_running(adapter, thread);
            rk_neovim_leave_thread(adapter, thread->id);
            rk_wire_emit(
                &adapter->wire, "continued",
                json_pack("{s:i, s:b}", "threadId", thread->id, "allThreadsContinued", false));
        }
        const RkAnswer *stop = events ? find_stop(events, thread) : NULL;
        if (!stop && is_regrouped && events) {
            stop = find_stop(thread->app->states, thread);
        }
        if (thread->stack && stop) {
            add_stop(stops, thread, stop, reason);
        }
    }
    emit_stops(adapter, stops);
}

void rk_dap_follow_ranks(RkAdapter *adapter, const RkSelection *ranks)
{
    if (!adapter->is_neovim) {
        return;
    }
    g_autoptr(json_t) stops = json_array();
    int wanted = 0;
    RK_FOREACH (const RkDapThread, thread, adapter->threads) {
        const RkAnswer *stop = thread->stack ? find_stop(thread->app->states, thread) : NULL;
        const RkRankSet *own = rk_selection_ranks(ranks, thread->app);
        if (stop) {
            add_stop(stops, thread, stop, NULL);
        }
        if (stop && own && rk_rank_set_intersects(own, thread->ranks) &&
            (!wanted || thread->id == adapter->followed_thread)) {
            wanted = thread->id;
        }
    }
    if (wanted && wanted != adapter->followed_thread) {
        rk_neovim_leave_thread(adapter, adapter->followed_thread);
        adapter->wanted_thread = wanted;
        emit_stops(adapter, stops);
    }
}

json_t *rk_dap_list_threads(RkAdapter *adapter, const json_t *arguments G_GNUC_UNUSED,
                            GError **error G_GNUC_UNUSED)
{
    json_t *list = json_array();
    RK_FOREACH (const RkDapThread, thread, adapter->threads) {
        g_autofree char *who = rk_rank_set_describe(thread->ranks);
        json_array_append_new(
            list, json_pack("{s:i, s:o}", "id", thread->id, "name",
                            json_sprintf(adapter->session->apps->len > 1 ? "%s of $%s" : "%s", who,
                                         thread->app->name)));
    }
    return json_pack("{s:o}", "threads", list);
}

static json_t *describe_frame(RkAdapter *adapter, const RkFrameList *stack, size_t index, int id)
{
    const RkPlace *place = stack->frames->pdata[index];
    // Python calls code without a file "<string>" or the like.
    const char *file = place->file && *place->file != '<' ? place->file : NULL;
    g_autofree char *name = rk_frame_list_label(stack, index);
    json_t *source = file ? rk_dap_describe_source(adapter, file) : NULL;
    return json_pack("{s:i, s:o, s:o*, s:i, s:i}", "id", id, "name", rk_dap_label(name), "source",
                     source, "line", file ? (int)place->line - adapter->line_offset : 0, "column",
                     file != NULL);
}

json_t *rk_dap_list_frames(RkAdapter *adapter, const json_t *arguments, GError **error)
{
    const RkDapThread *thread = rk_dap_find_thread(adapter, arguments, error);
    if (!thread) {
        return NULL;
    }
    g_autoptr(RkSelection) ranks = rk_dap_select(thread);
    size_t first = rk_json_number(arguments, "startFrame"),
           count = rk_json_number(arguments, "levels"),
           total = thread->stack ? rk_list_length(thread->stack->frames) : 0;
    json_t *list = json_array();
    for (size_t i = first; i < total && (count == 0 || i - first < count); i++) {
        int id = rk_dap_handle_add(adapter, ranks, (int)i, NULL);
        json_array_append_new(list, describe_frame(adapter, thread->stack, i, id));
    }
    return json_pack("{s:o, s:i}", "stackFrames", list, "totalFrames", (int)total);
}

json_t *rk_dap_describe_exception(RkAdapter *adapter, const json_t *arguments, GError **error)
{
    const RkDapThread *thread = rk_dap_find_thread(adapter, arguments, error);
    const RkAnswer *answer = thread ? find_stop(thread->app->states, thread) : NULL;
    if (!answer) {
        if (thread) {
            g_set_error(error, RK_ERROR, RK_ERROR_USAGE, "those ranks are not stopped");
        }
        return NULL;
    }
    const RkStop *stop = stop_of(answer);
    const RkRaised *raised = rk_list_length(stop->exceptions) ? stop->exceptions->pdata[0] : NULL;
    g_autofree char *name = raised ? g_strndup(raised->text, strcspn(raised->text, ":"))
                                   : g_strdup(stop->signal ? stop->signal : "Exception");
    g_autoptr(GString) text = describe_stop(answer);
    return json_pack("{s:o, s:o, s:s}", "exceptionId", rk_dap_label(name), "description",
                     rk_dap_label(text->str), "breakMode",
                     rk_stop_reason_is_fault(stop->reason) ? "unhandled" : "always");
}
