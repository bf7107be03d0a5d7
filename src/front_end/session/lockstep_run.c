#include "front_end/session/lockstep_run.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "front_end/session/app_states.h"
#include "front_end/session/interrupts.h"
#include "front_end/session/lockstep_visits.h"
#include "front_end/session/resuming.h"
#include "front_end/session/session_wait.h"
#include "front_end/session/waits.h"

// How long a round waits for the other groups, so that they can all be compared at once.
#define GATHERING_US (100 * G_TIME_SPAN_MILLISECOND)
// How long to wait for the groups that are behind one that differs, and so may differ sooner.
#define CATCHING_UP_US (2 * G_TIME_SPAN_SECOND)
#define LONG_WAIT_US (10 * G_TIME_SPAN_SECOND)
// Between two checks whether all running ranks are blocked.
#define CHECK_US (400 * G_TIME_SPAN_MILLISECOND)

enum {
    BLOCKED_CHECKS = 2, // So many checks in a row must find all ranks blocked.
};

typedef struct {
    RkLockstepJudge judge;
    int64_t resumed_us, check_at_us;
    int n_blocked_checks;
} Run;

typedef struct {
    GPtrArray *stopped; // The groups that are not done, and have no running rank.
    bool has_running;
    // A running group was resumed in the last round, and so may stop soon enough to wait for.
    bool has_just_resumed;
} Progress;

static Progress read_progress(const Run *run)
{
    const GPtrArray *groups = run->judge.lockstep->groups;
    rk_lockstep_groups_update(groups, run->judge.breakpoints->numbers);
    Progress progress = {g_ptr_array_new()};
    RK_FOREACH (RkLockstepGroup, group, groups) {
        if (!group->is_done && rk_lockstep_group_has_running(group)) {
            progress.has_running = true;
            progress.has_just_resumed |= !group->is_late;
        } else if (!group->is_done) {
            g_ptr_array_add(progress.stopped, group);
        }
    }
    return progress;
}

static void resume(Run *run, const RkSelection *ranks)
{
    g_autoptr(RkAnswers) ignored = rk_answers_new();
    rk_resume_ranks(run->judge.session, ranks, &(RkResume){RK_RESUME_CONTINUE}, ignored);
    run->resumed_us = g_get_monotonic_time();
    run->n_blocked_checks = 0;
}

static bool run_round(Run *run, const GPtrArray *stopped, GError **error)
{
    RK_FOREACH (RkLockstepGroup, group, run->judge.lockstep->groups) {
        group->is_late = rk_lockstep_group_has_running(group);
    }
    g_autoptr(RkSelection) going_on = rk_selection_new();
    if (!rk_lockstep_judge_stopped(&run->judge, stopped, going_on, error)) {
        return false;
    }
    resume(run, going_on);
    return true;
}

static void report_long_wait(RkLockstep *lockstep, const RkApp *app, const RkRankSet *ranks)
{
    if (lockstep->on_long_wait) {
        lockstep->on_long_wait(app, ranks);
    }
    lockstep->on_long_wait = NULL;
}

static void check_for_blocked_ranks(Run *run, int64_t waited_us)
{
    RkLockstep *lockstep = run->judge.lockstep;
    run->n_blocked_checks = rk_are_all_blocked(run->judge.session) ? run->n_blocked_checks + 1 : 0;
    run->check_at_us = g_get_monotonic_time() + CHECK_US;
    g_autoptr(RkRankSet) ours = rk_app_ranks_in_state(lockstep->apps[0], RK_IS_RUNNING),
                         theirs = rk_app_ranks_in_state(lockstep->apps[1], RK_IS_RUNNING);
    if (waited_us > LONG_WAIT_US && rk_rank_set_is_empty(ours) != rk_rank_set_is_empty(theirs)) {
        size_t side = rk_rank_set_is_empty(ours);
        report_long_wait(lockstep, lockstep->apps[side], side ? theirs : ours);
    }
}

static bool run_rounds(Run *run, GError **error)
{
    RkLockstep *lockstep = run->judge.lockstep;
    while (!rk_session_is_cancelled(run->judge.session)) {
        Progress progress = read_progress(run);
        g_autoptr(GPtrArray) stopped = progress.stopped;
        int64_t now_us = g_get_monotonic_time(), waited_us = now_us - run->resumed_us;
        bool is_held = lockstep->difference.kind && !lockstep->goes_on;
        if (stopped->len > 0 && (!progress.has_just_resumed || waited_us > GATHERING_US)) {
            if (!run_round(run, stopped, error)) {
                return false;
            }
        } else if (!progress.has_running || (is_held && waited_us > CATCHING_UP_US)) {
            return true;
        } else if (run->n_blocked_checks >= BLOCKED_CHECKS ||
                   (lockstep->timeout_us && waited_us > lockstep->timeout_us)) {
            return rk_lockstep_judge_standstill(&run->judge, error);
        } else if (waited_us > CHECK_US && now_us > run->check_at_us) {
            check_for_blocked_ranks(run, waited_us);
        } else {
            rk_session_wait(run->judge.session, now_us + GATHERING_US);
        }
    }
    g_autofree char *so_far = rk_lockstep_describe(lockstep);
    return rk_fail(error, RK_ERROR_TARGET, "interrupted; %s", so_far);
}

// A script may go on to run the program again, and only its first run has been compared.
static void await_launch_end(RkLockstep *lockstep, RkSession *session, const RkApp *app)
{
    int64_t start_us = g_get_monotonic_time();
    int64_t deadline_us = lockstep->timeout_us ? start_us + lockstep->timeout_us : INT64_MAX;
    while (app->launcher && !app->has_rerun && !rk_session_is_cancelled(session) &&
           g_get_monotonic_time() < deadline_us) {
        rk_session_wait(session, MIN(deadline_us, g_get_monotonic_time() + LONG_WAIT_US));
        if (g_get_monotonic_time() > start_us + LONG_WAIT_US) {
            report_long_wait(lockstep, app, NULL);
        }
    }
    if (app->has_rerun || app->launcher) {
        g_autoptr(RkRankSet) all = rk_app_all_ranks(app);
        rk_omitted_add(lockstep->omitted, all,
                       (RkComparisonNote){app->has_rerun ? RK_NOTE_RERUN : RK_NOTE_LAUNCH_NOT_ENDED,
                                          app->name});
    }
}

// Nothing has differed. That proves the runs equal only if nothing went unseen.
static bool check_coverage(const RkLockstepBreakpoints *breakpoints, GError **error)
{
    RkLockstep *lockstep = breakpoints->lockstep;
    for (size_t i = 0; i < lockstep->assertions->len; i++) {
        if (rk_assertion_at(lockstep->assertions, i)->n_visits == 0) {
            return rk_lockstep_fail_unvisited(
                breakpoints, rk_assertions_find_place(lockstep->assertions, i), 0, error);
        }
    }
    rk_lockstep_omit_unplaced(breakpoints);
    for (size_t side = 0; side < 2; side++) {
        // Do not wait for the launcher to end if the result is incomplete already.
        if (lockstep->omitted->len == 0) {
            await_launch_end(lockstep, breakpoints->session, lockstep->apps[side]);
        }
        if (lockstep->omitted->len == 0) {
            rk_lockstep_note_unknown_ends(lockstep, lockstep->apps[side]);
        }
    }
    return true;
}

bool rk_lockstep_run(RkLockstep *lockstep, RkSession *session, GError **error)
{
    g_autoptr(GPtrArray) apps = RK_LIST(lockstep->apps[0], lockstep->apps[1]);
    RK_FOREACH (RkApp, app, apps) {
        g_autoptr(RkRankSet) live = rk_app_ranks_in_state(app, RK_IS_LIVE);
        if (rk_rank_set_is_empty(live)) {
            return rk_fail(error, RK_ERROR_USAGE, "$%s has ended; `start` launches it again",
                           app->name);
        }
    }
    rk_lockstep_prepare(lockstep);
    g_autoptr(RkSelection) all = rk_selection_new_whole(apps);
    g_autoptr(RkLockstepBreakpoints) breakpoints = rk_lockstep_breakpoints_new(lockstep, session);
    Run run = {{lockstep, session, breakpoints}};
    bool ok = rk_lockstep_breakpoints_set(breakpoints, error);
    if (ok) {
        resume(&run, all);
        ok = run_rounds(&run, error) &&
             (lockstep->difference.kind || check_coverage(breakpoints, error));
    }
    rk_halt_ranks(session, all);
    rk_lockstep_breakpoints_delete(breakpoints, all);
    rk_answers_clear(session->changes);
    rk_answers_clear(session->log);
    session->n_plain_in_log = 0;
    return ok;
}
