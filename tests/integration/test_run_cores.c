/* The core files that `rankle run --cores` writes. */
#include "support/hang_job.h"

#define FAILING "mpirun.%s -n 4 ./mpi_failures.%s segv"

static void assert_files(const char *expected)
{
    g_autofree char *listing = shell_output("ls -A out | xargs");
    g_assert_cmpstr(g_strchomp(listing), ==, expected);
}

static void test_one_per_stack(const char *mpi, G_GNUC_UNUSED const void *data)
{
    hang_job_build(mpi, "mpi_failures");
    g_autoptr(Output) job = hang_job_run("--cores 9", "prlimit --core=0 " FAILING, mpi, mpi);
    assert_contains(job->err, "the report and 2 core files are in out");
    g_autofree char *waiting = shell_output("ls out | grep -c '^core.rank[023]$'");
    g_assert_cmpstr(waiting, ==, "1\n");

    g_autofree char *gdb =
        shell_output("gdb -nx -batch -ex bt -ex 'p kept' -ex 'p $_siginfo.si_signo' "
                     "mpi_failures.%s out/core.rank1",
                     mpi);
    assert_matches(gdb, "segv \\(rank=1\\) at .*mpi_failures.c");
    assert_contains(gdb, "$1 = 4242\n$2 = 11\n");

    shell_ok("\"$RANKLE\" stacks out --format json -o out/report.json");
    assert_failure("crash signal", "^Rank 1 died of SIGSEGV \\(nothing is mapped at address 0x10");
    assert_culprit("1", "mpi_failures.c", "segv");
}

static void test_limit(const char *mpi, G_GNUC_UNUSED const void *data)
{
    hang_job_build(mpi, "mpi_failures");
    output_free(hang_job_run("--cores 1", FAILING, mpi, mpi));
    assert_files("core.rank1 report.html report.json stacks.dot");
}

static void test_deadlock(const char *mpi, G_GNUC_UNUSED const void *data)
{
    hang_job_build(mpi, "mpi_hangs");
    g_autoptr(Output) job =
        hang_job_run("--cores 1", "mpirun.%s -n 3 ./mpi_hangs.%s skipped", mpi, mpi);
    g_assert_cmpint(job->status, ==, 124);
    g_autofree char *expected = hang_job_query(
        "\"core.rank\\(.verdict.culprits[0].ranks) report.html report.json stacks.dot\"");
    assert_files(expected);
}

static Output *run_on_small_disk(const char *mpi, const char *prepare)
{
    hang_job_build(mpi, "mpi_failures");
    return shell("rm -rf out && mkdir out && unshare -Urm sh -c 'mount -t tmpfs -o size=256k none "
                 "out && %s; \"$RANKLE\" run --cores 2 --dir out " FAILING
                 " >&2; ls -A out | xargs'",
                 prepare, mpi, mpi);
}

static void test_disk_fills(const char *mpi, G_GNUC_UNUSED const void *data)
{
    g_autoptr(Output) job = run_on_small_disk(mpi, "true");
    g_assert_cmpstr(job->out, ==, "report.html report.json stacks.dot\n");
    assert_matches(job->err, "no core of rank 1: .*No space left");
    assert_contains(job->err, "rank 1 died of SIGSEGV");
}

static void test_disk_is_full(const char *mpi, G_GNUC_UNUSED const void *data)
{
    g_autoptr(Output) job = run_on_small_disk(mpi, "cat /dev/zero >out/ballast");
    g_assert_cmpstr(job->out, ==, "ballast\n");
    assert_matches(job->err, "the report is not saved in full: .*No space left");
    assert_contains(job->err, "rank 1 died of SIGSEGV");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    hang_test_add("one-per-stack", QUICK_OPENMPI, test_one_per_stack, NULL);
    hang_test_add("limit", QUICK_MPICH, test_limit, NULL);
    hang_test_add("deadlock", QUICK_NEITHER, test_deadlock, NULL);
    hang_test_add("disk-fills", QUICK_MPICH, test_disk_fills, NULL);
    hang_test_add("disk-is-full", QUICK_MPICH, test_disk_is_full, NULL);
    return suite_run();
}
