#include "support/contained.h"

static void assert_ranks_and_source(const Output *job, const char *source)
{
    assert_lacks(job->err, "ld.so");
    assert_contains(job->err, source);
    assert_jq("out/report.json", "[.size, ([.notes[].text] | join(\"; \"))]", "[2,\"\"]");
}

void assert_contained_deadlock(const Output *job)
{
    assert_contains(job->err, "Deadlock (proven): ranks 0-1 wait in MPI_Recv for each other");
    g_assert_cmpint(job->status, ==, 124);
    assert_ranks_and_source(job, "MPI_Recv(&seed, 1, MPI_INT");
}

void assert_contained_crash(const Output *job)
{
    assert_contains(job->err, "rank 1 died of SIGSEGV");
    assert_culprit("1", "contained.c", "scale");
    assert_ranks_and_source(job, "int scaled = *value * factor;");
}

void assert_contained_session(const Output *session)
{
    g_autofree char *text = g_strconcat(session->out, session->err, NULL);
    assert_lacks(text, "ld.so");
    assert_matches(text,
                   "(?s)\\[0-1\\] Breakpoint 1, scale at contained.c.*\\[0\\] 20\n\\[1\\] 21\n"
                   ".*return scaled;.*main at contained.c.*\\[0-1\\] Exited with status 0");
    assert_contains(text, "rank 1 of 2 has 42");
}

void assert_contained_core(const char *rankle)
{
    g_autofree char *stacks = shell_output("%s stacks out; true", rankle);
    assert_matches(stacks, "(?s)rank 1 died of SIGSEGV.*main  contained.c.*scale  contained.c");
    g_autofree char *values = shell_output(
        "%s debug --batch -ex 'print factor' -ex up -ex 'print seed' out/core.rank1; true", rankle);
    assert_matches(values, "(?s)\\[1\\] 2\n.*\\[1\\] 21\n");
}
