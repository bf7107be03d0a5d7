/* A rank that polls for ever is a culprit only if its own request is the mismatched one. */
#include "support/hang_job.h"

static void test_ring(const char *mpi, const void *arguments)
{
    hang_job_build(mpi, "polling_ring");
    g_autoptr(Output) job = hang_job_run(KILL_WHEN_QUIET, "mpirun.%s -n 3 ./polling_ring.%s %s",
                                         mpi, mpi, (const char *)arguments);
    assert_hang(job, "likely stall", "polls? with MPI_");
    assert_jq("out/report.json", "[.verdict.culprits[].ranks]", "[\"2\"]");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    hang_test_add("testall", QUICK_NEITHER, test_ring, "testall tag");
    hang_test_add("testany", QUICK_NEITHER, test_ring, "testany tag");
    hang_test_add("iprobe", QUICK_NEITHER, test_ring, "iprobe tag");
    hang_test_add("sleep", QUICK_NEITHER, test_ring, "sleep tag");
    hang_test_add("source", QUICK_NEITHER, test_ring, "test source");
    hang_test_add("barrier", QUICK_OPENMPI, test_ring, "test barrier");
    return suite_run();
}
