#include "front_end/commands/hit_commands.h"

#include "common/base/scoped.h"
#include "front_end/commands/block_run.h"
#include "front_end/commands/replies.h"
#include "front_end/session/due_hits.h"
#include "front_end/session/interrupts.h"
#include "front_end/session/script_state.h"
#include "front_end/session/session_wait.h"
#include "front_end/session/transcript.h"
#include "front_end/session/waits.h"

#define MIN_GATHER_US G_TIME_SPAN_MILLISECOND

// Ranks that run may be waiting for those at the hit, and then never come. So the time that they
// are given shrinks whenever it has been spent in vain.
static void gather_hits(RkSession *session)
{
    RkScriptState *script = session->script;
    g_autoptr(RkSelection) all = rk_selection_new_whole(session->apps);
    int64_t deadline_us = g_get_monotonic_time() + script->gather_us;
    while (rk_selection_has_running(all) && g_get_monotonic_time() < deadline_us &&
           !rk_session_is_cancelled(session)) {
        rk_session_wait(session, deadline_us);
    }
    script->gather_us =
        CLAMP(rk_selection_has_running(all) ? script->gather_us / 4 : script->gather_us * 2,
              MIN_GATHER_US, RK_MAX_GATHER_US);
}

// Shows the log, which has what happened before the hits, and then @stops.
static void show_stops(const RkScriptRunner *runner, RkAnswers *stops)
{
    g_auto(RkReply) reply = rk_reply_begin(runner->session);
    rk_take_log_and_stops(runner->session, stops, reply.answers);
    reply.is_whole = true;
    rk_reply_finish(&reply, runner->session, NULL);
    rk_block_show(runner, "commands", &reply);
}

// Returns the stops of @hits for @ranks alone.
static RkAnswers *select_stops(const RkSession *session, const RkDueHits *hits,
                               const RkSelection *ranks)
{
    RkAnswers *some = rk_answers_new();
    RK_FOREACH (const RkAnswer, stop, hits->stops->items) {
        const RkRankSet *wanted = rk_selection_ranks(ranks, rk_apps_find(session->apps, stop->app));
        if (wanted && rk_rank_set_intersects(wanted, stop->ranks)) {
            RkAnswer part = *stop;
            g_autoptr(RkRankSet) both = part.ranks = rk_rank_set_copy(stop->ranks);
            rk_rank_set_keep(both, wanted);
            rk_answers_add(some, &part);
        }
    }
    return some;
}

static void serve(const RkScriptRunner *runner, const RkDueHits *hits)
{
    RkSession *session = runner->session;
    g_autoptr(RkAnswers) none = rk_answers_new();
    show_stops(runner, hits->is_silent ? none : hits->stops);
    g_autoptr(RkSelection) done = rk_hit_block_run(runner, hits->ranks, hits->commands),
                           busy = rk_session_list_busy(session, hits->ranks),
                           resumed = rk_selection_subtract(session->script->resumed,
                                                           session->script->halted);
    rk_selection_add_all(busy, resumed);
    g_autoptr(RkSelection) idle = rk_selection_subtract(hits->ranks, busy),
                           staying = rk_selection_in_state(idle, RK_IS_STOPPED),
                           cut_short = rk_selection_subtract(staying, done);
    // The user must learn where an error or an interrupt has left a rank.
    if (hits->is_silent && cut_short->len > 0) {
        g_autoptr(RkAnswers) stops = select_stops(session, hits, cut_short);
        show_stops(runner, stops);
    }
    if (runner->keep_stops && staying->len > 0) {
        g_autoptr(RkAnswers) stops = select_stops(session, hits, staying);
        runner->keep_stops(stops, runner->data);
    }
}

void rk_hit_commands_run(const RkScriptRunner *runner)
{
    RkSession *session = runner->session;
    RkScriptState *script = session->script;
    if (script->is_at_hit || !rk_session_has_due_hits(session)) {
        return;
    }
    gather_hits(session);
    // This may be in the middle of another command.
    bool is_in_command = session->transcript->is_in_command;
    RkSelection *resumed = script->resumed;
    script->resumed = rk_selection_new();
    script->is_at_hit = true;
    unsigned n_interrupts = script->n_interrupts;
    for (size_t n_left = session->changes->items->len;
         n_left > 0 && !rk_session_is_cancelled(session) && n_interrupts == script->n_interrupts;
         n_left--) {
        g_auto(RkDueHits) hits = rk_due_hits_take(session);
        if (!hits.commands) {
            break;
        }
        g_array_set_size(script->resumed, 0);
        serve(runner, &hits);
    }
    // One of the commands has taken the interrupt, which was meant for the whole job.
    if (n_interrupts != script->n_interrupts && !rk_session_is_cancelled(session)) {
        g_autoptr(RkSelection) all = rk_selection_new_whole(session->apps);
        rk_halt_ranks(session, all);
    }
    script->is_at_hit = false;
    g_array_unref(script->resumed);
    script->resumed = resumed;
    session->transcript->is_in_command = is_in_command;
}
