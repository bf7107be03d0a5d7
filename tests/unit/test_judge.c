/* The one graph: whom it blames, how sure it says it is, and the cause that it gives scripts. */
#include "common/base/scoped.h"
#include "common/model/report_json.h"
#include "front_end/render/conclusion.h"
#include "front_end/verdict/graph_lists.h"
#include "front_end/verdict/judge.h"
#include "support/fake_job.h"
#include "support/shell.h"
#include "support/sketch.h"

// @expected is the verdict's certainty, its culprits, and its cause's certainty and kind.
static void assert_conclusion(const RkVerdict *verdict, const char *expected, const char *words)
{
    g_autoptr(RkRankSet) culprits = rk_verdict_culprit_ranks(verdict);
    g_autofree char *ranks = rk_rank_set_format(culprits);
    g_autofree char *actual =
        g_strdup_printf("%s [%s] %s %s", rk_certainty_name(verdict->certainty), ranks,
                        rk_certainty_name(verdict->cause->certainty),
                        rk_enum_name(&rk_cause_kind_enum, verdict->cause->kind));
    assert_contains(verdict->summary, words);
    g_assert_cmpstr(actual, ==, expected);
}

static void enter_unknown_wait(FakeJob *job, uint32_t rank)
{
    fake_wait(job, rank, "MPI_Comm_accept", RK_OP_UNKNOWN, 0, 0, 0);
}

static void test_unknown_wait_is_not_blamed(void)
{
    g_autoptr(FakeJob) job = fake_job_new(2);
    fake_receive(job, 0, 1, 0);
    enter_unknown_wait(job, 1);
    assert_conclusion(fake_judge(job), "likely [] unknown unknown",
                      "for rank 1, which is in MPI_Comm_accept, where Rankle cannot tell whom");
}

static void test_unknown_wait_leads_to_idle_rank(void)
{
    g_autoptr(FakeJob) job = fake_job_new(3);
    fake_receive(job, 0, 1, 0);
    enter_unknown_wait(job, 1);
    assert_conclusion(fake_judge(job), "likely [2] likely absent-rank",
                      "Rank 1 waits in MPI_Comm_accept, perhaps for rank 2");
}

static void test_guess_yields_to_count(void)
{
    g_autoptr(FakeJob) job = fake_job_new(4);
    fake_receive(job, 0, 2, 0);
    enter_unknown_wait(job, 1);
    assert_conclusion(fake_judge(job), "likely [2] likely absent-rank", "for rank 2, which runs");
}

// The message with another tag may be for a later receive, and rank 2 may yet send the right one.
static void test_wait_for_slow_rank_is_no_mistake(void)
{
    g_autoptr(FakeJob) job = fake_job_new(3);
    fake_receive(job, 0, RK_ANY, 7);
    fake_wait(job, 1, "MPI_Ssend", RK_OP_SYNC_SEND, 0, 5, 8);
    assert_conclusion(fake_judge(job), "likely [2] likely absent-rank", "for rank 2, which runs");
}

static void test_near_miss_of_slow_rank(void)
{
    g_autoptr(FakeJob) job = fake_job_new(2);
    fake_receive(job, 0, 1, 7);
    fake_channel(job, 1, 0, 5)->sent = 1;
    assert_conclusion(fake_judge(job), "likely [1] likely tag-mismatch", "has sent it tag 5");
}

static void test_inferred_culprit(void)
{
    g_autoptr(FakeJob) job = fake_job_new(3);
    fake_receive(job, 0, 1, 0);
    fake_receive(job, 1, 2, 0);
    fake_wait(job, 2, "MPI_Probe", RK_OP_PROBE, 0, 0, 0);
    assert_conclusion(fake_judge(job), "proven [2] likely cycle",
                      "The deadlock is proven; that rank 2 is to blame is inferred");
}

static void test_whole_cycle_is_proven(void)
{
    g_autoptr(FakeJob) job = fake_job_new(2);
    fake_receive(job, 0, 1, 0);
    fake_receive(job, 1, 0, 0);
    assert_conclusion(fake_judge(job), "proven [0-1] proven cycle", "for each other");
    assert_lacks(job->report->verdict->summary, "inferred");
}

static void test_causes_from_stacks(void)
{
    static const char *const rows[][2] = {
        {"0-2 main:1 MPI_Allreduce\n3 main:2 solve:7", "likely [3] likely absent-rank"},
        {"0-2 main:1 MPI_Allreduce\n3 main:2 MPI_Recv", "likely [3] likely cycle"},
        {"0-6 main:1 read\n7 main:2", "likely [7] likely odd-rank"},
        {"0-3 main:1 MPI_Barrier", "unknown [] unknown unknown"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(RkReport) report = sketch_report(rows[i][0]);
        rk_report_conclude(report, NULL);
        assert_conclusion(report->verdict, rows[i][1], ".");
    }
}

static void test_cause_of_a_later_version(void)
{
    g_autoptr(RkReport) report = sketch_report("0-2 main:1 MPI_Allreduce\n3 main:2");
    rk_report_conclude(report, NULL);
    g_autoptr(json_t) json = rk_report_to_json(report);
    json_t *cause = json_object_get(json_object_get(json, "verdict"), "cause");
    g_assert_cmpstr(rk_json_text(cause, "ranks"), ==, "3");
    g_assert_cmpstr(rk_json_text(cause, "waiting"), ==, "0-2");

    json_object_set_new(cause, "kind", json_string("tangled-cable"));
    json_object_set_new(cause, "ports", json_pack("[i, i]", 4, 7));
    g_autoptr(RkReport) copy = rk_report_from_json(json, NULL);
    g_autoptr(json_t) again = rk_report_to_json(copy);
    g_assert_true(json_equal(json, again));
}

// Returns "RANKS for STOPPED" for each group of ranks that waits while @stopped are.
static char *list_held(FakeJob *job, const char *stopped)
{
    g_autoptr(RkRankSet) ranks = sketch_ranks(stopped);
    g_autoptr(GArray) stops = g_array_new(false, false, sizeof(RkRankStop));
    g_array_append_vals(stops, &(RkRankStop){ranks}, 1);
    fake_rounds(job, 2);
    RkWaitHistory history = rk_hang_watch_history(job->watch);
    history.stops = stops;
    g_autoptr(RkJudgement) judgement = rk_judge(job->report, &history);
    g_autoptr(GArray) list = rk_graph_list_held(judgement->job);
    GString *text = g_string_new(NULL);
    RK_FOREACH_VALUE (const RkHeldRanks, held, list) {
        g_autofree char *who = rk_rank_set_format(held->ranks);
        g_autofree char *whom = rk_rank_set_format(held->stopped);
        g_string_append_printf(text, "%s for %s;", who, whom);
    }
    return g_string_free(text, false);
}

static void test_held_by_stopped_ranks(void)
{
    g_autoptr(FakeJob) job = fake_job_new(5);
    fake_receive(job, 1, 2, 0);
    fake_receive(job, 2, 0, 0);
    fake_receive(job, 3, RK_ANY, 0);
    g_autofree char *while_one_runs = list_held(job, "0");
    g_assert_cmpstr(while_one_runs, ==, "2 for 0;1 for ;");
    g_autofree char *while_none_runs = list_held(job, "0,4");
    g_assert_cmpstr(while_none_runs, ==, "2 for 0;3 for 0,4;1 for ;");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/victim/unknown-wait", test_unknown_wait_is_not_blamed);
    g_test_add_func("/victim/idle-rank", test_unknown_wait_leads_to_idle_rank);
    g_test_add_func("/victim/guess-yields", test_guess_yields_to_count);
    g_test_add_func("/victim/slow-rank", test_wait_for_slow_rank_is_no_mistake);
    g_test_add_func("/victim/near-miss", test_near_miss_of_slow_rank);
    g_test_add_func("/certainty/inferred-culprit", test_inferred_culprit);
    g_test_add_func("/certainty/whole-cycle", test_whole_cycle_is_proven);
    g_test_add_func("/cause/from-stacks", test_causes_from_stacks);
    g_test_add_func("/cause/later-version", test_cause_of_a_later_version);
    g_test_add_func("/held", test_held_by_stopped_ranks);
    return g_test_run();
}
