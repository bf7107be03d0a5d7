#include "front_end/session/blocked_ranks.h"

#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/render/answer_text.h"
#include "front_end/verdict/positions.h"

// Where the records of MPI calls do not say whom ranks wait for, the ranks are paused to sample
// their stacks, once the job has made no progress for this long.
#define SAMPLE_QUIET_US (2 * G_TIME_SPAN_SECOND)

static void add_wait(const RkApp *app, RkRankSet *ranks, RkAnswers *answers, const RkSchema *schema,
                     void *body)
{
    rk_answers_add(answers, &(RkAnswer){ranks, .app = app->name, .state = rk_text_intern("running"),
                                        .schema = schema, .body = body});
    rk_answers_describe(answers);
}

// Adds the ranks of @edge to @held if they wait for ranks in it. Returns whether @held has grown.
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
    add_wait(app, waiting, answers, &rk_blocked_wait_schema, &(RkBlockedWait){edge->call, direct});
    rk_rank_set_add_all(held, waiting);
    return true;
}

static void find_by_call_records(const RkApp *app, const RkJobHistory *job,
                                 const RkRankSet *stopped, RkRankSet *held, RkAnswers *answers)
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

// Guesses from their stacks whom the @running ranks wait for. They are added to @held only if they
// are known to @stand_still, or are in MPI_Finalize.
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
            add_wait(app, position->ranks, answers, &rk_blocked_wait_schema,
                     &(RkBlockedWait){position->call, (RkRankSet *)stopped, true});
        }
    }
}

static void find_deadlock(RkApp *app, RkRankSet *held, RkAnswers *answers)
{
    g_autoptr(RkRankSet) all = rk_app_ranks_in_state(app, RK_IS_LIVE);
    g_autoptr(RkReport) report = rk_app_look(app, all, false, NULL);
    const RkVerdict *verdict = report ? report->verdict : NULL;
    // A GPU's fault is proven too, and is no deadlock.
    if (verdict && report->failures->len == 0 && g_str_equal(verdict->certainty, "proven")) {
        g_autoptr(RkRankSet) stuck = rk_rank_set_new();
        RK_FOREACH_VALUE (const RkWaitEdge, edge, report->waits) {
            rk_rank_set_add_all(stuck, edge->ranks);
        }
        add_wait(app, stuck, answers, &rk_deadlock_schema, &(RkDeadlock){(char *)verdict->summary});
        rk_rank_set_add_all(held, stuck);
    }
}

// Adds those of @app's running ranks that cannot go on to @blocked.
static void find_waits(RkSession *session, RkApp *app, RkBlockedRanks *blocked)
{
    RkAnswers *answers = blocked->waits;
    g_autoptr(RkRankSet) running = rk_app_ranks_in_state(app, RK_IS_RUNNING),
                         stopped = rk_app_ranks_in_state(app, RK_IS_STOPPED);
    if (rk_rank_set_is_empty(running) ||
        g_get_monotonic_time() < app->changed_us + RK_BLOCKED_CHECK_US) {
        return;
    }
    int64_t changed_us = app->changed_us;
    const RkJobHistory *job = rk_app_read_progress(app);
    if (app->changed_us != changed_us) {
        return;
    }
    g_autoptr(RkRankSet) held = rk_rank_set_copy(stopped);
    size_t n_before = answers->items->len;
    if (job && job->in_mpi) {
        find_by_call_records(app, job, stopped, held, answers);
    }
    if (job && job->in_mpi && rk_hang_watch_wants_stacks(job->hang)) {
        find_deadlock(app, held, answers);
        blocked->was_sampled = true;
    } else if (job && answers->items->len == n_before && !rk_rank_set_is_empty(stopped) &&
               !session->has_sampled && job->quiet_us >= (job->in_mpi ? SAMPLE_QUIET_US : 0) &&
               g_get_monotonic_time() > app->changed_us + SAMPLE_QUIET_US) {
        find_by_stacks(app, running, stopped, job->in_mpi, held, answers);
        session->has_sampled = true;
        blocked->was_sampled = true;
    }
    rk_rank_set_keep(held, running);
    rk_selection_add(blocked->ranks, app, held);
}

RkBlockedRanks rk_blocked_ranks_find(RkSession *session)
{
    RkBlockedRanks blocked = {rk_selection_new(), rk_answers_new()};
    RK_FOREACH (RkApp, app, session->apps) {
        if (app->watch) {
            find_waits(session, app, &blocked);
        }
    }
    rk_answers_sort(blocked.waits);
    return blocked;
}

void rk_blocked_ranks_clear(RkBlockedRanks *blocked)
{
    g_array_unref(blocked->ranks);
    rk_answers_free(blocked->waits);
}

bool rk_blocked_ranks_cover(const RkBlockedRanks *blocked, const RkSelection *ranks)
{
    g_autoptr(RkSelection) others = rk_selection_subtract(ranks, blocked->ranks);
    return !rk_selection_has_running(others);
}

void rk_blocked_ranks_show(RkSession *session, const RkBlockedRanks *blocked, RkAnswers *answers)
{
    session->told_waits = "";
    rk_answers_clear(session->shown_waits);
    rk_answers_add_all(session->shown_waits, blocked->waits);
    rk_answers_add_all(answers, blocked->waits);
}
