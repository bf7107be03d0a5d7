/* Random patterns of communication, each of which prints the right answer before it hangs. */
#include "common/base/rank_set.h"
#include "support/hang_job.h"

#include <string.h>

// Correct patterns come before the one that hangs, so that a miscount has many chances to show.
#define PATTERNS_PER_JOB 3

static Output *play(const char *mpi, const char *options, const char *ending, int seed, int count)
{
    hang_job_build(mpi, "mpi_pattern");
    return hang_job_run(options, "mpirun.%s -n %d ./mpi_pattern.%s %s %d %d", mpi, 2 + seed % 3,
                        mpi, ending, seed * count, count);
}

static void assert_culprits_as_printed(const Output *job)
{
    g_autofree char *printed = g_strndup(job->out, strcspn(job->out, "\n"));
    g_autoptr(RkRankSet) ranks = rk_rank_set_parse(printed, RK_MAX_RANKS, NULL);
    g_assert_nonnull(ranks);
    g_autofree char *expected = rk_rank_set_format(ranks);
    g_autofree char *actual = hang_job_query(".verdict.culprits[].ranks");
    if (!g_str_equal(actual, expected)) {
        g_error("the culprits are ranks %s, not those in:\n%s", expected, job->err);
    }
}

static void test_cycle(const char *mpi, const void *seed)
{
    g_autoptr(Output) job = play(mpi, "", "cycle", GPOINTER_TO_INT(seed), PATTERNS_PER_JOB);
    assert_hang(job, "proven deadlock", "for each other");
    assert_culprits_as_printed(job);
}

static void test_pause(const char *mpi, const void *seed)
{
    g_autoptr(Output) job =
        play(mpi, KILL_WHEN_QUIET, "pause", GPOINTER_TO_INT(seed), PATTERNS_PER_JOB);
    assert_hang(job, "likely stall", "sleeps outside MPI");
    assert_culprits_as_printed(job);
}

// On two ranks, which need not share a processor. They make more communicators than a ledger holds.
static void test_finish(const char *mpi, G_GNUC_UNUSED const void *data)
{
    g_autoptr(Output) job = play(mpi, "", "finish", 0, 600);
    assert_finished(job);
}

static void test_cycle_after_long_run(const char *mpi, G_GNUC_UNUSED const void *data)
{
    g_autoptr(Output) job = play(mpi, "", "cycle", 3, 600);
    assert_hang(job, "proven deadlock", "for each other");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    for (int seed = 1; seed <= 12; seed++) {
        g_autofree char *cycle = g_strdup_printf("cycle/%d", seed);
        g_autofree char *pause = g_strdup_printf("pause/%d", seed);
        hang_test_add(cycle, seed == 1 ? QUICK_MPICH : QUICK_NEITHER, test_cycle,
                      GINT_TO_POINTER(seed));
        hang_test_add(pause, seed == 2 ? QUICK_OPENMPI : QUICK_NEITHER, test_pause,
                      GINT_TO_POINTER(seed));
    }
    hang_test_add("finish", QUICK_NEITHER, test_finish, NULL);
    hang_test_add("cycle-after-long-run", QUICK_OPENMPI, test_cycle_after_long_run, NULL);
    return suite_run();
}
