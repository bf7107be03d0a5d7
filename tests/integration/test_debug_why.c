/* At the prompt, `why` says why a rank stands still. */
#include "support/hang_job.h"
#include "support/steer.h"

#define AT(mark) place("one_faults.c", mark)

static void test_breakpoint_and_fault(const char *mpi, G_GNUC_UNUSED const void *data)
{
    hang_job_build(mpi, "one_faults");
    g_autoptr(Job) session = steer_start("-- mpirun.%s -n 3 ./one_faults.%s", mpi, mpi);
    assert_steer(session, "Breakpoint 1", "break %s", AT("work"));
    assert_steer(session, "^\\[0-2\\] Breakpoint 1", "continue");
    assert_steer(session, "anks 0-2 stand at breakpoint 1, and no rank is seen to wait", "why");

    assert_steer(session, "Focus", "focus 0");
    assert_steer(session, "Waiting in MPI_Barrier for ranks 1-2", "continue");
    assert_steer(session, "waits in MPI_Barrier for ranks 1-2, which stand at\\s+breakpoint 1",
                 "why");

    assert_steer(session, "Focus", "focus 1");
    assert_steer(session, "SIGSEGV", "continue");
    g_autofree char *reply = steer(session, "why");
    assert_matches(reply, "waits in MPI_Barrier for rank 1, which has faulted\\s+with\\s+SIGSEGV");
    assert_lacks(reply, "held in the kernel");
    assert_lacks(reply, "has not called");
}

static void test_fault_that_nobody_waits_for(const char *mpi, G_GNUC_UNUSED const void *data)
{
    hang_job_build(mpi, "one_faults");
    g_autoptr(Job) session = steer_start("-- mpirun.%s -n 2 ./one_faults.%s", mpi, mpi);
    assert_steer(session, "Breakpoint 1", "break %s", AT("barrier"));
    assert_steer(session, "SIGSEGV", "continue");
    assert_steer(
        session,
        "(?s)ank 1 has faulted with SIGSEGV at one_faults.c:.*rank 0 +stands at breakpoint 1",
        "why");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    hang_test_add("breakpoint-and-fault", QUICK_OPENMPI, test_breakpoint_and_fault, NULL);
    hang_test_add("lone-fault", QUICK_NEITHER, test_fault_that_nobody_waits_for, NULL);
    return suite_run();
}
