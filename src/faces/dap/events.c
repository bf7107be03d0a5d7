#include "faces/dap/events.h"

#include "common/base/scoped.h"
#include "faces/dap/breakpoints.h"
#include "faces/dap/threads.h"
#include "front_end/session/app_states.h"
#include "front_end/session/waits.h"

static void report_answers(RkAdapter *adapter, const RkAnswers *events, bool has_state_changes,
                           const char *stop_reason)
{
    g_autofree char *text = rk_dap_format(adapter, events, false);
    if (*text) {
        rk_wire_print(&adapter->wire, "console", text);
    }
    rk_dap_update_breakpoints(adapter);
    if (has_state_changes) {
        rk_dap_update_threads(adapter, events, stop_reason);
    }
}

// An editor shows the stacks only of stopped ranks, so the ranks of a deadlock are halted.
static void halt_deadlock(RkAdapter *adapter, const RkAnswer *deadlock)
{
    RkSession *session = adapter->session;
    g_autoptr(RkSelection) ranks = rk_selection_new();
    g_autoptr(RkAnswers) stops = rk_answers_new();
    rk_selection_add(ranks, rk_apps_find(session->apps, deadlock->app), deadlock->ranks);
    rk_halt_ranks(session, ranks);
    rk_take_events(session, stops);
    report_answers(adapter, stops, true, "deadlock");
}

static void report_end(RkAdapter *adapter)
{
    bool is_over = adapter->is_started && !adapter->has_ended && adapter->threads->len == 0;
    RK_FOREACH (const RkApp, app, adapter->session->apps) {
        is_over &= !app->launcher;
    }
    if (!is_over) {
        return;
    }
    const RkApp *first = adapter->session->apps->pdata[0];
    g_autoptr(RkRankSet) released = rk_app_ranks_in_state(first, RK_IS_RELEASED);
    if (first->plan.argv && rk_rank_set_is_empty(released)) {
        rk_wire_emit(&adapter->wire, "exited",
                     json_pack("{s:i}", "exitCode", rk_app_exit_status(first)));
    }
    rk_wire_emit(&adapter->wire, "terminated", NULL);
    adapter->has_ended = true;
}

void rk_dap_report_events(RkAdapter *adapter)
{
    g_autoptr(RkAnswers) events = rk_answers_new();
    bool has_state_changes = rk_gather_events(adapter->session, events);
    report_answers(adapter, events, has_state_changes, NULL);
    RK_FOREACH (const RkAnswer, event, events->items) {
        if (rk_answer_as(event, &rk_deadlock_schema)) {
            halt_deadlock(adapter, event);
        }
    }
    report_end(adapter);
}
