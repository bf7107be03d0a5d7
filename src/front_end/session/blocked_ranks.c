#include "front_end/session/blocked_ranks.h"

#include "common/base/scoped.h"
#include "front_end/session/app_requests.h"
#include "front_end/session/app_states.h"
#include "front_end/session/rank_stops.h"
#include "front_end/session/search_state.h"
#include "front_end/verdict/graph_lists.h"
#include "front_end/verdict/judge.h"

// Between two searches, and between a change of state and the next search.
#define PAUSE_US (400 * G_TIME_SPAN_MILLISECOND)

// Where the records of MPI calls do not say whom ranks wait for, the ranks are paused to sample
// their stacks, once the job has made no progress for this long.
#define SAMPLE_QUIET_US (2 * G_TIME_SPAN_SECOND)

// The pause between two samples for the option note_stacks doubles up to this.
#define MAX_NOTE_PAUSE_US G_TIME_SPAN_MINUTE

static void add_wait(const RkApp *app, RkRankSet *ranks, RkAnswers *answers, const RkSchema *schema,
                     void *body)
{
    rk_answers_add(answers, &(RkAnswer){ranks, .app = app->name, .schema = schema, .body = body});
}

static void find_by_call_records(const RkApp *app, RkRankSet *held, RkAnswers *answers)
{
    g_autoptr(GArray) stops = rk_app_list_stops(app);
    g_autoptr(GArray) list = rk_watch_find_held(app->watch, app->job, stops);
    RK_FOREACH_VALUE (const RkHeldRanks, each, list) {
        rk_rank_set_add_all(held, each->ranks);
        add_wait(app, each->ranks, answers, &rk_blocked_wait_schema,
                 &(RkBlockedWait){each->call, each->stopped, each->is_guess});
    }
}

// Finds from their stacks whom the @running ranks wait for. The records of process groups may tell.
// Where it is a guess, they are added to @held only if they are known to @stand_still, or are in
// MPI_Finalize.
static void find_by_stacks(RkApp *app, const RkRankSet *running, bool stand_still, RkRankSet *held,
                           RkAnswers *answers)
{
    g_autoptr(RkReport) report = rk_app_sample_in_task(app, running, false, NULL);
    if (!report) {
        return;
    }
    g_autoptr(GArray) stops = rk_app_list_stops(app);
    const RkWaitHistory history = {.stops = stops};
    g_autoptr(RkJudgement) judgement = rk_judge(report, &history);
    g_autoptr(GArray) list = rk_graph_list_held(judgement->job);
    RK_FOREACH_VALUE (const RkHeldRanks, each, list) {
        if (stand_still || !each->is_guess ||
            !judgement->job->ranks[rk_rank_set_next(each->ranks, 0)].is_waiting) {
            rk_rank_set_add_all(held, each->ranks);
        }
        add_wait(app, each->ranks, answers, &rk_blocked_wait_schema,
                 &(RkBlockedWait){each->call, each->stopped, each->is_guess});
    }
}

static void find_deadlock(RkApp *app, RkRankSet *held, RkAnswers *answers)
{
    g_autoptr(RkRankSet) all = rk_app_ranks_in_state(app, RK_IS_LIVE);
    g_autoptr(RkReport) report = rk_app_sample_in_task(app, all, false, NULL);
    const RkVerdict *verdict = report ? report->verdict : NULL;
    // A GPU's fault is proven too, and is no deadlock.
    if (verdict && report->failures->len == 0 && verdict->certainty == RK_CERTAINTY_PROVEN) {
        g_autoptr(RkRankSet) stuck = rk_rank_set_new();
        RK_FOREACH_VALUE (const RkWaitEdge, edge, report->waits) {
            rk_rank_set_add_all(stuck, edge->ranks);
        }
        add_wait(app, stuck, answers, &rk_deadlock_schema, &(RkDeadlock){(char *)verdict->summary});
        rk_rank_set_add_all(held, stuck);
    }
}

// Adds those of @app's running ranks that cannot go on to the result of @search.
static void find_waits(RkApp *app, RkBlockedSearch *search)
{
    RkAnswers *answers = search->waits;
    g_autoptr(RkRankSet) running = rk_app_ranks_in_state(app, RK_IS_RUNNING),
                         stopped = rk_app_ranks_in_state(app, RK_IS_STOPPED);
    if (rk_rank_set_is_empty(running) || g_get_monotonic_time() < app->changed_us + PAUSE_US) {
        return;
    }
    rk_watch_take_round(app->watch, false);
    const RkJobHistory *job =
        rk_task_is_cancelled() ? NULL : rk_watch_find_job(app->watch, app->job);
    g_autoptr(RkRankSet) held = rk_rank_set_copy(stopped);
    size_t n_before = answers->items->len;
    if (job && job->in_mpi && !rk_rank_set_is_empty(stopped)) {
        find_by_call_records(app, held, answers);
        job = rk_task_is_cancelled() ? NULL : rk_watch_find_job(app->watch, app->job);
    }
    if (job && job->in_mpi && rk_hang_watch_wants_stacks(job->hang)) {
        find_deadlock(app, held, answers);
        search->was_sampled = true;
    } else if (job && answers->items->len == n_before && !rk_rank_set_is_empty(stopped) &&
               g_get_monotonic_time() >= search->guess_at_us &&
               job->quiet_us >= (job->in_mpi ? SAMPLE_QUIET_US : 0) &&
               g_get_monotonic_time() > app->changed_us + SAMPLE_QUIET_US) {
        find_by_stacks(app, running, job->in_mpi, held, answers);
        search->has_guessed = true;
        search->was_sampled = true;
    }
    rk_rank_set_keep(held, running);
    rk_selection_add(search->ranks, app, held);
}

// A scheduler ends the ranks and their gdbs together with Rankle, so there may be no later chance.
// This is a part of the search since only one task at a time may ask a watch.
static void note_stacks(RkSession *session)
{
    RkBlockedSearch *search = &session->search;
    RK_FOREACH (RkApp, app, session->apps) {
        g_autoptr(RkRankSet) live = rk_app_ranks_in_state(app, RK_IS_LIVE);
        g_autoptr(RkReport) report = app->watch && !rk_task_is_cancelled()
                                         ? rk_app_sample_in_task(app, live, false, NULL)
                                         : NULL;
        if (report && !rk_task_is_cancelled()) {
            session->options.note_stacks(app, report, session->options.data);
        }
    }
    search->note_pause_us = MIN(2 * search->note_pause_us, MAX_NOTE_PAUSE_US);
    search->note_at_us = g_get_monotonic_time() + search->note_pause_us;
}

static void run_search(void *data)
{
    RkSession *session = data;
    if (session->options.note_stacks && g_get_monotonic_time() >= session->search.note_at_us) {
        note_stacks(session);
    }
    RK_FOREACH (RkApp, app, session->apps) {
        if (app->watch && !rk_task_is_cancelled()) {
            find_waits(app, &session->search);
        }
    }
    rk_answers_sort(session->search.waits);
    rk_condition_notify(&session->changed);
}

static void clear_result(RkBlockedSearch *search)
{
    g_array_set_size(search->ranks, 0);
    rk_answers_clear(search->waits);
    search->was_sampled = search->has_guessed = false;
}

void rk_blocked_search_restart(RkSession *session)
{
    RkBlockedSearch *search = &session->search;
    rk_session_stop_search(session);
    rk_answers_clear(search->shown_waits);
    search->guess_at_us = search->guess_pause_us = 0;
    search->note_pause_us = SAMPLE_QUIET_US;
    search->note_at_us = g_get_monotonic_time() + SAMPLE_QUIET_US;
    search->due_us = g_get_monotonic_time() + PAUSE_US;
}

bool rk_blocked_search_advance(RkSession *session)
{
    RkBlockedSearch *search = &session->search;
    int64_t now_us = g_get_monotonic_time();
    if (!search->task && now_us >= search->due_us) {
        clear_result(search);
        search->began_us = now_us;
        search->task = rk_task_start(run_search, session);
    }
    if (!search->task || !rk_task_has_returned(search->task)) {
        return false;
    }
    rk_task_join(g_steal_pointer(&search->task));
    search->due_us = now_us + PAUSE_US;
    RK_FOREACH (const RkApp, app, session->apps) {
        if (app->changed_us >= search->began_us) {
            clear_result(search); // It is out of date.
        }
    }
    // A guess pauses the ranks, so it is made ever more seldom. They may reach a wait much later.
    if (search->has_guessed) {
        search->guess_pause_us = MAX(2 * search->guess_pause_us, SAMPLE_QUIET_US);
        search->guess_at_us = now_us + search->guess_pause_us;
    }
    return true;
}

bool rk_blocked_search_covers(const RkSession *session, const RkSelection *ranks)
{
    g_autoptr(RkSelection) others = rk_selection_subtract(ranks, session->search.ranks);
    return !rk_selection_has_running(others);
}

bool rk_blocked_search_keep_waits(RkSession *session)
{
    RkBlockedSearch *search = &session->search;
    if (search->waits->items->len == 0 || rk_answers_equal(search->waits, search->shown_waits)) {
        return false;
    }
    rk_answers_clear(search->shown_waits);
    rk_answers_add_all(search->shown_waits, search->waits);
    return true;
}
