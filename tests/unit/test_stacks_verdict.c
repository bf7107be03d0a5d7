/* The verdict that stacks alone allow. */
#include "common/base/text.h"
#include "front_end/render/conclusion.h"
#include "front_end/render/position_text.h"
#include "support/shell.h"
#include "support/sketch.h"

typedef struct {
    const char *name, *stacks;
    const char *kind, *culprits, *summary;
    const char *moving; // If set, there were three samples.
    const char *cause;  // If set, one more rank is unreached for it.
} Case;

static const Case cases[] = {
    {"outside-collective", "0-2,4 main:1 MPI_Allreduce\n3 main:2 solve:7", "stall", "3",
     "Rank 3 is outside MPI at app.c:7, while ranks 0-2,4 wait in MPI_Allreduce at app.c:1."},
    {"in-another-call", "0-2 main:1 MPI_Allreduce\n3 main:2 MPI_Recv", "deadlock", "3",
     "Rank 3 waits in MPI_Recv at app.c:2, while ranks 0-2 wait in MPI_Allreduce"},
    {"in-another-collective", "0 main:1 MPI_Bcast\n1-3 main:2 MPI_Barrier", "deadlock", "0"},
    {"tie", "0-1 main:1 MPI_Bcast\n2-3 main:2 MPI_Barrier", "deadlock", "0-3"},
    {"finalizing", "0-2 main:9 MPI_Finalize\n3 main:2 MPI_Recv", "deadlock", "0-2"},
    {"finalizing-beside-a-pair", "0 main:9 MPI_Finalize\n1 main:2 MPI_Recv\n2 main:3 MPI_Send",
     "stall", "0"},
    {"finalizing-and-absent", "0 main:9 MPI_Finalize\n1 main:2 read\n2-3 main:3 MPI_Barrier",
     "stall", "0-1",
     "Rank 1 is outside MPI at app.c:2 and rank 0 waits in MPI_Finalize at app.c:9, while"},
    {"last-to-finalize", "0-2 main:9 MPI_Finalize\n3 main:2 write", "stall", "3"},
    {"all-send", "0-3 main:1 MPI_Send", "deadlock", "0-3", "and no rank receives."},
    {"all-receive", "0-3 main:1 MPI_Recv", "deadlock", "0-3", "and no rank sends."},
    {"pair-beside-collective", "0 main:1 MPI_Send\n1 main:2 MPI_Recv\n2-5 main:3 MPI_Barrier",
     "stall", "0-1"},
    {"one-collective", "0-3 main:1 MPI_Barrier", "undecided", "", "The stacks cannot decide"},
    {"could-match", "0 main:1 MPI_Send\n1 main:2 MPI_Recv", "undecided", "", "could match"},
    {"all-exchange", "0-3 main:1 MPI_Waitall", "undecided", ""},
    {"all-compute", "0-1 main:1\n2-3 main:2", "undecided", "", "none stands out"},
    {"master-and-workers", "0 main:1 MPI_Recv\n1 main:2\n2 main:3", "undecided", "",
     "Rank 0 waits in MPI_Recv at app.c:1, while ranks 1-2 are outside MPI."},
    {"outlier", "0-6 main:1 read\n7 main:2", "outlier", "7", "cannot tell whether that is a fault"},

    {"all-move", "0-2 main:1 MPI_Allreduce\n3 main:2 MPI_Recv", "progress", "", NULL, "0-3"},
    {"stuck-exchange", "0-3 main:1 MPI_Waitall", "deadlock", "0-3", NULL, ""},
    {"stuck-among-moving", "0-3 main:1", "outlier", "2", "in all 3 samples", "0-1,3"},
    {"awaited-rank-moves", "0-2 main:1 MPI_Allreduce\n3 main:2", "imbalance", "3",
     "Rank 3 keeps moving, now at app.c:2", "3"},
    {"stuck-before-moving", "0-1 main:1 MPI_Allreduce\n2-3 main:2", "stall", "2", NULL, "3"},
    {"moved-into-the-collective", "0-3 main:1 MPI_Allreduce", "undecided", "", NULL, "3"},

    {"stopped-rank", "0-2 main:1 MPI_Barrier", "stall", "3", "Rank 3 is not running", NULL,
     "stopped"},
    {"unread-could-send", "0 main:1 MPI_Recv\n1-2 main:2 MPI_Barrier", "stall", "0",
     "Only 3 of the 4 ranks were read.", NULL, "absent"},
    {"unread-could-receive", "0-2 main:1 MPI_Send", "undecided", "", NULL, NULL, "absent"},
    {"unread-beside-finalizing", "0 main:9 MPI_Finalize\n1 main:2 MPI_Recv", "stall", "0", NULL,
     NULL, "traced"},
};

static void assert_verdict(RkReport *report, const char *kind, const char *culprits)
{
    rk_report_conclude(report, NULL);
    g_assert_cmpstr(rk_verdict_kind_name(report->verdict->kind), ==, kind);
    g_assert_cmpstr(rk_certainty_name(report->verdict->certainty), ==,
                    g_str_equal(kind, "undecided") ? "unknown" : "likely");
    g_autoptr(RkRankSet) ranks = rk_verdict_culprit_ranks(report->verdict);
    g_autofree char *found = rk_rank_set_format(ranks);
    g_assert_cmpstr(found, ==, culprits);
}

static void test_case(gconstpointer data)
{
    const Case *expected = data;
    g_autoptr(RkReport) report = sketch_report(expected->stacks);
    if (expected->moving) {
        g_autoptr(RkRankSet) moving = sketch_ranks(expected->moving);
        rk_rank_set_add_all(report->moving, moving);
        report->samples = 3;
    }
    if (expected->cause) {
        rk_labels_add_rank_cause(report->unreached, report->size++,
                                 rk_enum_parse(&rk_unreached_cause_enum, expected->cause),
                                 "a reason");
    }
    assert_verdict(report, expected->kind, expected->culprits);
    assert_contains(report->verdict->summary, expected->summary ? expected->summary : ".");
    bool hangs = expected->moving && rk_text_matches(expected->kind, "deadlock stall");
    g_assert_cmpstr(rk_job_outcome_name(report->outcome), ==, hangs ? "hang" : "running");
}

static RkReport *with_receiving_threads(const char *main_threads)
{
    RkReport *report = sketch_report(main_threads);
    RkStack *listener = sketch_stack("0-1", "start_thread listen:30 MPI_Recv");
    listener->thread = rk_text_intern("thread");
    rk_report_add_stack(report, listener);
    return report;
}

static void test_threads(void)
{
    g_autoptr(RkReport) working = with_receiving_threads("0-1 main:1 solve:5");
    assert_verdict(working, "undecided", "");
    g_autoptr(RkReport) joining = with_receiving_threads("0-1 main:1 pthread_join");
    assert_verdict(joining, "deadlock", "0-1");
    g_assert_cmpuint(((RkParty *)joining->verdict->culprits->pdata[0])->place.line, ==, 30);
}

// A rank whose last stack has no frames has moved, but it does not stand in for one that has not.
static void test_moving_rank_without_frames(void)
{
    g_autoptr(RkReport) report = sketch_report("0-1 main:1\n2 main:2");
    g_array_set_size(((RkStack *)report->stacks->pdata[1])->frames, 0);
    rk_rank_set_add_range(report->moving, 1, 2);
    report->samples = 3;
    assert_verdict(report, "outlier", "0");
}

static void test_serial_program_has_no_verdict(void)
{
    g_autoptr(RkReport) report = sketch_report("0 main:1 read");
    rk_report_conclude(report, NULL);
    g_assert_null(report->verdict);
}

static void test_traceback_is_not_where_a_rank_is(void)
{
    g_autoptr(RkReport) report = sketch_report("0 main:1 solve:2\n1 main:1 solve:3");
    ((RkStack *)report->stacks->pdata[0])->exception = rk_text_intern("ValueError");
    g_autoptr(GPtrArray) positions = rk_positions_find(report);
    g_autofree char *raiser = rk_position_describe(positions->pdata[0], NULL),
                    *other = rk_position_describe(positions->pdata[1], NULL);
    g_assert_cmpstr(raiser, ==, "raised an exception in solve");
    g_assert_cmpstr(other, ==, "is in solve");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_strconcat("/stacks-verdict/", cases[i].name, NULL);
        g_test_add_data_func(path, &cases[i], test_case);
    }
    g_test_add_func("/stacks-verdict/threads", test_threads);
    g_test_add_func("/stacks-verdict/no-frames", test_moving_rank_without_frames);
    g_test_add_func("/stacks-verdict/serial", test_serial_program_has_no_verdict);
    g_test_add_func("/stacks-verdict/traceback", test_traceback_is_not_where_a_rank_is);
    return g_test_run();
}
