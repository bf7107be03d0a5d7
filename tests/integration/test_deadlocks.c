/* Each kind of hang, from `rankle run` to the verdict, the culprit's line and the explanation. */
#include "support/hang_job.h"

typedef struct {
    const char *name;
    Quick quick;
    int size;
    const char *culprits; // NULL where that depends on the MPI's algorithm.
    const char *regex;
    const char *mark; // Of the culprits' line, if it is not @name.
} Hang;

static const Hang deadlocks[] = {
    {"cycle", QUICK_BOTH, 3, "0-2",
     "rank 2 waits in MPI_Recv for rank 0 \\(tag 7, MPI_COMM_WORLD\\)"},
    {"send-send", QUICK_MPICH, 3, "0-1", "send of 262144 MPI_INT is above MPI's eager limit"},
    {"wrong-tag", QUICK_OPENMPI, 3, "1", "Rank 1 expects tag 6, but rank 0 has sent it tag 5"},
    {"wrong-communicator", QUICK_NEITHER, 3, "1",
     "on MPI_COMM_WORLD, but rank 0 has sent it one on halo"},
    {"wrong-root", QUICK_MPICH, 3, NULL,
     "ranks 0-1 call MPI_Bcast with root 0, but rank 2 calls MPI_Bcast with root 2"},
    {"wrong-collective", QUICK_OPENMPI, 3, "1",
     "ranks 0,2 call MPI_Allreduce, but rank 1 calls MPI_Barrier"},
    {"skipped", QUICK_MPICH, 3, "1", "Rank 1 has not called MPI_Allreduce", "finalize"},
    {"finalized", QUICK_OPENMPI, 3, "2", "MPI_Probe for rank 2, which is in MPI_Finalize",
     "finalize"},
    {"behind", QUICK_OPENMPI, 4, "0-1", "anks 0-1 wait in MPI_Recv for each other"},
    {"partial", QUICK_NEITHER, 4, "0-1", "a synchronous send waits for its receive"},
    {"split", QUICK_NEITHER, 4, "1,3", "rank 1 waits in MPI_Recv for rank 3 \\(tag 4, a comm"},
    {"intercomm", QUICK_NEITHER, 3, "1-2", "rank 2 waits in MPI_Recv for rank 1"},
    {"any-source", QUICK_NEITHER, 3, "0", "MPI_Waitall for any rank \\(MPI_Irecv, tag 3"},
    {"persistent", QUICK_NEITHER, 3, "0-2", "MPI_Waitany for rank 1 \\(MPI_Recv_init, tag 2"},
    {"ibarrier", QUICK_NEITHER, 3, "2", "Rank 2 has not called MPI_Ibarrier"},
    {"creation", QUICK_NEITHER, 3, "2", "Rank 2 has not called MPI_Comm_dup"},
    {"fence", QUICK_NEITHER, 3, "2", "Rank 2 has not called MPI_Win_fence, collective 2"},
    {"two-threads", QUICK_NEITHER, 3, "0-2",
     "rank 0 waits in MPI_Recv (for rank (1 \\(tag 7|2 \\(tag 1), MPI_COMM_WORLD\\)( and )?){2}",
     "cycle"},
};

static const Hang stalls[] = {
    {"spins", QUICK_OPENMPI, 3, "1", "MPI_Barrier for rank 1, which runs outside MPI"},
    {"sleeps", QUICK_MPICH, 3, "2", "MPI_Finalize for rank 2, which sleeps outside MPI"},
    {"polls", QUICK_NEITHER, 3, "0-2", "polls with MPI_Test for rank 1"},
    {"polls-any", QUICK_NEITHER, 3, "0-2",
     "polls with MPI_Testany for rank 1 \\([^)]*\\) or for rank 2"},
    {"cancelled", QUICK_NEITHER, 3, "0-2", "has cancelled or abandoned a request", "cycle"},
};

static void check_hang(const char *mpi, const Hang *hang, const char *options, const char *verdict)
{
    hang_job_build(mpi, "mpi_hangs");
    g_autoptr(Output) job = hang_job_run(options, "mpirun.%s -n %d ./mpi_hangs.%s %s", mpi,
                                         hang->size, mpi, hang->name);
    assert_hang(job, verdict, hang->regex);
    bool finalizes = g_strcmp0(hang->mark, "finalize") == 0;
    if (hang->culprits) {
        assert_culprit(hang->culprits, finalizes ? "mpi_scenario.h" : "mpi_hangs.c",
                       hang->mark ? hang->mark : hang->name);
    }
}

static void test_deadlock(const char *mpi, const void *hang)
{
    check_hang(mpi, hang, "", "proven deadlock");
}

static void test_stall(const char *mpi, const void *hang)
{
    check_hang(mpi, hang, KILL_WHEN_QUIET, "likely stall");
}

static void test_pending(const char *mpi, G_GNUC_UNUSED const void *data)
{
    hang_job_build(mpi, "mpi_hangs");
    g_autoptr(Output) job = hang_job_run("", "mpirun.%s -n 3 ./mpi_hangs.%s wrong-tag", mpi, mpi);
    assert_hang(job, "proven deadlock", "rank 0: sent to rank 1 \\(tag 5, .*not received");
    g_autofree char *pending = hang_job_query("[.pending[] | [.rank, .operation, .peer, .tag]]");
    g_assert_cmpstr(pending, ==, "[[0,\"send\",1,5],[1,\"receive\",0,6]]");
    g_autofree char *waits = hang_job_query("[.waits[] | [.ranks, .call, .for]]");
    g_assert_cmpstr(waits, ==, "[[\"0,2\",\"MPI_Barrier\",\"1\"],[\"1\",\"MPI_Recv\",\"0\"]]");
}

int main(int argc, char **argv)
{
    suite_init(&argc, &argv);
    for (size_t i = 0; i < G_N_ELEMENTS(deadlocks); i++) {
        hang_test_add(deadlocks[i].name, deadlocks[i].quick, test_deadlock, &deadlocks[i]);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(stalls); i++) {
        hang_test_add(stalls[i].name, stalls[i].quick, test_stall, &stalls[i]);
    }
    hang_test_add("pending", QUICK_MPICH, test_pending, NULL);
    return suite_run();
}
