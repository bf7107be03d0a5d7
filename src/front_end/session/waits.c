#include "front_end/session/waits.h"

#include "common/base/duration.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/render/answer_text.h"
#include "front_end/session/expressions.h"
#include "front_end/session/transcript.h"
#include "front_end/session/value_stats.h"
#include "front_end/verdict/positions.h"

#include <string.h>

#define PROMPT_PATIENCE_US (1500 * G_TIME_SPAN_MILLISECOND)
#define HALT_PATIENCE_US (10 * G_TIME_SPAN_SECOND)
#define LAUNCHER_PATIENCE_US (3 * G_TIME_SPAN_SECOND)
#define CHECK_US (400 * G_TIME_SPAN_MILLISECOND)

// Ranks that stop within this time of each other are told of together.
#define GATHER_US (300 * G_TIME_SPAN_MILLISECOND)

// Before ranks are paused to see where they wait, where no record of MPI calls says it.
#define LOOK_QUIET_US (2 * G_TIME_SPAN_SECOND)

static void say_waiting(const RkApp *app, RkRankSet *ranks, RkAnswers *answers,
                        const RkSchema *schema, void *body)
{
    rk_answers_add(answers, &(RkAnswer){ranks, .app = app->name, .state = rk_text_intern("running"),
                                        .schema = schema, .body = body});
    rk_answers_describe(answers);
}

// Adds to @held the ranks of @edge if they wait for some in it. Returns whether that is news.
static bool follow_edge(const RkApp *app, const RkWaitEdge *edge, const RkRankSet *stopped,
                        RkRankSet *held, RkAnswers *answers)
{
    g_autoptr(RkRankSet) waiting = rk_rank_set_copy(edge->ranks),
                         culprits = rk_rank_set_copy(edge->awaited);
    g_autoptr(RkRankSet) free = rk_rank_set_copy(edge->awaited);
    rk_rank_set_remove_all(waiting, held);
    rk_rank_set_keep(culprits, held);
    rk_rank_set_remove_all(free, held);
    rk_rank_set_remove_all(free, edge->ranks);
    if (rk_rank_set_is_empty(waiting) || rk_rank_set_is_empty(culprits) ||
        (edge->any && !rk_rank_set_is_empty(free))) {
        return false;
    }
    g_autoptr(RkRankSet) direct = rk_rank_set_copy(culprits);
    rk_rank_set_keep(direct, stopped);
    say_waiting(app, waiting, answers, &rk_blocked_wait_schema,
                &(RkBlockedWait){edge->call, direct});
    rk_rank_set_add_all(held, waiting);
    return true;
}

static void find_by_ledgers(const RkApp *app, const RkJobHistory *job, const RkRankSet *stopped,
                            RkRankSet *held, RkAnswers *answers)
{
    g_autoptr(RkReport) report = rk_report_new();
    rk_hang_watch_list_waits(job->hang, report);
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        RK_FOREACH_VALUE (const RkWaitEdge, edge, report->waits) {
            has_grown |= follow_edge(app, edge, stopped, held, answers);
        }
    }
}

// Only if the ranks are known to @stand_still, or finalize, are they surely @held.
static void find_by_stacks(RkApp *app, const RkRankSet *running, const RkRankSet *stopped,
                           bool stand_still, RkRankSet *held, RkAnswers *answers)
{
    g_autoptr(RkReport) report = rk_app_look(app, running, false, NULL);
    g_autoptr(GPtrArray) positions = report ? rk_positions_find(report) : g_ptr_array_new();
    RK_FOREACH (const RkPosition, position, positions) {
        if (position->in_mpi && position->kind != RK_MPI_OTHER) {
            if (stand_still || position->kind == RK_MPI_FINALIZE) {
                rk_rank_set_add_all(held, position->ranks);
            }
            say_waiting(app, position->ranks, answers, &rk_blocked_wait_schema,
                        &(RkBlockedWait){position->call, (RkRankSet *)stopped, true});
        }
    }
}

static void find_deadlock(RkApp *app, RkRankSet *held, RkAnswers *answers)
{
    g_autoptr(RkRankSet) all = rk_app_ranks_in(app, "stopped running");
    g_autoptr(RkReport) report = rk_app_look(app, all, false, NULL);
    const RkVerdict *verdict = report ? report->verdict : NULL;
    // A GPU's fault is proven too, and is no deadlock.
    if (verdict && report->failures->len == 0 && g_str_equal(verdict->certainty, "proven")) {
        g_autoptr(RkRankSet) stuck = rk_rank_set_new();
        RK_FOREACH_VALUE (const RkWaitEdge, edge, report->waits) {
            rk_rank_set_add_all(stuck, edge->ranks);
        }
        say_waiting(app, stuck, answers, &rk_deadlock_schema,
                    &(RkDeadlock){(char *)verdict->summary});
        rk_rank_set_add_all(held, stuck);
    }
}

// Adds those of @app's running ranks that cannot go on to @blocked.
static void find_waits(RkSession *session, RkApp *app, RkSelection *blocked, RkAnswers *answers)
{
    g_autoptr(RkRankSet) running = rk_app_ranks_in(app, "running"),
                         stopped = rk_app_ranks_in(app, "stopped");
    if (rk_rank_set_is_empty(running) || g_get_monotonic_time() < app->changed_us + CHECK_US) {
        return;
    }
    rk_watch_take_round(app->watch, false);
    const RkJobHistory *job = rk_watch_find_job(app->watch, app->job);
    g_autoptr(RkRankSet) held = rk_rank_set_copy(stopped);
    size_t n_before = answers->items->len;
    if (job && job->in_mpi) {
        find_by_ledgers(app, job, stopped, held, answers);
    }
    if (job && job->in_mpi && rk_hang_watch_wants_stacks(job->hang)) {
        find_deadlock(app, held, answers);
        session->has_just_looked = true;
    } else if (job && answers->items->len == n_before && !rk_rank_set_is_empty(stopped) &&
               !session->has_looked && job->quiet_us >= (job->in_mpi ? LOOK_QUIET_US : 0) &&
               g_get_monotonic_time() > app->changed_us + LOOK_QUIET_US) {
        find_by_stacks(app, running, stopped, job->in_mpi, held, answers);
        session->has_looked = true;
        session->has_just_looked = true;
    }
    rk_rank_set_keep(held, running);
    rk_selection_add(blocked, app, held);
}

// Returns the ranks that cannot go on.
static RkSelection *check_waits(RkSession *session, RkAnswers *answers)
{
    RkSelection *blocked = rk_selection_new();
    session->has_just_looked = false;
    g_autoptr(RkAnswers) waits = rk_answers_new();
    RK_FOREACH (RkApp, app, session->apps) {
        if (app->watch) {
            find_waits(session, app, blocked, waits);
        }
    }
    g_autoptr(json_t) json = rk_answers_to_json(waits);
    g_autofree char *text = json_dumps(json, JSON_COMPACT);
    if (waits->items->len > 0 && rk_text_intern(text) != session->told_waits) {
        session->told_waits = rk_text_intern(text);
        rk_answers_sort(waits);
        rk_answers_add_all(answers, waits);
    }
    return blocked;
}

static bool are_all_blocked(const RkSelection *ranks, const RkSelection *blocked)
{
    g_autoptr(RkSelection) running = rk_selection_in(ranks, "running");
    RK_FOREACH_VALUE (RkPart, part, running) {
        const RkRankSet *held = rk_selection_ranks(blocked, part->app);
        if (held) {
            rk_rank_set_remove_all(part->ranks, held);
        }
        if (!rk_rank_set_is_empty(part->ranks)) {
            return false;
        }
    }
    return true;
}

bool rk_are_all_blocked(RkSession *session)
{
    g_autoptr(RkAnswers) unheard = rk_answers_new();
    session->has_looked = false;
    g_autoptr(RkSelection) blocked = check_waits(session, unheard),
                           all = rk_selection_new_whole(session->apps);
    return are_all_blocked(all, blocked);
}

void rk_halt_ranks(RkSession *session, const RkSelection *ranks)
{
    session->is_interrupted = false;
    rk_session_steer(session, ranks, json_pack("{s:s}", "op", "halt"), session->changes);
    int64_t deadline_us = g_get_monotonic_time() + HALT_PATIENCE_US;
    while (rk_selection_has_running(ranks) && g_get_monotonic_time() < deadline_us &&
           !session->is_interrupted) {
        rk_session_poll(session, -1, deadline_us);
    }
    session->is_interrupted = false;
}

// A launcher has the last of the ranks' output.
static void await_launchers(RkSession *session, const RkSelection *ranks)
{
    RK_FOREACH_VALUE (const RkPart, part, ranks) {
        g_autoptr(RkRankSet) ended = rk_app_ranks_in(part->app, "ended");
        while (part->app->launcher && rk_rank_set_count(ended) == part->app->size &&
               g_get_monotonic_time() < part->app->changed_us + LAUNCHER_PATIENCE_US) {
            rk_session_poll(session, -1, INT64_MAX);
        }
    }
    rk_session_take_news(session);
}

void rk_await_ranks(RkSession *session, const RkSelection *ranks, RkAnswers *answers)
{
    rk_session_await_ranks(session, ranks, session->options.is_batch, answers);
}

void rk_session_await_ranks(RkSession *session, const RkSelection *ranks, bool is_batch,
                            RkAnswers *answers)
{
    const RkSessionOptions *options = &session->options;
    int64_t now_us = g_get_monotonic_time(), check_at_us = now_us + CHECK_US;
    int64_t deadline_us =
        now_us + (is_batch ? options->timeout_us : options->is_patient * PROMPT_PATIENCE_US);
    g_autoptr(RkAnswers) waits = rk_answers_new();
    session->told_waits = NULL;
    session->has_looked = false;
    // Twice in a row, unless their stacks say so too, since a rank that polls may have been caught
    // between two pieces of work.
    int n_blocked = 0;
    while (rk_selection_has_running(ranks) && n_blocked < 2 && !session->is_over &&
           g_get_monotonic_time() < deadline_us) {
        rk_session_poll(session, -1, MIN(deadline_us, check_at_us));
        if (session->is_interrupted) {
            g_autoptr(RkSelection) all = rk_selection_new_whole(session->apps);
            rk_halt_ranks(session, all);
            break;
        }
        if (g_get_monotonic_time() >= check_at_us) {
            g_autoptr(RkAnswers) latest = rk_answers_new();
            g_autoptr(RkSelection) blocked = check_waits(session, latest);
            n_blocked =
                are_all_blocked(ranks, blocked) ? n_blocked + 1 + session->has_just_looked : 0;
            if (latest->items->len > 0) {
                rk_answers_clear(waits);
                rk_answers_add_all(waits, latest);
            }
            check_at_us = g_get_monotonic_time() + CHECK_US;
        }
    }
    await_launchers(session, ranks);
    rk_take_events(session, answers);
    g_autoptr(RkSelection) late = rk_selection_in(ranks, "running");
    if (late->len > 0) {
        rk_answers_add_all(answers, waits);
    }
    if (is_batch) {
        g_autofree char *time = rk_duration_format(options->timeout_us);
        rk_session_say(answers, late, true,
                       g_get_monotonic_time() < deadline_us
                           ? "Did not arrive, and still runs."
                           : "Did not arrive within %s, and still runs.",
                       time);
    }
}

static int compare_naturally(gconstpointer a, gconstpointer b)
{
    return strverscmp((*(RkAnswer *const *)a)->text, (*(RkAnswer *const *)b)->text);
}

static void add_displays(RkSession *session, const RkSelection *ranks, RkAnswers *answers)
{
    RK_FOREACH (const RkDisplay, display, session->displays) {
        g_autoptr(RkAnswers) values = rk_answers_new();
        g_autoptr(RkSelection) asked =
            rk_selection_intersect(ranks, display->ranks ? display->ranks : ranks);
        rk_evaluate(session, asked, display->arguments, values);
        g_autofree char *summary = rk_summarise_numbers(values, session->apps->len > 1);
        if (summary) {
            rk_session_say(answers, NULL, false, "%u: %s: %s", display->number, display->arguments,
                           summary);
            continue;
        }
        // As in gdb, one that is out of scope here is left out.
        RK_FOREACH (const RkAnswer, value, values->items) {
            g_autofree char *text =
                g_strdup_printf("%u: %s = %s", display->number, display->arguments, value->text);
            if (!value->error) {
                rk_answers_add(answers, &(RkAnswer){value->ranks, text, .app = value->app});
            }
        }
    }
}

// Ranks that return different values to one place still share that place's answer.
static void add_change(const RkAnswer *change, RkAnswers *answers, RkAnswers *returned)
{
    char *value = strstr(change->text, "\nValue returned is ");
    g_autofree char *text = value ? g_strndup(change->text, value - change->text) : NULL;
    RkAnswer place = *change;
    place.text = value ? text : change->text;
    rk_answers_add(answers, &place);
    if (value) {
        rk_answers_add(returned, &(RkAnswer){change->ranks, value + 1, .app = change->app});
    }
}

void rk_take_events(RkSession *session, RkAnswers *answers)
{
    RK_FOREACH (RkBreakpoint, breakpoint, session->breakpoints) {
        rk_breakpoint_note(breakpoint, session->log);
        rk_breakpoint_note(breakpoint, session->changes);
    }
    session->tell_at_us = 0;
    g_ptr_array_sort(session->log->items, compare_naturally);
    rk_answers_add_all(answers, session->log);
    rk_answers_clear(session->log);
    rk_answers_sort(session->changes);
    g_autoptr(RkSelection) stopped = rk_selection_new();
    g_autoptr(RkAnswers) returned = rk_answers_new();
    RK_FOREACH (const RkAnswer, change, session->changes->items) {
        add_change(change, answers, returned);
        if (rk_text_matches(change->state, "stopped")) {
            rk_selection_add(stopped, rk_apps_find(session->apps, change->app), change->ranks);
        }
    }
    rk_answers_add_all(answers, returned);
    rk_answers_clear(session->changes);
    if (stopped->len > 0) {
        add_displays(session, stopped, answers);
    }
    rk_transcript_add_news(session, answers);
}

bool rk_gather_events(RkSession *session, RkAnswers *answers)
{
    int64_t now_us = g_get_monotonic_time();
    bool has_changes = session->changes->items->len > 0;
    if (!has_changes && session->log->items->len == 0) {
        if (now_us >= session->check_at_us) {
            g_array_unref(check_waits(session, answers));
            session->check_at_us = g_get_monotonic_time() + CHECK_US;
        }
        return false;
    }
    g_autoptr(RkSelection) all = rk_selection_new_whole(session->apps);
    session->tell_at_us = session->tell_at_us ? session->tell_at_us : now_us + GATHER_US;
    if (now_us < session->tell_at_us && rk_selection_has_running(all)) {
        return false;
    }
    rk_take_events(session, answers);
    return has_changes;
}

bool rk_wait_is_deadlock(const RkAnswer *wait)
{
    return wait->schema == &rk_deadlock_schema;
}
