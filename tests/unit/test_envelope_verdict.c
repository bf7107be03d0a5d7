/* What peers, tags and communicators add to the verdict from stacks. */
#include "front_end/render/conclusion.h"
#include "front_end/render/render.h"
#include "support/shell.h"
#include "support/sketch.h"

#define WORLD "MPI_COMM_WORLD"
#define PAIR "0 main:1 MPI_Send\n1 main:2 MPI_Recv"
#define SEND(rank, peer, tag, comm)                                                                \
    {                                                                                              \
        rank, "MPI_Send", 1, RK_OPERATION_SEND, peer, peer, tag, comm                              \
    }
#define RECEIVE(rank, peer, tag, comm)                                                             \
    {                                                                                              \
        rank, "MPI_Recv", 2, RK_OPERATION_RECEIVE, peer, peer, tag, comm                           \
    }
#define TWO_WAIT "0-1 main:2 MPI_Recv\n2-3 main:3"

typedef struct {
    const char *name, *stacks;
    RkEnvelope envelopes[6];
    const char *kind, *culprits, *text;
} Case;

static const Case cases[] = {
    {"match",
     PAIR,
     {SEND(0, 1, 7, WORLD), RECEIVE(1, 0, 7, WORLD)},
     "undecided",
     "",
     "waits in MPI_Send for rank 1 to receive (tag 7, MPI_COMM_WORLD)"},
    {"other-tag",
     PAIR,
     {SEND(0, 1, 7, WORLD), RECEIVE(1, 0, 8, WORLD)},
     "deadlock",
     "0-1",
     "and no send matches a receive."},
    {"other-communicator",
     PAIR,
     {SEND(0, 1, 7, WORLD), RECEIVE(1, 0, 7, "rows")},
     "deadlock",
     "0-1",
     "for rank 0 (tag 7, rows)"},
    {"other-name",
     PAIR,
     {SEND(0, 1, 7, "lines"), RECEIVE(1, 0, 7, "rows")},
     "undecided",
     "",
     "could match"},
    {"wildcards",
     PAIR,
     {SEND(0, 1, 7, WORLD), RECEIVE(1, RK_ANY, RK_ANY, WORLD)},
     "undecided",
     "",
     "for any rank (any tag, MPI_COMM_WORLD)"},
    {"unread-tag",
     PAIR,
     {SEND(0, 1, 7, WORLD), RECEIVE(1, 0, RK_UNREAD, NULL)},
     "undecided",
     "",
     "waits in MPI_Recv for rank 0, called by main"},
    {"unread-rank", PAIR, {SEND(0, 1, 7, WORLD)}, "undecided", "", "in MPI_Recv, called by main"},
    {"one-is-awaited",
     TWO_WAIT,
     {RECEIVE(0, 3, 7, WORLD), RECEIVE(1, 0, 7, WORLD)},
     "stall",
     "3",
     "is outside MPI, in main, and is waited for"},
    {"either-may-be-awaited",
     TWO_WAIT,
     {RECEIVE(0, 3, 7, WORLD), RECEIVE(1, RK_ANY, 7, WORLD)},
     "stall",
     "2-3",
     "for any rank"},
    {"peer-outside-the-job",
     TWO_WAIT,
     {RECEIVE(0, 3, 7, WORLD), RECEIVE(1, INT32_MAX, 7, WORLD)},
     "stall",
     "2-3",
     "for rank 3"},
    {"ring",
     "0-4 main:1 MPI_Send",
     {SEND(0, 1, 7, WORLD), SEND(1, 2, 7, WORLD), SEND(2, 3, 7, WORLD), SEND(3, 4, 7, WORLD),
      SEND(4, 0, 7, WORLD)},
     "deadlock",
     "0-4",
     "for various ranks: 0 for 1, 1 for 2, 2 for 3, … (tag 7, MPI_COMM_WORLD)"},
    {"one-line",
     "0-1 main:2 MPI_Recv",
     {RECEIVE(0, 1, 7, NULL), RECEIVE(1, 0, 7, NULL)},
     "deadlock",
     "0-1",
     "called by main\n  rank 1  waits in MPI_Recv for rank 0 (tag 7), called by main\n          "
     "app.c:2\n"},
    {"another-threads-call",
     "0-1 main:9 MPI_Recv",
     {RECEIVE(0, 1, 7, WORLD)},
     "deadlock",
     "0-1",
     "ranks 0-1  wait in MPI_Recv, called by main"},
    {"hostile-name", PAIR, {SEND(0, 1, 7, "\033[2J")}, "undecided", "", "(tag 7, \\x1b[2J)"},
};

static void test_case(gconstpointer data)
{
    const Case *expected = data;
    g_autoptr(RkReport) part = sketch_report(expected->stacks);
    for (const RkEnvelope *envelope = expected->envelopes; envelope->call; envelope++) {
        rk_report_add_envelope(part, envelope);
    }
    // As it comes from an agent.
    g_autoptr(json_t) json = rk_report_to_json(part);
    g_autoptr(RkReport) report = rk_report_from_json(json, NULL);
    rk_report_conclude(report, NULL);

    g_assert_cmpstr(rk_verdict_kind_name(report->verdict->kind), ==, expected->kind);
    g_autoptr(RkRankSet) ranks = rk_verdict_culprit_ranks(report->verdict);
    g_autofree char *culprits = rk_rank_set_format(ranks);
    g_assert_cmpstr(culprits, ==, expected->culprits);
    g_autofree char *text = rk_render_text(report, &(RkRenderOptions){0});
    assert_contains(text, expected->text);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_strconcat("/envelope-verdict/", cases[i].name, NULL);
        g_test_add_data_func(path, &cases[i], test_case);
    }
    return g_test_run();
}
