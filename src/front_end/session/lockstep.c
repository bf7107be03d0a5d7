#include "front_end/session/lockstep.h"
#include "front_end/render/breakpoint_text.h"
#include "front_end/session/job_breakpoints.h"

#include "common/base/error.h"
#include "common/base/scoped.h"
#include "common/base/text.h"
#include "front_end/session/lockstep_groups.h"
#include "front_end/session/starting.h"
#include "front_end/session/waits.h"

#include <string.h>

// For the other teams, once one has arrived.
#define GATHERING_US (100 * G_TIME_SPAN_MILLISECOND)
// For teams that are behind the one that differs, and may differ sooner.
#define CATCHING_UP_US (2 * G_TIME_SPAN_SECOND)
#define LONG_WAIT_US (10 * G_TIME_SPAN_SECOND)
#define CHECK_US (400 * G_TIME_SPAN_MILLISECOND)

typedef struct {
    RkLockstep *lockstep;
    RkSession *session;
    uint32_t first_breakpoint; // The first assertion's; the others follow.
    RkRankSet *breakpoints;
    RkAnswers *pending; // Of ranks in which a breakpoint had no place when it was set.
    uint32_t difference_step;
    int64_t moved_us;
} Run;

RkLockstep *rk_lockstep_new(void)
{
    RkLockstep lockstep = {.assertions = g_array_new(false, true, sizeof(RkAssertion)),
                           .omitted = rk_labels_new(),
                           .notes = g_ptr_array_new(),
                           .teams = g_ptr_array_new_with_free_func((GDestroyNotify)rk_team_free)};
    return g_memdup2(&lockstep, sizeof lockstep);
}

void rk_lockstep_free(RkLockstep *lockstep)
{
    g_array_unref(lockstep->assertions);
    rk_labels_free(lockstep->omitted);
    g_ptr_array_unref(lockstep->notes);
    g_ptr_array_unref(lockstep->teams);
    g_free(lockstep);
}

static RkAssertion *assertion_at(const RkLockstep *lockstep, size_t index)
{
    return &g_array_index(lockstep->assertions, RkAssertion, index);
}

// Returns the first assertion that has the same places as the one at @index.
static size_t find_place(const RkLockstep *lockstep, size_t index)
{
    size_t first = 0;
    const char *const *at = assertion_at(lockstep, index)->at;
    while (first < index && (assertion_at(lockstep, first)->at[0] != at[0] ||
                             assertion_at(lockstep, first)->at[1] != at[1])) {
        first++;
    }
    return first;
}

static void form_teams(RkLockstep *lockstep)
{
    RkApp *const *apps = lockstep->apps;
    bool has_layout = false;
    RK_FOREACH_VALUE (RkAssertion, assertion, lockstep->assertions) {
        has_layout |= assertion->layout[0].n_axes || assertion->layout[1].n_axes;
        assertion->n_visits = assertion->n_failed = assertion->n_incomplete = 0;
    }
    uint32_t count = has_layout ? 1 : MIN(apps[0]->size, apps[1]->size);
    g_ptr_array_set_size(lockstep->teams, 0);
    for (uint32_t rank = 0; rank < count; rank++) {
        g_ptr_array_add(lockstep->teams,
                        rk_team_new(apps, rank, has_layout, lockstep->assertions->len));
    }
    for (size_t side = 0; side < 2; side++) {
        lockstep->jobs[side] =
            apps[side]->watch ? rk_text_intern(apps[side]->watch->address) : NULL;
    }
    rk_labels_free(lockstep->omitted);
    lockstep->omitted = rk_labels_new();
    const RkApp *larger = apps[apps[1]->size > apps[0]->size];
    if (!has_layout && larger->size > count) {
        g_autoptr(RkRankSet) extra = rk_rank_set_new();
        rk_rank_set_add_range(extra, count, larger->size - 1);
        rk_omit_extra_ranks(lockstep->omitted, larger, extra);
    }
}

static bool plant(const Run *run, size_t index, size_t side, GError **error)
{
    const char *at = assertion_at(run->lockstep, index)->at[side];
    g_autoptr(RkSelection) ranks = rk_teams_select(run->lockstep->teams, side);
    g_autoptr(RkAnswers) answers = rk_answers_new();
    rk_session_add_internal_breakpoint(run->session, run->first_breakpoint + index, at, ranks,
                                       answers);
    RK_FOREACH (const RkAnswer, answer, answers->items) {
        const RkBreakpointStatus *status = rk_answer_as(answer, &rk_breakpoint_status_schema);
        if (answer->error || !status) {
            return rk_fail(error, RK_ERROR_TARGET, "in $%s: %s", answer->app,
                           g_strdelimit(answer->text, "\n", ' '));
        }
        g_autofree char *advice = rk_breakpoint_status_advice(status);
        if (rk_breakpoint_state_is_pending(status->state)) {
            rk_answers_add(run->pending, answer);
        } else if (advice) {
            // A note has no full stop of its own.
            rk_notes_add(run->lockstep->notes, "%s in $%s: %.*s", at, answer->app,
                         (int)strlen(advice) - 1, advice);
        }
    }
    return true;
}

static void resume(Run *run, const RkSelection *ranks)
{
    g_autoptr(RkAnswers) unheard = rk_answers_new();
    rk_session_steer(run->session, ranks,
                     json_pack("{s:s, s:s}", "op", "resume", "text", "continue"), unheard);
    run->moved_us = g_get_monotonic_time();
}

static bool is_sooner(const Run *run, uint32_t step)
{
    return !run->lockstep->difference.kind || step < run->difference_step;
}

static void take_difference(Run *run, RkDifference difference, const RkTeam *team, size_t place)
{
    if (is_sooner(run, team->n_steps + 1)) {
        difference.visit = team->visits[place] + 1;
        memcpy(difference.at, assertion_at(run->lockstep, place)->at, sizeof difference.at);
        run->lockstep->difference = difference;
        run->difference_step = team->n_steps + 1;
    }
}

// The @teams are all at the same visit of @place.
static bool compare_visit(Run *run, const GPtrArray *teams, size_t place, GError **error)
{
    RkLockstep *lockstep = run->lockstep;
    const RkTeam *first = teams->pdata[0];
    g_autoptr(RkSelection) ours = rk_teams_select(teams, 0), theirs = rk_teams_select(teams, 1);
    rk_enter_procedures(run->session, &g_array_index(ours, RkPart, 0));
    rk_enter_procedures(run->session, &g_array_index(theirs, RkPart, 0));
    for (size_t i = place; i < lockstep->assertions->len; i++) {
        RkAssertion *assertion = assertion_at(lockstep, i);
        RkOperand operands[2];
        for (size_t side = 0; side < 2; side++) {
            operands[side] = (RkOperand){lockstep->apps[side],
                                         g_array_index(side ? theirs : ours, RkPart, 0).ranks,
                                         assertion->expression[side], assertion->layout[side]};
        }
        RkDifference difference = {0};
        if (find_place(lockstep, i) != place) {
            continue;
        }
        g_autoptr(RkLabels) omitted = rk_labels_new();
        if (!rk_operands_compare(operands, lockstep->tolerance, &difference, omitted,
                                 lockstep->notes, error)) {
            g_prefix_error(error, "at visit %u of %s, ", first->visits[place] + 1,
                           assertion->at[0]);
            return false;
        }
        assertion->n_visits = MAX(assertion->n_visits, first->visits[place] + 1);
        if (difference.kind) {
            assertion->n_failed = MIN(assertion->n_failed + 1, assertion->n_visits);
            take_difference(run, difference, first, place);
        }
        assertion->n_incomplete =
            MIN(assertion->n_incomplete + (omitted->items->len && !difference.kind),
                assertion->n_visits - assertion->n_failed);
        rk_labels_add_all(lockstep->omitted, omitted);
    }
    RK_FOREACH (RkTeam, team, teams) {
        team->visits[place]++;
        team->n_steps++;
    }
    return true;
}

static bool fail_unvisited(const Run *run, size_t place, size_t side, GError **error)
{
    const char *app = run->lockstep->apps[side]->name;
    uint32_t number = run->first_breakpoint + place;
    g_autofree char *advice = NULL;
    RK_FOREACH (const RkAnswer, answer, run->session->log->items) {
        const RkBreakpointStatus *status = rk_answer_as(answer, &rk_breakpoint_status_schema);
        const RkBreakpointNeverHit *never_hit =
            rk_answer_as(answer, &rk_breakpoint_never_hit_schema);
        char *latest =
            answer->app != app                         ? NULL
            : never_hit && never_hit->number == number ? rk_breakpoint_never_hit_advice(never_hit)
            : status && status->number == number && rk_breakpoint_state_is_pending(status->state)
                ? rk_breakpoint_status_advice(status)
                : NULL;
        if (latest) {
            g_free(advice);
            advice = g_strdelimit(latest, "\n", ' ');
        }
    }
    g_autofree char *line = advice ? g_strconcat(" ", advice, NULL) : g_strdup("");
    return rk_fail(error, RK_ERROR_TARGET, "$%s never reached %s, so nothing was compared there.%s",
                   app, assertion_at(run->lockstep, place)->at[side], line);
}

// The team's ranks have not all come to one place, and never will.
static bool judge_parting(Run *run, RkTeam *team, GError **error)
{
    const RkStance *stances = team->stances;
    RkStanceKind worst = MAX(stances[0].kind, stances[1].kind);
    const RkStance *visitor = &stances[stances[0].kind != RK_STANCE_VISITING];
    size_t place =
        visitor->kind == RK_STANCE_VISITING ? visitor->breakpoint - run->first_breakpoint : 0;
    RkDifference difference = rk_team_describe_parting(team);
    team->is_done = true;
    bool is_alike = stances[0].kind == stances[1].kind &&
                    (worst == RK_STANCE_VISITING
                         ? !stances[0].is_shared && !stances[1].is_shared
                         : worst != RK_STANCE_FAILED || difference.value[0] == difference.value[1]);
    for (size_t side = 0; side < 2; side++) {
        // Ranks that are out of reach may have done anything.
        if (stances[side].news && rk_text_matches(stances[side].news->state, "lost")) {
            return run->lockstep->difference.kind ||
                   rk_fail(error, RK_ERROR_TARGET,
                           "nothing differed in %u visits, but then in $%s: %s", team->n_steps,
                           team->apps[side]->name, stances[side].news->text);
        }
    }
    if (run->lockstep->difference.kind && (is_alike || worst == RK_STANCE_RUNNING)) {
        return true; // They may be waiting for the ranks that are held at that difference.
    }
    if (is_alike && worst == RK_STANCE_FINISHED && stances[0].is_shared && stances[1].is_shared) {
        return true;
    }
    if (is_alike) {
        return rk_fail(error, RK_ERROR_TARGET,
                       "nothing differed in %u visits, but then both runs went wrong: %s.%s",
                       team->n_steps, rk_difference_describe(&difference),
                       worst < RK_STANCE_FAILED
                           ? " With a layout, all ranks must visit each place together."
                           : "");
    }
    if (worst == RK_STANCE_FINISHED && assertion_at(run->lockstep, place)->n_visits == 0) {
        return fail_unvisited(run, place, stances[0].kind != RK_STANCE_FINISHED, error);
    }
    take_difference(run, difference, team, place);
    return true;
}

// Takes the @ready teams out of that list, and sets them going again.
static bool play_round(Run *run, GPtrArray *ready, GError **error)
{
    RkLockstep *lockstep = run->lockstep;
    g_autoptr(GPtrArray) compared = g_ptr_array_new();
    // Partings come first, since their stances do not outlast the next question.
    for (size_t i = 0; i < ready->len;) {
        if (rk_team_is_visiting(ready->pdata[i])) {
            i++;
        } else if (!judge_parting(run, g_ptr_array_steal_index(ready, i), error)) {
            return false;
        }
    }
    while (ready->len > 0) {
        const RkTeam *first = ready->pdata[0];
        size_t place = first->stances[0].breakpoint - run->first_breakpoint;
        g_autoptr(GPtrArray) together = g_ptr_array_new();
        for (size_t i = ready->len; i-- > 0;) {
            const RkTeam *team = ready->pdata[i];
            if (team->stances[0].breakpoint == first->stances[0].breakpoint &&
                team->visits[place] == first->visits[place]) {
                g_ptr_array_add(together, g_ptr_array_steal_index(ready, i));
            }
        }
        if (!compare_visit(run, together, place, error)) {
            return false;
        }
        g_ptr_array_extend(compared, together, NULL, NULL);
    }
    g_autoptr(RkSelection) ranks = rk_selection_new();
    RK_FOREACH (RkTeam, team, compared) {
        team->is_done = !lockstep->goes_on && !is_sooner(run, team->n_steps + 1);
        for (size_t side = 0; side < 2 && !team->is_done; side++) {
            rk_selection_add(ranks, lockstep->apps[side], team->ranks[side]);
        }
    }
    resume(run, ranks);
    return true;
}

// Nothing moves any more.
static bool judge_standstill(Run *run, GError **error)
{
    // A team that has finished just now explains nothing, and the others are still to be judged.
    RkTeam *chosen;
    do {
        chosen = rk_teams_find_cause(run->lockstep->teams, run->breakpoints);
        if (chosen && !judge_parting(run, chosen, error)) {
            return false;
        }
    } while (chosen && !run->lockstep->difference.kind);
    return true;
}

static void tell_of_wait(RkLockstep *lockstep)
{
    g_autoptr(RkRankSet) ours = rk_app_ranks_in(lockstep->apps[0], "running"),
                         theirs = rk_app_ranks_in(lockstep->apps[1], "running");
    if (lockstep->tell_of_wait && rk_rank_set_is_empty(ours) != rk_rank_set_is_empty(theirs)) {
        size_t side = rk_rank_set_is_empty(ours);
        lockstep->tell_of_wait(lockstep->apps[side], side ? theirs : ours);
        lockstep->tell_of_wait = NULL;
    }
}

static bool follow(Run *run, GError **error)
{
    RkLockstep *lockstep = run->lockstep;
    RkSession *session = run->session;
    int64_t check_at_us = 0;
    for (int n_blocked = 0; !session->is_interrupted && !session->is_over;) {
        bool has_prompt = false, has_any = false;
        g_autoptr(GPtrArray) ready =
            rk_teams_survey(lockstep->teams, run->breakpoints, &has_prompt, &has_any);
        int64_t quiet_us = g_get_monotonic_time() - run->moved_us;
        if (ready->len > 0 && (!has_prompt || quiet_us > GATHERING_US)) {
            RK_FOREACH (RkTeam, team, lockstep->teams) {
                team->is_late = team->stances[0].has_running || team->stances[1].has_running;
            }
            if (!play_round(run, ready, error)) {
                return false;
            }
            n_blocked = 0;
        } else if (!has_any ||
                   (lockstep->difference.kind && !lockstep->goes_on && quiet_us > CATCHING_UP_US)) {
            return true;
        } else if (n_blocked >= 2 || (lockstep->timeout_us && quiet_us > lockstep->timeout_us)) {
            return judge_standstill(run, error);
        } else if (quiet_us > CHECK_US && g_get_monotonic_time() > check_at_us) {
            n_blocked = rk_are_all_blocked(session) ? n_blocked + 1 : 0;
            check_at_us = g_get_monotonic_time() + CHECK_US;
            if (quiet_us > LONG_WAIT_US) {
                tell_of_wait(lockstep);
            }
        } else {
            rk_session_poll(session, -1, INT64_MAX);
        }
    }
    return rk_fail(error, RK_ERROR_TARGET, "interrupted; %s", rk_lockstep_describe(lockstep));
}

static bool check_visited(const Run *run, GError **error)
{
    for (size_t i = 0; !run->lockstep->difference.kind && i < run->lockstep->assertions->len; i++) {
        if (assertion_at(run->lockstep, i)->n_visits == 0) {
            return fail_unvisited(run, find_place(run->lockstep, i), 0, error);
        }
    }
    return true;
}

// A rank whose code lacks the place, as one without debug information does, may pass it unseen.
static void omit_unplaced(const Run *run)
{
    RK_FOREACH (const RkAnswer, pending, run->pending->items) {
        g_autoptr(RkRankSet) ranks = rk_rank_set_copy(pending->ranks);
        uint32_t number = ((const RkBreakpointStatus *)pending->body)->number;
        size_t place = number - run->first_breakpoint,
               side = pending->app == run->lockstep->apps[1]->name;
        RK_FOREACH (const RkAnswer, later, run->session->log->items) {
            const RkBreakpointStatus *status = rk_answer_as(later, &rk_breakpoint_status_schema);
            if (later->app == pending->app && status && status->number == number && !later->error &&
                !rk_breakpoint_state_is_pending(status->state)) {
                rk_rank_set_remove_all(ranks, later->ranks);
            }
        }
        RK_FOREACH (const RkTeam, team, run->lockstep->teams) {
            if (team->visits[place] > 0) {
                rk_rank_set_remove_all(ranks, team->ranks[side]);
            }
        }
        if (!rk_rank_set_is_empty(ranks)) {
            rk_labels_add(run->lockstep->omitted, ranks, "no-place",
                          rk_text_intern_printf(
                              "in $%s, no code was found for %s, so any visits went unseen; build "
                              "with -g",
                              pending->app, assertion_at(run->lockstep, place)->at[side]));
        }
    }
}

// A script may go on to run the program again, and only its first run has been compared.
static void await_launch_end(const Run *run, const RkApp *app)
{
    RkLockstep *lockstep = run->lockstep;
    RkSession *session = run->session;
    int64_t start_us = g_get_monotonic_time();
    int64_t deadline_us = lockstep->timeout_us ? start_us + lockstep->timeout_us : INT64_MAX;
    while (app->launcher && !app->has_rerun && !session->is_interrupted && !session->is_over &&
           g_get_monotonic_time() < deadline_us) {
        rk_session_poll(session, -1, deadline_us);
        if (lockstep->tell_of_wait && g_get_monotonic_time() > start_us + LONG_WAIT_US) {
            lockstep->tell_of_wait(app, NULL);
            lockstep->tell_of_wait = NULL;
        }
    }
    if (app->has_rerun || app->launcher) {
        g_autoptr(RkRankSet) all = rk_app_all_ranks(app);
        rk_labels_add(lockstep->omitted, all, "later-runs",
                      rk_text_intern_printf(
                          "the launch line of $%s %s, and only the program's "
                          "first run is compared",
                          app->name, app->has_rerun ? "goes on to another run" : "had not ended"));
    }
}

bool rk_lockstep_run(RkLockstep *lockstep, RkSession *session, GError **error)
{
    g_autoptr(RkRankSet) breakpoints = rk_rank_set_new();
    g_autoptr(RkSelection) all =
        rk_selection_new_whole(&(GPtrArray){(gpointer *)lockstep->apps, 2});
    g_autoptr(RkAnswers) pending = rk_answers_new();
    Run run = {lockstep, session,
               rk_session_reserve_breakpoint_numbers(session, lockstep->assertions->len),
               breakpoints, pending};
    lockstep->difference = (RkDifference){0};
    for (size_t side = 0; side < 2; side++) {
        RkApp *app = lockstep->apps[side];
        g_autoptr(RkRankSet) live = rk_app_ranks_in(app, "stopped running");
        if (rk_rank_set_is_empty(live)) {
            return rk_fail(error, RK_ERROR_USAGE, "$%s has ended; `start` launches it again",
                           app->name);
        }
        if (lockstep->jobs[side] != rk_text_intern(app->watch->address)) {
            form_teams(lockstep);
        }
        app->has_moved = true;
    }
    RK_FOREACH (RkTeam, team, lockstep->teams) {
        team->is_done = false;
    }
    bool ok = true;
    for (size_t i = 0; ok && i < lockstep->assertions->len; i++) {
        if (find_place(lockstep, i) == i) {
            rk_rank_set_add(breakpoints, run.first_breakpoint + i);
            ok = plant(&run, i, 0, error) && plant(&run, i, 1, error);
        }
    }
    if (ok) {
        resume(&run, all);
        ok = follow(&run, error) && check_visited(&run, error);
    }
    if (ok && !lockstep->difference.kind) {
        omit_unplaced(&run);
    }
    for (size_t side = 0; side < 2; side++) {
        if (ok && !lockstep->difference.kind && lockstep->omitted->items->len == 0) {
            await_launch_end(&run, lockstep->apps[side]);
        }
    }
    rk_halt_ranks(session, all);
    RK_FOREACH_RANK (number, breakpoints) {
        rk_session_delete_internal_breakpoint(session, number, all);
    }
    rk_answers_clear(session->changes);
    rk_answers_clear(session->log);
    return ok;
}

const char *rk_lockstep_describe(const RkLockstep *lockstep)
{
    const RkDifference *difference = &lockstep->difference;
    if (difference->kind) {
        return rk_text_intern_printf("at visit %u of %s, %s", difference->visit, difference->at[0],
                                     rk_difference_describe(difference));
    }
    g_autoptr(GString) text = g_string_new(lockstep->omitted->items->len
                                               ? "what could be compared showed no difference at"
                                               : "the values were equal at");
    uint32_t n_failed = 0;
    for (size_t i = 0; i < lockstep->assertions->len; i++) {
        const RkAssertion *assertion = assertion_at(lockstep, i);
        n_failed = MAX(n_failed, assertion->n_failed);
        if (find_place(lockstep, i) == i) {
            g_string_append_printf(text, "%s %u visit%s of %s", i ? " and" : "",
                                   assertion->n_visits, assertion->n_visits == 1 ? "" : "s",
                                   assertion->at[0]);
        }
    }
    g_string_append(text, n_failed ? ", but for the differences that were shown before" : "");
    return rk_text_intern(text->str);
}
