#include "front_end/session/due_hits.h"

#include "common/base/scoped.h"
#include "front_end/session/script_state.h"

// Adds the commands of the breakpoint @number to @lines. Returns whether it is silent.
static bool add_commands(const RkSession *session, uint32_t number, GPtrArray *lines,
                         bool *has_commands)
{
    const RkBreakpoint *breakpoint = rk_breakpoint_table_find(session->breakpoints, number);
    if (!breakpoint || !breakpoint->commands) {
        return false;
    }
    *has_commands = true;
    bool is_silent = g_str_equal(breakpoint->commands[0], "silent");
    g_autofree char *digits = g_strdup_printf("%u", number);
    for (char **line = breakpoint->commands + is_silent; *line; line++) {
        GString *text = g_string_new(*line);
        g_string_replace(text, "$_hit_bpnum", digits, 0);
        g_ptr_array_add(lines, g_string_free(text, false));
    }
    return is_silent;
}

// Returns the commands that are due for @change, or NULL if it is no hit of a breakpoint with any.
static char **list_commands(const RkSession *session, const RkAnswer *change, bool *is_silent)
{
    const RkStateChange *body = rk_answer_as(change, &rk_state_change_schema);
    const RkStop *stop = body ? body->stop : NULL;
    if (!stop || !stop->breakpoint || stop->reason == RK_STOP_WATCHPOINT_SCOPE) {
        return NULL;
    }
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    bool has_commands = false;
    *is_silent =
        add_commands(session, stop->breakpoint, lines, &has_commands) && !stop->condition_error;
    RK_FOREACH (const RkBreakpoint, breakpoint, session->breakpoints) {
        uint32_t number = breakpoint->spec.number;
        if (stop->other_breakpoints && rk_rank_set_contains(stop->other_breakpoints, number)) {
            *is_silent &= add_commands(session, number, lines, &has_commands);
        }
    }
    g_ptr_array_add(lines, NULL);
    return has_commands ? (char **)g_ptr_array_free(g_steal_pointer(&lines), false) : NULL;
}

// Returns the ranks of @change that have commands due. They must not have moved on since.
static RkRankSet *find_due_ranks(const RkSession *session, const RkAnswer *change)
{
    g_auto(GStrv) commands = list_commands(session, change, &(bool){0});
    const RkApp *app = commands ? rk_apps_find(session->apps, change->app) : NULL;
    const RkAnswer *state = app ? g_hash_table_lookup(app->states->index, change) : NULL;
    RkRankSet *ranks = state ? rk_rank_set_copy(state->ranks) : rk_rank_set_new();
    rk_rank_set_keep(ranks, change->ranks);
    return ranks;
}

static bool has_any_commands(const RkSession *session)
{
    RK_FOREACH (const RkBreakpoint, breakpoint, session->breakpoints) {
        if (breakpoint->commands) {
            return true;
        }
    }
    return false;
}

RkSelection *rk_due_hits_list_ranks(const RkSession *session)
{
    RkSelection *due = rk_selection_new();
    if (!has_any_commands(session)) {
        return due;
    }
    RK_FOREACH (const RkAnswer, change, session->changes->items) {
        g_autoptr(RkRankSet) ranks = find_due_ranks(session, change);
        if (!rk_rank_set_is_empty(ranks)) {
            rk_selection_add(due, rk_apps_find(session->apps, change->app), ranks);
        }
    }
    return due;
}

bool rk_session_has_due_hits(const RkSession *session)
{
    g_autoptr(RkSelection) due = rk_due_hits_list_ranks(session);
    return due->len > 0;
}

int64_t rk_due_hits_limit_wait(const RkSession *session, int64_t deadline_us)
{
    return rk_session_has_due_hits(session) ? 0 : deadline_us;
}

RkSelection *rk_session_list_busy(const RkSession *session, const RkSelection *ranks)
{
    g_autoptr(RkSelection) due = rk_due_hits_list_ranks(session),
                           asked = rk_selection_intersect(due, ranks);
    RkSelection *busy = rk_selection_in_state(ranks, RK_IS_RUNNING);
    rk_selection_add_all(busy, asked);
    return busy;
}

RkSelection *rk_session_list_resumable(const RkSession *session, const RkSelection *ranks)
{
    // A rank that runs may have a hit on its way here.
    g_autoptr(RkSelection) held =
        has_any_commands(session) ? rk_session_list_busy(session, ranks) : rk_selection_new();
    if (session->script->is_at_hit) {
        rk_selection_add_all(held, session->script->halted);
    }
    return rk_selection_subtract(ranks, held);
}

// Adds @change for @ranks to @some, and for its other ranks to @others.
static void divide(const RkAnswer *change, RkRankSet *ranks, RkAnswers *some, RkAnswers *others)
{
    g_autoptr(RkRankSet) rest = rk_rank_set_copy(change->ranks);
    rk_rank_set_remove_all(rest, ranks);
    RkAnswer part = *change;
    if (!rk_rank_set_is_empty(ranks)) {
        part.ranks = ranks;
        rk_answers_add(some, &part);
    }
    if (rk_rank_set_is_empty(ranks) || !rk_rank_set_is_empty(rest)) {
        part.ranks = rest;
        rk_answers_add(others, &part);
    }
}

RkAnswers *rk_session_take_plain_changes(RkSession *session)
{
    g_autoptr(RkAnswers) all = session->changes;
    session->changes = rk_answers_new();
    if (!has_any_commands(session)) {
        return g_steal_pointer(&all);
    }
    RkAnswers *plain = rk_answers_new();
    RK_FOREACH (const RkAnswer, change, all->items) {
        g_autoptr(RkRankSet) ranks = find_due_ranks(session, change);
        divide(change, ranks, session->changes, plain);
    }
    return plain;
}

RkDueHits rk_due_hits_take(RkSession *session)
{
    g_autoptr(RkAnswers) all = session->changes;
    session->changes = rk_answers_new();
    RkDueHits hits = {0};
    RK_FOREACH (const RkAnswer, change, all->items) {
        bool is_silent = false;
        g_auto(GStrv) commands = list_commands(session, change, &is_silent);
        g_autoptr(RkRankSet) ranks = find_due_ranks(session, change);
        bool is_due = !rk_rank_set_is_empty(ranks);
        if (is_due && !hits.commands) {
            hits =
                (RkDueHits){rk_answers_new(), rk_selection_new(), g_strdupv(commands), is_silent};
        }
        if (is_due && is_silent == hits.is_silent &&
            g_strv_equal((const char **)commands, (const char **)hits.commands)) {
            divide(change, ranks, hits.stops, session->changes);
            rk_selection_add(hits.ranks, rk_apps_find(session->apps, change->app), ranks);
        } else {
            rk_answers_add(session->changes, change);
        }
    }
    return hits;
}

void rk_due_hits_clear(RkDueHits *hits)
{
    g_clear_pointer(&hits->stops, rk_answers_free);
    g_clear_pointer(&hits->ranks, g_array_unref);
    g_strfreev(hits->commands);
}
