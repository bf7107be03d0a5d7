// How a comparison judges the ends of ranks. A job cannot be made to lose an exit status at will,
// so the ranks' states are given here.
#include "common/base/scoped.h"
#include "front_end/session/lockstep.h"
#include "front_end/session/lockstep_groups.h"

#include <sys/wait.h>

// Rank 0 has exited with the status 0, and rank 1 has ended for @reason.
static RkApp *ended_app_new(const char *name, RkEndReason reason, int launcher_status)
{
    RkApp *app = rk_app_new(name);
    app->size = 2;
    app->plan.argv = g_strsplit("mpirun ./app", " ", -1);
    app->launcher_status = W_EXITCODE(launcher_status, 0);
    for (uint32_t rank = 0; rank < app->size; rank++) {
        RkStateChange change = {RK_ENDED, .end = &(RkEnd){rank ? reason : RK_END_EXITED}};
        rk_answers_add_rank(
            app->states, rank,
            (RkAnswer){.app = app->name, .schema = &rk_state_change_schema, .body = &change});
    }
    return app;
}

static RkLockstep *judge_ends(RkEndReason reason, int launcher_status)
{
    RkLockstep *lockstep = rk_lockstep_new();
    RkApp *app = ended_app_new("run", reason, launcher_status);
    rk_lockstep_note_unknown_ends(lockstep, app);
    rk_app_free(app);
    return lockstep;
}

static void test_unknown_end(void)
{
    g_autoptr(RkLockstep) clean = judge_ends(RK_END_EXITED, 0);
    g_assert_cmpuint(clean->omitted->len + clean->notes->len, ==, 0);

    g_autoptr(RkLockstep) noted = judge_ends(RK_END_UNKNOWN, 0);
    g_assert_cmpuint(noted->omitted->len, ==, 0);
    g_assert_cmpuint(noted->notes->len, ==, 1);
    g_assert_true(
        g_str_has_prefix(noted->notes->pdata[0], "gdb did not report how rank 1 of $run"));

    g_autoptr(RkLockstep) incomplete = judge_ends(RK_END_UNKNOWN, 137);
    g_assert_cmpuint(incomplete->omitted->len, ==, 1);
    const RkOmittedRanks *omitted = incomplete->omitted->pdata[0];
    g_assert_false(rk_rank_set_contains(omitted->ranks, 0));
    g_assert_true(rk_rank_set_contains(omitted->ranks, 1));
    g_assert_cmpint(omitted->cause, ==, RK_UNREACHED_UNKNOWN_END);
}

static void test_unknown_end_in_words(void)
{
    RkApp *apps[] = {ended_app_new("run", RK_END_UNKNOWN, 0),
                     ended_app_new("against", RK_END_EXITED, 0)};
    RkLockstepGroup *group = rk_lockstep_group_new(apps, 0, true, 1);
    g_autoptr(GPtrArray) groups = RK_LIST(group);
    g_autoptr(RkRankSet) no_breakpoints = rk_rank_set_new();
    rk_lockstep_groups_update(groups, no_breakpoints);
    g_auto(RkDifference) difference = rk_lockstep_group_find_divergence(group);
    g_autofree char *text = rk_difference_describe(&difference);
    g_assert_cmpstr(text, ==,
                    "rank 1 had finished or failed, with an unknown exit status, while in the "
                    "other run ranks 0-1 had finished");
    rk_lockstep_group_free(group);
    rk_app_free(apps[0]);
    rk_app_free(apps[1]);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/unknown-end", test_unknown_end);
    g_test_add_func("/unknown-end-in-words", test_unknown_end_in_words);
    return g_test_run();
}
