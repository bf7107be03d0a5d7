#include "front_end/session/waits.h"

#include "common/base/scoped.h"
#include "front_end/session/app_states.h"
#include "front_end/session/app_tasks.h"
#include "front_end/session/blocked_ranks.h"
#include "front_end/session/due_hits.h"
#include "front_end/session/interrupts.h"
#include "front_end/session/rank_stops.h"
#include "front_end/session/resuming.h"
#include "front_end/session/script_state.h"
#include "front_end/session/session_wait.h"
#include "front_end/session/spawned_ranks.h"

#define PROMPT_PATIENCE_US (1500 * G_TIME_SPAN_MILLISECOND)
#define FAULT_PATIENCE_US G_TIME_SPAN_MINUTE
#define HALT_PATIENCE_US (10 * G_TIME_SPAN_SECOND)
#define LAUNCHER_PATIENCE_US (3 * G_TIME_SPAN_SECOND)

void rk_halt_ranks(RkSession *session, const RkSelection *ranks)
{
    rk_session_take_interrupt(session);
    rk_interrupt_ranks(session, ranks);
    int64_t deadline_us = g_get_monotonic_time() + HALT_PATIENCE_US;
    while (rk_selection_has_running(ranks) && g_get_monotonic_time() < deadline_us &&
           !rk_session_is_cancelled(session)) {
        rk_session_wait(session, deadline_us);
    }
    rk_session_take_interrupt(session);
}

// Once all its ranks have ended, waits for a launcher to pass on the last of their output.
static void await_launchers(RkSession *session, const RkSelection *ranks)
{
    RK_FOREACH_VALUE (const RkAppRanks, part, ranks) {
        g_autoptr(RkRankSet) ended = rk_app_ranks_in_state(part->app, RK_IS_ENDED);
        while (!session->is_over && part->app->launcher &&
               rk_rank_set_count(ended) == rk_app_count_ranks(part->app) &&
               g_get_monotonic_time() < part->app->changed_us + LAUNCHER_PATIENCE_US) {
            rk_session_wait(session, RK_NO_DEADLINE);
        }
    }
    rk_session_catch_up(session);
}

// A rank whose breakpoint has commands is waited for until those have run.
static bool has_busy(const RkSession *session, const RkSelection *ranks)
{
    g_autoptr(RkSelection) busy = session->script->serve_hits
                                      ? rk_session_list_busy(session, ranks)
                                      : rk_selection_in_state(ranks, RK_IS_RUNNING);
    return busy->len > 0;
}

static bool has_fault(const RkSelection *ranks)
{
    RK_FOREACH_VALUE (const RkAppRanks, part, ranks) {
        g_autoptr(RkAnswers) faults = rk_app_list_faults(part->app);
        if (faults->items->len > 0) {
            return true;
        }
    }
    return false;
}

// Waits until none of @ranks runs, or all that do are blocked.
static void await_stops(RkSession *session, const RkSelection *ranks, int64_t deadline_us,
                        RkAnswers *answers)
{
    const RkBlockedSearch *search = &session->search;
    // Ranks must be found blocked twice in a row, unless their stacks show it too, since a rank
    // that polls may have been caught between two pieces of work.
    int n_blocked = 0;
    rk_blocked_search_restart(session);
    unsigned n_spawns = session->n_spawns;
    while (has_busy(session, ranks) && n_blocked < 2 && n_spawns == session->n_spawns &&
           !session->is_over && g_get_monotonic_time() < deadline_us) {
        if (session->script->serve_hits && rk_session_has_due_hits(session)) {
            session->script->serve_hits(session->script->data);
            n_blocked = 0;
        } else {
            rk_session_wait(session, search->task ? deadline_us : MIN(deadline_us, search->due_us));
        }
        rk_take_bulk_traces(session, answers);
        if (session->options.is_unattended && has_fault(ranks)) {
            deadline_us = MIN(deadline_us, g_get_monotonic_time() + FAULT_PATIENCE_US);
        }
        if (session->is_interrupted) {
            g_autoptr(RkSelection) all = rk_selection_new_whole(session->apps);
            rk_halt_ranks(session, all);
            return;
        }
        if (rk_blocked_search_advance(session)) {
            n_blocked =
                rk_blocked_search_covers(session, ranks) ? n_blocked + 1 + search->was_sampled : 0;
            rk_blocked_search_keep_waits(session);
        }
    }
}

// If a program starts ranks of its own meanwhile, the wait goes on for those. Returns the ranks
// that it has waited for in the end, or NULL if they are @ranks.
static RkSelection *await_with_spawned(RkSession *session, const RkSelection *ranks,
                                       int64_t deadline_us, RkAnswers *answers)
{
    RkSelection *all = NULL;
    unsigned n_spawns = session->n_spawns;
    await_stops(session, ranks, deadline_us, answers);
    while (n_spawns != session->n_spawns || (all && rk_session_awaits_spawned_ranks(session))) {
        n_spawns = session->n_spawns;
        while (rk_session_awaits_spawned_ranks(session) && !rk_session_is_cancelled(session) &&
               g_get_monotonic_time() < deadline_us) {
            rk_session_wait(session, deadline_us);
        }
        bool has_given_up = rk_session_awaits_spawned_ranks(session);
        g_clear_pointer(&all, g_array_unref);
        all = rk_selection_new_whole(session->apps);
        await_stops(session, all, deadline_us, answers);
        if (has_given_up) {
            break;
        }
    }
    return all;
}

void rk_session_await_ranks(RkSession *session, const RkSelection *ranks, bool is_batch,
                            RkAnswers *answers)
{
    const RkSessionOptions *options = &session->options;
    const RkScriptState *script = session->script;
    if (script->is_at_hit) {
        return;
    }
    int64_t deadline_us =
        script->has_no_timeout
            ? RK_NO_DEADLINE
            : g_get_monotonic_time() +
                  (is_batch ? options->timeout_us : options->is_patient * PROMPT_PATIENCE_US);
    g_autoptr(RkSelection) spawned = await_with_spawned(session, ranks, deadline_us, answers);
    ranks = spawned ? spawned : ranks;
    await_launchers(session, ranks);
    rk_take_events(session, answers);
    g_autoptr(RkSelection) busy = rk_session_list_busy(session, ranks),
                           late = rk_selection_subtract(busy, script->halted),
                           running = rk_selection_in_state(ranks, RK_IS_RUNNING);
    rk_selection_add_all(late, running);
    if (late->len > 0) {
        rk_answers_add_all(answers, session->search.shown_waits);
    }
    bool is_early = g_get_monotonic_time() < deadline_us;
    if (is_batch && !(is_early && script->is_in_block)) {
        RkNotice notice = is_early ? (RkNotice){RK_NOTICE_STILL_RUNNING}
                                   : (RkNotice){RK_NOTICE_TIMED_OUT, options->timeout_us};
        rk_selection_refuse(late, &rk_notice_schema, &notice, answers);
    }
}

bool rk_are_all_blocked(RkSession *session)
{
    rk_blocked_search_restart(session);
    session->search.due_us = 0;
    while (!rk_blocked_search_advance(session)) {
        if (rk_session_is_cancelled(session)) {
            return false;
        }
        rk_session_wait(session, RK_NO_DEADLINE);
    }
    g_autoptr(RkSelection) all = rk_selection_new_whole(session->apps);
    return rk_blocked_search_covers(session, all);
}
